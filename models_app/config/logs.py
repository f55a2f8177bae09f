"""One line an event, on standard error."""

import logging

from models_app.outages import outage


def _outages_briefly(record: logging.LogRecord) -> bool:
    """Every request fails alike during one, and a traceback for each would bury all else."""
    if record.exc_info and outage(error := record.exc_info[1]):
        record.msg, record.args = f"{record.getMessage()}: {error!r}", ()
        record.exc_info = record.exc_text = None
    return True


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"dated": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": "dated",
            "filters": [_outages_briefly],
        }
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "models_app": {"level": "INFO"},
    },
}
