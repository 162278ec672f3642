"""The example has no passwords, so it answers on the loopback address only."""

import os
import secrets
from pathlib import Path

DATA = Path(os.environ.get("LMS_DATA") or Path(__file__).resolve().parents[1] / "data")
DATA.mkdir(mode=0o700, parents=True, exist_ok=True)

_key = DATA / "secret_key"
if not _key.exists():
    _key.touch(mode=0o600)
    _key.write_text(secrets.token_urlsafe(50))
SECRET_KEY = _key.read_text()

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
INSTALLED_APPS = ["lms"]
ROOT_URLCONF = "lms.urls"
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "lms.outage.OutagePage",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA / "lms.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20},
    }
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}
