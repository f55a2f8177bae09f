import pytest
from django.core.cache import caches

from tests.support.office import Office


@pytest.fixture(autouse=True)
def _uncounted_requests():
    caches["rates"].clear()


@pytest.fixture
def office(db, client, monkeypatch):
    for module in ("celery_tasks", "perform"):  # it would close the test's own transaction
        monkeypatch.setattr(f"models_app.workers.{module}.close_old_connections", lambda: None)
    return Office(client)
