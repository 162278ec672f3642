import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "lms.settings"
application = get_wsgi_application()
# Under `gunicorn --preload` the workers inherit this client, which is safe.
import_module("lms.tracing")
