"""From a town's raw file to a draft roll, with one button."""

from playwright.sync_api import expect

from tests.support.real_data import real_data_path


def test_southampton_goes_from_its_raw_file_to_a_draft_roll(appraiser, picture):
    page = appraiser.page
    appraiser.create_project("Southampton")
    appraiser.upload("sales", real_data_path("massgis/southampton_assess.csv"))
    appraiser.expect_text("Confirm the columns")
    appraiser.press("Data")
    picture("value-everything-button")
    appraiser.press("Value everything")
    review = page.get_by_role("link", name="Review Roll 1")
    expect(review).to_be_visible(timeout=120_000)
    appraiser.expect_text("Pooled with Houses")
    picture("value-everything")
    appraiser.press("Value everything again")
    page.wait_for_load_state()
    expect(page.get_by_text("These are the rules of Roll 1")).to_be_visible(timeout=120_000)
    review.click()
    appraiser.expect_heading("Roll 1")
    picture("value-everything-roll")
