import os

import pytest

from tests.support.appraiser import Appraiser, chromium
from tests.support.server import Server


# Playwright's event loop must be gone before a test in this process touches the database.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def appraiser(browser, tmp_path):
    with Server(tmp_path) as server:
        appraiser = Appraiser(browser, server).set_up()
        yield appraiser
        appraiser.page.close()
        assert appraiser.faults == []
        assert "Traceback" not in server.output()


@pytest.fixture
def picture(appraiser):
    """Saves the page for a person to look at, if APPRAISAL_TEST_PICTURES names a folder."""

    def save(name):
        if folder := os.environ.get("APPRAISAL_TEST_PICTURES"):
            appraiser.page.wait_for_timeout(700)
            appraiser.page.screenshot(path=f"{folder}/{name}.png", full_page=name != "lasso")

    return save
