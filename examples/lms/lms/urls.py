from django.urls import path

from lms import student_pages, teacher_pages

urlpatterns = [
    path("", student_pages.welcome, name="welcome"),
    path("learn/<uuid:student_id>/", student_pages.learn, name="learn"),
    path("learn/<uuid:student_id>/answer/", student_pages.answer, name="answer"),
    path("class/", teacher_pages.heat_map, name="class"),
    path("class/<uuid:student_id>/", teacher_pages.history, name="history"),
]
