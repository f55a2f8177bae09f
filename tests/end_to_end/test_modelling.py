"""Beyond the additive model, in Chromium."""

from playwright.sync_api import expect

from tests.support.appraiser import amount
from tests.support.real_data import real, real_spec


def test_a_multiplicative_model_of_vacant_land(appraiser, picture):
    page = appraiser.page
    appraiser.create_project("Vacant land")
    appraiser.import_file("sales", real("vacant/nyc_vacant_land.csv"))
    page.get_by_role("button", name="Apply all").click()
    appraiser.sees("Several parcels share its BOROUGH, BLOCK, date and price")
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    page.get_by_label("Form", exact=True).select_option("multiplicative")
    page.get_by_label("Of those, use only sales where").fill("[LAND SQUARE FEET] > 0")
    appraiser.add_term("LAND SQUARE FEET", use="ln")
    appraiser.add_term("BOROUGH", use="category")
    appraiser.run(1)
    expect(page.locator("#equation")).to_contain_text("of LAND SQUARE FEET, as a multiplier")
    expect(page.locator("#equation .rates")).to_contain_text("%")
    appraiser.sees("1.000")
    expect(page.locator("#next")).not_to_contain_text("Trying")
    picture("land")


def test_ames_by_findings_and_suggestions_and_then_as_a_hybrid(appraiser, picture):
    page, ames = appraiser.page, real("ames/ames.csv")
    appraiser.create_project("Ames")
    appraiser.import_file("sales", ames)
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.upload_specification(real_spec("ames-4"))
    appraiser.run(1)
    appraiser.sees("The constant is negative")
    expect(page.locator("#next button").first).to_be_visible()
    picture("findings")
    appraiser.press("Use Overall Qual as binaries")
    appraiser.heading("Model 2: Use Overall Qual as binaries")
    appraiser.sees("Better, beyond noise")
    page.locator("#next button").first.click()
    appraiser.heading("Model 3")

    appraiser.press("Diagnostics")
    appraiser.charts(6)
    page.get_by_label("Term", exact=True).select_option("3")
    expect(page.locator("#against .xtitle")).to_have_text("Overall Qual")
    expect(page.locator("#stability")).to_be_visible()
    picture("diagnostics")
    page.locator("#influential").get_by_role("checkbox").first.check()
    page.get_by_label("Reason").fill("Sold with a second lot")
    appraiser.press("Exclude the ticked sales")
    appraiser.sees("2,412 sales of")

    page.get_by_label("Form", exact=True).select_option("hybrid")
    appraiser.pick(appraiser.term(1), "Use", "best")
    pool = appraiser.add_term("Pool Area", use="present", part="other")
    pool.get_by_text("Options").click()
    pool.get_by_label("Fix at").fill("$8,000")
    appraiser.pick(appraiser.term(3), "Order", "rising")
    page.evaluate("scrollTo(0, 0)")
    picture("builder")
    appraiser.run(4)
    expect(page.locator("#equation")).to_contain_text("if Pool Area > 0 (fixed by the appraiser)")
    expect(page.get_by_text("did not converge")).to_have_count(0)
    picture("hybrid")
    appraiser.press("Compare")
    appraiser.charts(2)
    picture("compare")

    appraiser.import_file("parcels", ames)
    appraiser.press("Value the parcels")
    appraiser.press("0526301100")
    appraiser.sees("Interpolated among the sales")
    items = appraiser.table("#line-items")
    total = amount(page.locator("#line-items tfoot td").inner_text())
    assert sum(amount(row[-1]) for row in items) == total
    picture("parcel")
    appraiser.press("Export")
    first = appraiser.download_rows("Download the CAMA file")[0]
    assert int(first["land"]) + int(first["building"]) == int(first["value"]) == total
