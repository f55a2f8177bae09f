import pytest
from django.core.cache import cache

from tests.support.office import OfficeClient


@pytest.fixture(autouse=True)
def _reset_rate_limits():
    cache.clear()


@pytest.fixture
def office(db, client, monkeypatch):
    """A signed-in client with an empty project."""
    for module in ("celery_tasks", "perform"):  # closing would end the test's own transaction
        monkeypatch.setattr(f"models_app.workers.{module}.close_old_connections", lambda: None)
    return OfficeClient(client)
