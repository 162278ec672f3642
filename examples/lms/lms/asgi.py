"""Django serves the quiz. learntrace's pages are mounted beside it, behind the same sign-in."""

import os

from django.core.asgi import get_asgi_application
from starlette.applications import Starlette
from starlette.routing import Mount

from learntrace_consumer.pages import dashboard

os.environ["DJANGO_SETTINGS_MODULE"] = "lms.settings"
quiz = get_asgi_application()

# These need Django to be set up. Preloaded workers inherit the client, which is safe.
from lms import sign_in, tracing  # noqa: E402

application = Starlette(
    routes=[
        Mount("/class", dashboard(tracing.sdk, sign_in.teacher)),
        Mount("/progress", dashboard(tracing.sdk, sign_in.learner)),
        Mount("/", quiz),
    ]
)
