#!/usr/bin/env python
"""`python manage.py start` runs the example. Django's other commands work too."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "lms.settings"
    execute_from_command_line()
