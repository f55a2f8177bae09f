import shutil

import pytest

from tests.stored import generations
from tests.support.offices import office_in, restore


@pytest.fixture(scope="module")
def databases(django_db_blocker):
    """These tests bring databases of their own."""
    with django_db_blocker.unblock():
        yield


@pytest.fixture(scope="session")
def backup():
    return (generations()[-1] / "office.backup").read_bytes()


@pytest.fixture(scope="module")
def restored(databases, backup, tmp_path_factory):
    with office_in(tmp_path_factory.mktemp("restored")) as folder:
        restore(backup)
    return folder


@pytest.fixture
def office(restored, tmp_path):
    with office_in(shutil.copytree(restored, tmp_path / "office")) as folder:
        yield folder


@pytest.fixture
def empty(databases, tmp_path):
    with office_in(tmp_path / "empty") as folder:
        yield folder
