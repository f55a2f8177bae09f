"""The market model's pages, for docs.screenshots."""


def tour(appraiser):
    """On the made-up sample county. Visit each page, and yield its name."""
    appraiser.set_up().press("Open the sample county")
    appraiser.heading("in nine steps")
    appraiser.press("Models")
    appraiser.press("Build the best model")
    appraiser.charts(8)
    yield "market"
    appraiser.press("living_area")
    appraiser.charts(1)
    yield "market-table"
    appraiser.press("Location")
    appraiser.charts(2)
    yield "market-location"
    appraiser.press("Value parcels")
    appraiser.press("Value the parcels")
    appraiser.page.locator('a[href*="/rows/"]').first.click()
    appraiser.heading("Like properties nearby")
    appraiser.page.locator("#weighted-sales").evaluate("card => card.scrollIntoView()")
    yield "market-parcel"
