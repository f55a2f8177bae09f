"""Work that runs on Celery."""
