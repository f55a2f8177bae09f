"""What the appraiser waits for, in Chromium, on a warm server."""

import statistics
import time

from benchmarks.measure import heading, large_county, row, seconds
from tests.support.browser import BrowserUser, launch_chromium
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.server import ServerProcess

# The page notes the moments itself, so that the test driver's own delays are not counted.
_STOPWATCH = """
addEventListener("submit", () => sessionStorage.pressed = Date.now());
new MutationObserver(() => {
  if (!window.shown && document.querySelector("#coefficients")) {
    window.shown = true;
    requestAnimationFrame(() => window.tables = Date.now() - sessionStorage.pressed);
  }
  if (!window.charts && document.querySelectorAll(".scatterlayer .points:has(.point)").length > 1)
    window.charts = Date.now() - sessionStorage.pressed;
}).observe(document, { childList: true, subtree: true });
"""


def time_runs(appraiser, name, sales, spec):
    appraiser.create_project(name)
    appraiser.import_file("sales", sales)
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.upload_specification(spec)
    times = []
    for _ in range(6):
        appraiser.page.wait_for_load_state("networkidle")
        appraiser.press("Run")
        appraiser.page.wait_for_timeout(3000)  # polling the page would slow it
        appraiser.expect_charts(2)
        times.append(appraiser.page.evaluate("() => [window.tables, window.charts]"))
        appraiser.refine("")
    tables, charts = (statistics.median(waits) / 1000 for waits in zip(*times[1:], strict=True))
    row(f"{name}: from pressing Run to the results", f"{tables:.2f} s")
    row(f"{name}: from pressing Run to both charts as well", f"{charts:.2f} s")


def once(job, action):
    start = time.perf_counter()
    action()
    row(job, f"{time.perf_counter() - start:.1f} s")


def main(folder):
    county = large_county(folder)
    heading("In the browser", "Wait")
    with ServerProcess(folder) as server, launch_chromium() as browser:
        appraiser = BrowserUser(browser, server).create_administrator()
        page = appraiser.page
        page.add_init_script(_STOPWATCH)
        time_runs(
            appraiser,
            "King",
            real_data_path("king/kc_house_data.csv"),
            real_spec_path("king-additive"),
        )
        time_runs(
            appraiser,
            "100,000 sales",
            county / "made-up-sales.csv",
            county / "made-up-model-9.toml",
        )
        project = page.url.partition("models/")[0]
        appraiser.press("Data")
        appraiser.press("Screening")
        page.get_by_role("button", name="Apply all").click()
        once(
            "Find their trend three ways", lambda: page.goto(f"{project}time/", wait_until="commit")
        )
        appraiser.press("Adjust prices this way")
        appraiser.expect_text("Prices are adjusted")
        once(
            "Draw their scatterplot",
            lambda: page.goto(f"{project}explore/") and appraiser.expect_charts(1),
        )
        parcels = county / "made-up-parcels.csv"
        once("Upload and read 1M parcels", lambda: appraiser.import_file("parcels", parcels))
        once("Audit the 1M", lambda: page.goto(f"{project}audit/?of=parcels"))
        for name, address in {
            "Screening of the 100,000": f"{project}screening/",
            "Their scatterplot": f"{project}explore/?color=neighborhood&bands",
            "Their box plots": f"{project}explore/groups/",
            "Their map": f"{project}explore/map/",
            "Their correlations": f"{project}explore/correlations/",
            "The builder on them": f"{project}models/new/?from=12",
        }.items():
            assert page.request.get(address).ok
            wait = seconds(lambda address=address: page.request.get(address))
            row(f"{name} (the server's answer)", f"{wait:.2f} s")
