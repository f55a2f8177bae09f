"""Revising a dictionary in a browser."""

from playwright.sync_api import expect

from tests.support.dictionary_page import described_houses


def test_a_column_is_changed_in_place_and_confirmed_with_the_rest(appraiser, tmp_path):
    page = appraiser.page
    described_houses().to_csv(path := tmp_path / "made-up-sales.csv", index=False)
    appraiser.create_project("Dictionary")
    appraiser.upload("sales", path)
    expect(page.get_by_role("button", name="Confirm the columns")).to_be_in_viewport()

    appraiser.press("zq")
    page.get_by_label("Meaning", exact=True).select_option("condition")
    expect(page.get_by_label("Condition", exact=True)).to_have_value("zq")
    page.get_by_label("Label", exact=True).fill("State of repair")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="State of repair")).to_be_in_viewport()
    expect(page.get_by_role("button", name="zq", exact=True)).to_be_focused()

    page.get_by_label("Parcel id", exact=True).select_option("")
    appraiser.expect_text("With no parcel id")
    appraiser.press("Confirm the columns")
    page.wait_for_url("**/screening/")
    page.go_back()
    page.reload()
    expect(page.get_by_role("cell", name="State of repair")).to_be_visible()
    expect(page.get_by_label("Parcel id", exact=True)).to_have_value("")
