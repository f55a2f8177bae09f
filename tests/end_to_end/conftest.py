import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.browser import BrowserUser, launch_chromium
from tests.support.server import ServerProcess


# Playwright's event loop must be gone before a test in this process touches the database.
@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, because it takes seconds to start."""
    with ServerProcess(tmp_path_factory.mktemp("server")) as server:
        server.cookies = None
        yield server


@pytest.fixture
def appraiser(browser, server):
    """The signed-in administrator, with earlier tests' projects deleted."""
    appraiser = BrowserUser(browser, server)
    log_start = len(server.output())
    if server.cookies is None:
        server.cookies = appraiser.create_administrator().page.context.cookies()
    else:
        with closing(sqlite3.connect(server.data_dir / "appraisal.sqlite3")) as database, database:
            database.execute("update models_app_project set deleted = created")
        appraiser.page.context.add_cookies(server.cookies)
        appraiser.page.goto(server.url)
    yield appraiser
    appraiser.page.close()
    assert appraiser.errors == []
    assert "Traceback" not in server.output()[log_start:]


@pytest.fixture
def picture(appraiser):
    """A function that saves a screenshot, if APPRAISAL_TEST_PICTURES names a folder."""

    def save(name):
        if folder := os.environ.get("APPRAISAL_TEST_PICTURES"):
            appraiser.page.wait_for_timeout(700)
            appraiser.page.screenshot(path=f"{folder}/{name}.png", full_page=name != "lasso")

    return save
