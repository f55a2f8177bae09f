"""The pages of ratio studies and reports, for docs.screenshots."""


def tour(appraiser):
    """On the made-up sample county. Visit each page, and yield its name."""
    page = appraiser.page
    appraiser.create_administrator().press("Open the sample county")
    appraiser.expect_heading("in nine steps")
    appraiser.press("Values")
    appraiser.press("Value the parcels")
    appraiser.expect_heading("Roll 1")
    appraiser.press("Ratios")
    values = page.get_by_label("Values", exact=True)
    values.select_option("sales:prior_value")
    page.wait_for_url("**prior_value**")
    appraiser.press("Houses")
    appraiser.expect_charts(2)
    yield "ratios"
    appraiser.press("Groups")
    appraiser.expect_charts(1, ".box")
    yield "ratio-groups"
    values.select_option(label="Roll 1")
    page.wait_for_url("**roll**")
    appraiser.press("Before and after")
    appraiser.expect_charts(2)
    page.get_by_role("heading", name="Ratio by value decile").evaluate(
        "heading => scrollBy(0, heading.getBoundingClientRect().top - 80)"
    )
    yield "ratio-change"
    appraiser.press("Reports")
    yield "reports"
    page.goto(page.url.replace("reports/?", "reports/mass-appraisal.html?"))
    yield "report"
