from django.urls import path

from lms import quiz, sign_in

urlpatterns = [
    path("", sign_in.welcome, name="welcome"),
    path("learn/", quiz.learn, name="learn"),
    path("learn/<int:turn>/", quiz.answer, name="answer"),
]
