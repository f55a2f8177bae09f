"""The market model's pages, for docs.screenshots."""


def tour(appraiser):
    """On the made-up sample county. Visit each page, and yield its name."""
    appraiser.create_administrator().press("Open the sample county")
    appraiser.expect_heading("in nine steps")
    appraiser.press("Models")
    appraiser.press("Build the best model")
    appraiser.expect_charts(8)
    yield "market"
    appraiser.press("Living area")
    appraiser.expect_charts(1)
    yield "market-table"
    appraiser.press("Location")
    appraiser.expect_charts(2)
    yield "market-location"
    appraiser.press("Value parcels")
    appraiser.press("Value the parcels")
    appraiser.open_parcel("0000010010")
    appraiser.expect_heading("Equity comparables")
    appraiser.page.locator("#weighted-sales").evaluate("card => card.scrollIntoView()")
    yield "market-parcel"
