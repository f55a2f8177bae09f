"""Process set-up that must happen before Django or NumPy loads."""

import os


def set_default_environment() -> None:
    """Name the settings module, and limit BLAS to one thread, unless the user has chosen."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "models_app.config.settings")
    # Fits that each start a thread for every core slow one another thirtyfold.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")


def start_django() -> None:
    set_default_environment()
    import django

    django.setup()


def lower_priority() -> None:
    """Let this process use only the CPU time that pages and short jobs leave free."""
    if hasattr(os, "nice"):
        os.nice(15)
