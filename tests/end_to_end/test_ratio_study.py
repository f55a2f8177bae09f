"""An office tests the assessments that it has, with no model, from upload to report."""

import os
import re
import shutil

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path


def test_charlottesvilles_assessments_from_upload_to_report(appraiser, browser, picture, tmp_path):
    page = appraiser.page
    appraiser.create_project("Charlottesville")
    appraiser.upload("parcels", real_data_path("charlottesville/parcels_joined.csv"))
    page.get_by_label("Neighborhood").select_option("MapPage")
    appraiser.press("Confirm the columns")
    page.wait_for_url("**/values/")
    appraiser.import_file("sales", real_data_path("charlottesville/sales.csv"))
    page.get_by_role("button", name="Apply all").click()
    appraiser.expect_text("Several parcels share its Book page and date")

    appraiser.press("Ratios")
    appraiser.expect_text("Adjust the prices for time")
    appraiser.expect_charts(2)
    picture("ratios-first")
    page.get_by_text("Sales, prices and trimming").click()
    page.get_by_label("Values are as of").fill("2021-01-01")
    page.get_by_label("Prices").select_option("trend")
    appraiser.expect_text("Prices are adjusted to January 1, 2021")
    page.get_by_label("Trim", exact=True).select_option("3")
    appraiser.expect_text("Trimmed: 66 of 1,329 sales")
    appraiser.expect_text("signs of sales chasing")
    statistics = {
        name: parse_amount(figure)
        for name, figure, *_ in appraiser.table("[aria-label=Statistics]")
    }
    picture("ratios")

    appraiser.press("Sales")
    sales = pd.read_csv(
        appraiser.download("Download them all"), dtype={"Parcel": str, "MapPage": str}
    )
    houses = pd.read_csv(
        real_data_path("charlottesville/parcels_joined.csv"), dtype={"ParcelNumber": str}
    )
    sales = sales[sales["Reason left out"].isna()].merge(
        houses[["ParcelNumber", "CurrentAssessedValue"]], left_on="Parcel", right_on="ParcelNumber"
    )
    ratios = sales.CurrentAssessedValue / sales["Adjusted price"]
    assert (statistics["Median ratio"], statistics["COD"]) == (
        round(ratios.median(), 3),
        round(100 * (ratios / ratios.median() - 1).abs().mean(), 2),
    )

    appraiser.press("Groups")
    for order in ("ascending", "descending"):
        page.locator("thead").get_by_role("link", name="Sales").click()
        expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    appraiser.expect_charts(1, ".box")
    picture("ratio-groups")
    busiest = sales.MapPage.value_counts()
    assert appraiser.table(".figures")[0][:2] == [busiest.index[0], str(busiest.iloc[0])]
    page.locator("tbody a").first.click()
    appraiser.expect_heading(f"Map page: {busiest.index[0]}")
    assert {row[1] for row in appraiser.table("#sales")} == set(
        sales.Parcel[sales.MapPage == busiest.index[0]]
    )
    picture("ratio-sales")
    for tab, text in (
        ("Time and place", "Each dot is a sale"),
        ("Like properties", "Two sales in one set differ"),
        ("Sales chasing", "Signs of sales chasing: 2 of the 4"),
        ("Representation", "of the 8,047 parcels"),
    ):
        appraiser.press(tab)
        appraiser.expect_text(text)
        picture(tab)

    appraiser.press("Reports")
    page.get_by_label("Purpose").fill("To test the 2021 roll.")
    with page.expect_response(lambda response: response.status == 204):
        page.get_by_label("Conclusions").focus()
    picture("reports")
    with page.expect_popup() as opened:
        appraiser.press("Open the ratio study")
    expect(opened.value.get_by_text("To test the 2021 roll.")).to_be_visible()
    workbook = openpyxl.load_workbook(
        shutil.copy(appraiser.download("Download tables: ratio study"), tmp_path / "t.xlsx")
    )
    assert workbook["Statistics"]["B2"].value == pytest.approx(ratios.median())

    report = tmp_path / "report.html"
    report.write_bytes(appraiser.download("Download the ratio study").read_bytes())
    reader = browser.new_page(viewport={"width": 680, "height": 900})  # as wide as A4's text
    requests = []
    reader.on("request", lambda request: requests.append(request.url))
    reader.goto(report.as_uri())
    neighborhoods = reader.locator("h3:text-is('Statistics by Map page') + form")
    for _ in range(2):
        neighborhoods.get_by_role("columnheader").nth(1).click()
    rows = neighborhoods.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [row.getBoundingClientRect().top, row.cells[1].textContent])"
    )
    assert [parse_amount(sales) for _, sales in sorted(rows)] == [*busiest, busiest.sum()]
    reader.emulate_media(media="print")
    assert (requests, reader.locator("svg").count()) == ([report.as_uri()], 5)
    assert reader.evaluate("document.documentElement.scrollWidth") <= 680
    folder = os.environ.get("APPRAISAL_TEST_PICTURES") or tmp_path
    pdf = reader.pdf(path=f"{folder}/ratio-study.pdf", format="A4")
    assert 10 < len(re.findall(rb"/Type /Page\b", pdf)) < 25
    reader.close()
