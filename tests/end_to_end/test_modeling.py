"""Beyond the additive model, in Chromium."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path, real_spec_path


def test_a_multiplicative_model_of_vacant_land(appraiser, picture):
    page = appraiser.page
    appraiser.create_project("Vacant land")
    appraiser.import_file("sales", real_data_path("vacant/nyc_vacant_land.csv"))
    page.get_by_role("button", name="Apply all").click()
    appraiser.expect_text("Several parcels share its NEIGHBORHOOD, date and price")
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    page.get_by_label("Form", exact=True).select_option("multiplicative")
    page.get_by_label("Of the sample, use only sales where").fill("[LAND SQUARE FEET] > 0")
    appraiser.add_term("LAND SQUARE FEET", use="ln")
    appraiser.add_term("BOROUGH", use="category")
    appraiser.run(1)
    expect(page.locator("#equation")).to_contain_text("of Lot size, as a multiplier")
    expect(page.locator("#equation .rates")).to_contain_text("%")
    appraiser.expect_text("1.000")
    expect(page.locator("#next")).not_to_contain_text("Trying")
    picture("land")


def test_ames_by_findings_and_suggestions_and_then_as_a_hybrid(appraiser, picture):
    page, ames = appraiser.page, real_data_path("ames/ames.csv")
    appraiser.create_project("Ames")
    appraiser.import_file("sales", ames)
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.upload_specification(real_spec_path("ames-4"))
    appraiser.run(1)
    appraiser.expect_text("The constant is negative")
    expect(page.locator("#next button").first).to_be_visible()
    picture("findings")
    appraiser.press("Use Overall quality as binaries")
    appraiser.expect_heading("Model 2: Use Overall quality as binaries")
    appraiser.expect_text("Better, beyond noise")
    page.locator("#next button").first.click()
    appraiser.expect_heading("Model 3")

    appraiser.press("Diagnostics")
    appraiser.expect_charts(6)
    page.get_by_label("Term", exact=True).select_option("3")
    expect(page.locator("#against .xtitle")).to_have_text("Overall quality")
    expect(page.locator("#stability")).to_be_visible()
    picture("diagnostics")
    page.locator("#influential").get_by_role("checkbox").first.check()
    page.get_by_label("Reason").fill("Sold with a second lot")
    appraiser.press("Exclude the checked sales")
    appraiser.expect_text("2,412 sales of")

    page.get_by_label("Form", exact=True).select_option("hybrid")
    appraiser.pick(appraiser.term(1), "Use", "best")
    pool = appraiser.add_term("Pool Area", use="present", part="other")
    pool.get_by_text("Options").click()
    pool.get_by_label("Fix at").fill("$8,000")
    appraiser.pick(appraiser.term(3), "Order", "rising")
    page.evaluate("scrollTo(0, 0)")
    picture("builder")
    appraiser.run(4)
    expect(page.locator("#equation")).to_contain_text("if Pool area > 0 (fixed by the appraiser)")
    expect(page.get_by_text("did not converge")).to_have_count(0)
    picture("hybrid")
    appraiser.press("Compare")
    appraiser.expect_charts(2)
    picture("compare")

    appraiser.import_file("parcels", ames)
    appraiser.press("Value the parcels")
    page.get_by_role("searchbox").fill("0526301100")
    page.keyboard.press("Enter")
    appraiser.press("0526301100")
    appraiser.expect_text("Interpolated among the sales")
    items = appraiser.table("#line-items")
    total = parse_amount(page.locator("#line-items tfoot td").inner_text())
    assert sum(parse_amount(row[-1]) for row in items) == total
    picture("parcel")
    appraiser.press("Export")
    first = appraiser.download_rows("Download the CAMA file")[0]
    assert int(first["land"]) + int(first["building"]) == int(first["value"]) == total


def test_stepwise_models_by_neighborhood_with_weights_and_a_hold_out(appraiser, picture):
    page = appraiser.page
    appraiser.create_project("Ames")
    appraiser.import_file("sales", real_data_path("ames/ames.csv"))
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    for column in ("Gr Liv Area", "Year Built", "Garage Area", "Misc Val"):
        appraiser.add_term(column)
    page.get_by_label("Selection").select_option("stepwise")
    page.get_by_label("A separate model for each").select_option("Neighborhood")
    page.get_by_text("Weights, standard errors and tests").click()
    page.get_by_label("Weight", exact=True).fill("1 / [Gr Liv Area]")
    page.get_by_label("Also test on the latest share").fill("0.1")
    page.get_by_label("Robust fit").check()
    appraiser.run(1)
    assert appraiser.table("#steps")[0][1] == "Living area"
    assert [row[0] for row in appraiser.table("#excluded")] == ["Misc value"]
    assert len(appraiser.table("#held-out")) == 3
    assert sum(parse_amount(row[1]) for row in appraiser.table("#group-models")) == 2413
    picture("groups")


def test_a_forecast_of_rents(appraiser, picture, tmp_path):
    rents, noise = [1000.0], np.random.default_rng(4).normal(0, 2, 59)
    for shock in noise:
        rents.append(300 + 0.8 * rents[-1] + shock)
    months = pd.date_range("2020-01-01", periods=60, freq="MS")
    pd.DataFrame({"date": months, "price": rents}).round({"price": 2}).to_csv(
        path := tmp_path / "made-up-rents.csv", index=False
    )
    appraiser.create_project("Rents")
    appraiser.upload("sales", path)
    appraiser.page.get_by_label("Parcel id").select_option("date")
    appraiser.press("Confirm the columns")
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.pick(appraiser.add_term("Add a typed expression", use="lag"), "Column", "price")
    appraiser.run(1)
    ahead = appraiser.table("#forecast")
    assert ahead[0][1] == "Jan 1, 2025"
    assert abs(float(ahead[-1][2].replace(",", "")) - 1500) < 5  # the level that it settles at
    picture("forecast")
