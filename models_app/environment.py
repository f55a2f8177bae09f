"""What each process sets before Django or NumPy loads."""

import os

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def prepare() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "models_app.config.settings")
    # Fits that each start a thread for every core slow one another thirtyfold.
    for name in _BLAS_THREADS:
        os.environ.setdefault(name, "1")


def start_django() -> None:
    prepare()
    import django

    django.setup()


def give_way() -> None:
    """Long work takes only the processor time that pages and short work leave."""
    if hasattr(os, "nice"):
        os.nice(15)
