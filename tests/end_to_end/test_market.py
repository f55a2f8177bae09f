"""The market model in a browser, from one click to an owner's explanation."""

import openpyxl
import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path, real_spec_path


def held_out_cod(appraiser, number):
    expect(appraiser.page.get_by_role("heading", name=f"Model {number}:")).to_be_visible(
        timeout=120_000
    )
    return float(appraiser.table("#held-out")[0][4])


def test_one_click_models_king_and_explains_a_parcel(appraiser, picture, tmp_path):
    page = appraiser.page
    sales = real_data_path("king/kc_house_data.csv")
    parcels = tmp_path / "parcels.csv"
    frame = pd.read_csv(sales, dtype=str)[:2000]
    frame.drop(columns=["price", "date"]).to_csv(parcels, index=False)
    appraiser.create_project("King")
    appraiser.import_file("sales", sales)
    appraiser.import_file("parcels", parcels)
    appraiser.press("Models")
    picture("market-empty")
    appraiser.press("Build the best model")
    assert held_out_cod(appraiser, 1) < 10.8
    appraiser.expect_charts(8)
    drivers = [row[0] for row in appraiser.table("#drivers")]
    assert drivers[0] == "Location" and "id" not in drivers
    picture("market-run")

    page.locator("#drivers").get_by_role("link", name="Living area", exact=True).click()
    appraiser.expect_text("never falls")
    factors = [float(row[1]) for row in appraiser.table("#factors")]
    assert factors == sorted(factors) and 1 in factors
    appraiser.expect_charts(1)
    picture("market-table")
    page.locator(".picker").get_by_role("link", name=" with ").first.click()
    appraiser.expect_text("What the two are worth together")
    appraiser.expect_charts(1, ".hm")
    picture("market-two-way")
    with appraiser.download("Download them all as a workbook").open("rb") as file:
        downloaded = [
            row[2]
            for row in openpyxl.load_workbook(file)["Tables"].values
            if row[0] == "sqft_living"
        ]
    assert [round(factor, 4) for factor in downloaded] == factors
    appraiser.press("Location")
    appraiser.expect_charts(2)
    picture("market-location")
    appraiser.press("Diagnostics")
    appraiser.expect_charts(6)
    picture("market-diagnostics")

    appraiser.press("Value parcels")
    appraiser.press("Value the parcels")
    page.get_by_role("searchbox").fill("7129300520")
    page.keyboard.press("Enter")
    appraiser.press("7129300520")
    appraiser.expect_heading("The sales that moved this value")
    line_items = {
        row[0].split("\n")[0]: parse_amount(row[-1]) for row in appraiser.table("#line-items")
    }
    assert sum(line_items.values()) == parse_amount(
        page.locator("#line-items tfoot td").inner_text()
    )
    weighted = appraiser.table("#weighted-sales")
    assert len(weighted) == 63 and "7129300520" not in [row[0] for row in weighted]
    moved = next(
        dollars for term, dollars in line_items.items() if term.startswith("Comparable sales")
    )
    assert parse_amount(page.locator("#weighted-sales tfoot td").last.inner_text()) == moved
    picture("market-parcel")


def test_ames_is_controlled_simplified_and_lends_its_areas_to_a_regression(appraiser, picture):
    page = appraiser.page
    appraiser.create_project("Ames")
    appraiser.import_file("sales", real_data_path("ames/ames.csv"))
    appraiser.press("Models")
    appraiser.press("Choose its columns first")
    for column in ("Order", "PID", "Sale type", "Validity code"):
        expect(page.get_by_role("checkbox", name=column, exact=True)).not_to_be_checked()
    picture("market-builder")
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.upload_specification(real_spec_path("ames-market"))
    appraiser.press("Run")
    first_cod = held_out_cod(appraiser, 1)
    assert first_cod < 6
    picture("market-ames")

    appraiser.press("Tables")
    appraiser.press("Central air")
    appraiser.expect_heading("Central air")
    page.get_by_label("At", exact=True).fill("No")
    page.get_by_label("fix the factor at").fill("0.9")
    appraiser.press("Fix and run")
    held_out_cod(appraiser, 2)
    appraiser.press("Tables only, with a location factor for each area")
    assert held_out_cod(appraiser, 3) > first_cod - 0.05
    appraiser.expect_text("so doing without them costs")
    appraiser.press("Tables")
    appraiser.press("Central air")
    appraiser.expect_heading("Central air")
    assert appraiser.table("#factors")[0][1] == "0.9000"
    appraiser.press("Kitchen quality")
    appraiser.expect_heading("Kitchen quality")
    assert [row[0][:2] for row in appraiser.table("#factors")] == ["Po", "Fa", "TA", "Gd", "Ex"]
    picture("market-grades")

    appraiser.press("Location")
    appraiser.press("Add them to the sample as a column")
    appraiser.expect_text("Any model can now use")
    appraiser.press("Models")
    appraiser.press("Start over")
    appraiser.add_term("Gr Liv Area")
    appraiser.add_term("Market area")
    appraiser.run(4)
    appraiser.expect_text("for its Market area")
    appraiser.press("Compare")
    assert len(appraiser.table("#progression")) == 4
    picture("market-compare")
