import shutil

import pytest

from tests.stored import generations
from tests.support.backups import restore, temporary_office


@pytest.fixture(scope="module")
def databases(django_db_blocker):
    """Allow database access. These tests make databases of their own."""
    with django_db_blocker.unblock():
        yield


@pytest.fixture(scope="session")
def backup():
    """The bytes of the latest stored backup."""
    return (generations()[-1] / "office.backup").read_bytes()


@pytest.fixture(scope="module")
def restored(databases, backup, tmp_path_factory):
    with temporary_office(tmp_path_factory.mktemp("restored")) as folder:
        restore(backup)
    return folder


@pytest.fixture
def office(restored, tmp_path):
    """Switch to a copy of the restored office, and yield its folder."""
    with temporary_office(shutil.copytree(restored, tmp_path / "office")) as folder:
        yield folder


@pytest.fixture
def empty(databases, tmp_path):
    """Switch to an office that has no tables yet, and yield its folder."""
    with temporary_office(tmp_path / "empty") as folder:
        yield folder
