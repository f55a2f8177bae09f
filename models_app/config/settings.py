"""Django's settings. The default is one machine on loopback, with SQLite and embedded workers."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import platformdirs

from models_app.config import variables
from models_app.outages import shorten_outages

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds templates/ and static/ inside the package. A checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DATA_DIR = Path(
    os.environ.get("APPRAISAL_DATA_DIR") or platformdirs.user_data_dir("appraisal-workbench", False)
).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
PUBLIC_URL = os.environ.get("APPRAISAL_URL", "").rstrip("/")
REDIS_URL = os.environ.get("REDIS_URL", "")
# How long a running job may go without a heartbeat before another worker takes it.
JOB_SILENCE_SECONDS = variables.read_positive_number("APPRAISAL_JOB_SILENCE", 60)

SECRET_KEY = variables.read_secret_key(DATA_DIR)
DEBUG = os.environ.get("APPRAISAL_DEBUG") == "1"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# The one address whose X-Forwarded-For is trusted, or * for any.
TRUSTED_PROXY = os.environ.get("APPRAISAL_PROXY") or "127.0.0.1"
REQUESTS_PER_MINUTE = int(variables.read_positive_number("APPRAISAL_REQUESTS_A_MINUTE", 6_000))
ANONYMOUS_REQUESTS_PER_MINUTE = 300
SESSION_COOKIE_NAME = "appraisal_session"
CSRF_COOKIE_NAME = "appraisal_csrf"

DATABASES: dict[str, Any] = {
    "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "appraisal.sqlite3"}
}
if _url := os.environ.get("DATABASE_URL"):
    DATABASES["default"] = dj_database_url.parse(_url, conn_max_age=60, conn_health_checks=True)
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["CONN_MAX_AGE"] = None
    # A deferred transaction that later writes fails at once if another writer came first.
    DATABASES["default"]["OPTIONS"] = {
        "timeout": 20,
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode=WAL",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "models_app",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "models_app.config.middleware.SecurityHeadersMiddleware",
    "models_app.config.middleware.OutageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "models_app.access.middleware.AccessMiddleware",
    "models_app.config.middleware.DownloadCookieMiddleware",
    "models_app.config.middleware.CleanInputMiddleware",
]
ROOT_URLCONF = "models_app.config.urls"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "models_app.core.templatetags.classes",
                "models_app.core.templatetags.figures",
                "models_app.core.templatetags.glossary",
                "models_app.core.templatetags.labels",
                "models_app.rolls.templatetags",
                "models_app.access.templatetags",
            ],
        },
    }
]

AUTH_USER_MODEL = "models_app.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 24 * 3600
OIDC = variables.read_oidc_provider()
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{check}Validator"}
    for check in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# Only the rate limit's counters are here. Results are cached by appraisal.cache.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    },
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static", ("plotly", str(files("plotly") / "package_data"))]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": variables.read_file_storage(DATA_DIR),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
DATA_UPLOAD_MAX_NUMBER_FIELDS = 12_000  # the model builder sends several for each term
LANGUAGE_CODE = "en-us"
USE_I18N = False
TIME_ZONE = variables.read_time_zone()

_CONSOLE = {"class": "logging.StreamHandler", "formatter": "dated", "filters": [shorten_outages]}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"dated": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": _CONSOLE},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "models_app": {"level": "INFO"},
    },
}
