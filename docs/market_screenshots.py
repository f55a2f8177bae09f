"""Retake the market model's pictures, on the made-up county: python -m docs.market_screenshots"""

import tempfile
from pathlib import Path

from tests.support.appraiser import Appraiser, chromium
from tests.support.server import Server


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
        chromium() as browser,
    ):
        appraiser = Appraiser(browser, server).set_up()

        def save(name, part=appraiser.page):
            appraiser.page.wait_for_timeout(700)
            part.screenshot(path=Path(__file__).parent / "images" / f"{name}.png")

        appraiser.press("Open the sample county")
        appraiser.heading("in nine steps")
        appraiser.press("Models")
        appraiser.press("Build the best model")
        appraiser.charts(8)
        save("market")
        appraiser.press("living_area")
        appraiser.charts(1)
        save("market-table")
        appraiser.press("Location")
        appraiser.charts(2)
        save("market-location")
        appraiser.press("Value parcels")
        appraiser.press("Value the parcels")
        appraiser.page.locator('a[href*="/rows/"]').first.click()
        save("market-parcel", appraiser.page.locator("#weighted-sales"))


if __name__ == "__main__":
    main()
