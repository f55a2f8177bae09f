"""Retake the manual's pictures, on the made-up sample county: python -m docs.screenshots

With a folder as its argument it puts a full-length picture of every page there instead.
"""

import sys
import tempfile
from pathlib import Path

from docs import market_screenshots, ratio_screenshots
from tests.support.browser import BrowserUser, launch_chromium
from tests.support.server import ServerProcess

IN_THE_MANUAL = {
    "dictionary",
    "screening",
    "audit",
    "time",
    "explore",
    "builder",
    "run",
    "findings",
    "diagnostics",
    "compare",
    "plan",
    "overview",
    "roll",
    "roll-map",
    "parcel",
    "comparables",
    "packet",
    "sign-off",
    "roll-change",
    "layout",
    "reconciliation",
    "members",
    "history",
    "jobs",
}


def tour(appraiser):
    """Visit each page, and yield its name."""
    page = appraiser.page
    page.goto(appraiser.server.setup_link)
    yield "setup"
    appraiser.create_administrator()
    yield "welcome"
    appraiser.press("Open the sample county")
    appraiser.expect_heading("in nine steps")
    yield "lesson"
    appraiser.press("Data")
    yield "data"
    appraiser.press("made-up-sales.csv")
    yield "dictionary"
    appraiser.press("Screening")
    yield "screening"
    appraiser.press("Audit")
    yield "audit"
    appraiser.press("Time")
    appraiser.expect_charts(1, ".js-line")
    yield "time"
    appraiser.press("Explore")
    page.get_by_label("Color by").select_option("quality")
    page.wait_for_url("**color=quality**")
    appraiser.expect_charts(1)
    yield "explore"
    appraiser.press("Neighborhood")
    appraiser.expect_text("the mean for its")
    yield "explore-levels"
    for tab in ("Histogram", "By group", "Map", "Correlations"):
        appraiser.press(tab)
        appraiser.expect_charts(1, ".xtick")
        yield tab
    appraiser.press("Models")
    appraiser.expect_charts(2)
    yield "compare"
    appraiser.press("Model 4")
    page.locator("#next button").first.wait_for()
    yield "findings"
    appraiser.press("Compare")
    appraiser.press("Model 9")
    appraiser.expect_charts(2)
    page.get_by_text("Trying the unused").wait_for(state="detached")
    yield "run"
    appraiser.press("Diagnostics")
    appraiser.expect_charts(6)
    yield "diagnostics"
    appraiser.refine("Pools by quality")
    appraiser.add_term("Add a typed expression").get_by_label("Expression").fill(
        "pool and quality > 3"
    )
    appraiser.expect_text("true for")
    page.evaluate("scrollTo(0, 0)")
    yield "builder"
    appraiser.press("Export")
    yield "empty"
    appraiser.press("Ratios")
    appraiser.expect_charts(2)
    yield "ratios"
    yield from roll_tour(appraiser)
    yield from people_tour(appraiser)
    appraiser.press("Settings")
    yield "settings"
    appraiser.press("Appraisal Workbench")
    yield "projects"
    appraiser.press("Jobs")
    yield "jobs"
    appraiser.press("Sign out")
    yield "sign-in"


def roll_tour(appraiser):
    """The tutorial's later steps."""
    page = appraiser.page
    appraiser.press("Values")
    appraiser.fill({"Approach": "Model 8: Diminishing land"})
    appraiser.press("Value the parcels")
    appraiser.expect_heading("Roll 1")
    appraiser.press("Values")
    rules = {"If a characteristic is blank": "Use a typical sale's, and review it"}
    rules |= {"If a level had no sales": "Keep its prior value, and review it"}
    rules |= {"Approach": "Model 9: Garage, pool and baths", "Round to ($)": "100"}
    appraiser.fill(rules)
    page.evaluate("scrollTo(0, 0)")
    yield "plan"
    appraiser.press("Value the parcels")
    appraiser.expect_heading("Roll 2")
    yield "roll"
    appraiser.press("Overview")
    appraiser.expect_text("Next step")
    yield "overview"
    page.go_back()
    appraiser.press("Neighborhoods")
    appraiser.expect_charts(1, ".hm")
    yield "roll-map"
    appraiser.press("Review")
    appraiser.open_parcel("0000010020")
    appraiser.fill(
        {"Set the value to ($)": "95,000", "Reason": "Fire damage"}, page.locator("#override")
    )
    appraiser.press("Override the value")
    appraiser.press("Back to Roll 2")
    appraiser.open_parcel("0000010010")
    appraiser.fill({"Living area (sq ft)": "2000"})
    appraiser.expect_text("It would be")
    page.evaluate("scrollTo(0, 0)")
    yield "parcel"
    page.evaluate("document.getElementById('evidence').scrollIntoView()")
    yield "comparables"
    appraiser.press("Appeal packet")
    yield "packet"
    appraiser.press("Back to Roll 2")
    appraiser.press("Compare rolls")
    appraiser.press("Compare")
    appraiser.expect_heading("From Roll 1 to Roll 2")
    yield "roll-change"
    appraiser.press("Appeals")
    yield "appeals"
    appraiser.press("Sign-off")
    appraiser.become_reviewer()
    page.get_by_label("I know that").check()
    appraiser.press("Sign the roll")
    appraiser.press("Recompute and check")
    appraiser.expect_text("agree to the dollar")
    appraiser.press("Sign-off")
    yield "sign-off"
    appraiser.press("Export")
    yield "export"
    appraiser.press("New layout")
    appraiser.fill({"Layout name": "County CAMA", "Format": "Fixed width"})
    for at in range(4):
        page.get_by_label("Width", exact=True).nth(at).fill("10")
    page.locator("#preview pre").wait_for()
    yield "layout"
    appraiser.press("The model")
    appraiser.fill({"Decimals in dollar rates": "2"})
    appraiser.press("Export the model")
    appraiser.expect_text("The same to the dollar")
    yield "reconciliation"
    appraiser.press("Batch and API")
    yield "batch"


def people_tour(appraiser):
    project = appraiser.page.url
    for name in ("modeler", "reviewer", "auditor"):
        appraiser.add_user(name)
    yield "user"
    appraiser.press("Users")
    yield "users"
    appraiser.press("admin")
    yield "password"
    appraiser.press("API tokens")
    appraiser.fill({"What it is for": "Nightly revaluation"})
    appraiser.press("Make a token")
    yield "tokens"
    appraiser.press("Office history")
    yield "office-history"
    appraiser.page.goto(project)
    appraiser.add_member("modeler", "Modeler")
    appraiser.add_member("reviewer", "Reviewer")
    appraiser.add_member("auditor")
    yield "members"
    appraiser.press("History")
    yield "history"


def main(everything_in=None):
    folder = Path(everything_in or Path(__file__).with_name("images"))
    folder.mkdir(exist_ok=True)
    for visit in (tour, ratio_screenshots.tour, market_screenshots.tour):
        with (
            tempfile.TemporaryDirectory() as work,
            ServerProcess(Path(work)) as server,
            launch_chromium() as browser,
        ):
            appraiser = BrowserUser(browser, server)
            for name in visit(appraiser):
                appraiser.page.wait_for_load_state("networkidle")
                appraiser.page.mouse.move(0, 0)
                if everything_in or visit is not tour or name in IN_THE_MANUAL:
                    whole = bool(everything_in) or name == "ratio-groups"
                    appraiser.page.screenshot(path=folder / f"{name}.png", full_page=whole)
            assert not appraiser.errors, appraiser.errors


if __name__ == "__main__":
    main(*sys.argv[1:])
