"""Retake the manual's pictures, on the made-up sample county: python -m docs.screenshots

With a folder as its argument it puts a full-length picture of every page there instead.
"""

import sys
import tempfile
from pathlib import Path

from tests.support.appraiser import Appraiser, chromium
from tests.support.server import Server

IN_THE_MANUAL = {
    "roles",
    "screening",
    "audit",
    "time",
    "explore",
    "builder",
    "run",
    "findings",
    "diagnostics",
    "compare",
    "roll",
    "parcel",
}


def tour(appraiser):
    """Visit each page, and yield its name."""
    page = appraiser.page
    page.goto(appraiser.server.setup_link)
    yield "setup"
    appraiser.set_up()
    yield "welcome"
    appraiser.press("Open the sample county")
    appraiser.heading("in nine steps")
    yield "lesson"
    appraiser.press("Data")
    yield "data"
    appraiser.press("made-up-sales.csv")
    yield "roles"
    appraiser.press("Screening")
    yield "screening"
    appraiser.press("Audit")
    yield "audit"
    appraiser.press("Time")
    appraiser.charts(1, ".js-line")
    yield "time"
    appraiser.press("Explore")
    page.get_by_label("Colour by").select_option("quality")
    page.wait_for_url("**colour=quality**")
    appraiser.charts(1)
    yield "explore"
    appraiser.press("neighbourhood")
    appraiser.sees("the mean for its")
    yield "explore-levels"
    for tab in ("Histogram", "By group", "Map", "Correlations"):
        appraiser.press(tab)
        appraiser.charts(1, ".xtick")
        yield tab
    appraiser.press("Models")
    appraiser.charts(2)
    yield "compare"
    appraiser.press("Model 4")
    page.locator("#next button").first.wait_for()
    yield "findings"
    appraiser.press("Compare")
    appraiser.press("Model 9")
    appraiser.charts(2)
    page.get_by_text("Trying the unused").wait_for(state="detached")
    yield "run"
    appraiser.press("Diagnostics")
    appraiser.charts(6)
    yield "diagnostics"
    appraiser.refine("Pools by quality")
    appraiser.add_term("Add a typed expression").get_by_label("Expression").fill(
        "pool and quality > 3"
    )
    appraiser.sees("true for")
    page.evaluate("scrollTo(0, 0)")
    yield "builder"
    appraiser.press("Export")
    yield "empty"
    appraiser.press("Ratios")
    appraiser.charts(2)
    yield "ratios"
    appraiser.press("Values")
    yield "values"
    appraiser.press("Value the parcels")
    appraiser.heading("Roll 1")
    yield "roll"
    appraiser.press("0000010010")
    yield "parcel"
    appraiser.press("Export")
    yield "export"
    appraiser.press("Settings")
    yield "settings"
    appraiser.press("Appraisal Workbench")
    yield "projects"
    appraiser.press("Sign out")
    yield "sign-in"


def main(everything_in=None):
    folder = Path(everything_in or Path(__file__).with_name("images"))
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work, Server(Path(work)) as server, chromium() as browser:
        appraiser = Appraiser(browser, server)
        for name in tour(appraiser):
            appraiser.page.wait_for_load_state("networkidle")
            appraiser.page.mouse.move(0, 0)
            if everything_in or name in IN_THE_MANUAL:
                appraiser.page.screenshot(
                    path=folder / f"{name}.png", full_page=bool(everything_in)
                )
        assert not appraiser.faults, appraiser.faults


if __name__ == "__main__":
    main(*sys.argv[1:])
