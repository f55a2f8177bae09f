"""From offices' raw files to samples, in the browser alone."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path

LYME_LAYOUT = """Account 1-20
Map 21-30
Block 31-40
Lot 41-50
Unit 51-60
Location 61-80
Use code 102-105
Old value 106-121
New value 122-136"""


def sample_size(appraiser):
    return int(parse_amount(appraiser.page.locator("#waterfall tfoot td.n").inner_text()))


def test_charlottesvilles_raw_transfers_become_a_screened_joined_time_adjusted_sample(
    appraiser, picture
):
    page = appraiser.page
    appraiser.create_project("Charlottesville")
    appraiser.import_file("parcels", real_data_path("charlottesville/parcels_joined.csv"))
    appraiser.upload("sales", real_data_path("charlottesville/sales.csv"))
    appraiser.expect_text("58,937 rows")
    appraiser.press("Files")
    appraiser.press("Join two files")
    transfers = pd.read_csv(real_data_path("charlottesville/sales.csv"), dtype=str)
    houses = pd.read_csv(real_data_path("charlottesville/parcels_joined.csv"), dtype=str)
    appraiser.expect_text(f"{transfers.ParcelNumber.isin(houses.ParcelNumber).sum():,} (")
    picture("join")
    appraiser.press("Join")
    appraiser.expect_text("58,937 rows")
    page.get_by_label("Neighborhood").select_option("MapPage")
    picture("joined")
    appraiser.press("Confirm the columns")

    assert sample_size(appraiser) == (transfers.SaleAmount.astype(float) > 0).sum()
    picture("suggestions")
    suggested = appraiser.table("#suggestions")
    appraiser.press(f"Apply all {len(suggested)}")
    appraiser.expect_text("Several parcels share its Book page and date")
    steps = appraiser.table("#waterfall")[1:]
    assert [row[2] for row in steps] == [row[1] for row in suggested]
    assert (
        sum(parse_amount(row[2]) for row in steps) + (screened := sample_size(appraiser)) == 58_937
    )
    assert 1_100 < screened < 1_475  # that many priced sales from 2019 on are of these houses
    page.get_by_label("Kind of rule").select_option("codes")
    page.get_by_label("Column", exact=True).select_option("Zoning")
    page.get_by_label("R-1 (").check()
    appraiser.expect_text("It would leave out")
    picture("screening")

    appraiser.press("Audit")
    picture("audit")
    page.locator("#findings").get_by_role("link", name="Fireplace").click()
    page.get_by_label("No dat").fill("0")
    page.locator("#id_recode-reason").fill("None was recorded")
    picture("column")
    appraiser.press("Recode")
    appraiser.expect_text("Recorded: Recode Fireplace: No dat to 0")

    appraiser.press("Time")
    page.get_by_label("Shape").select_option("yearly")
    appraiser.expect_text("Ratio trend (as a check)")
    picture("time")
    appraiser.press("Adjust prices this way")
    appraiser.expect_text("Prices are adjusted: Regression, bending yearly")
    assert 0.4 < parse_amount(appraiser.table("#methods")[0][2].rstrip("%")) < 0.8

    appraiser.press("Explore")
    appraiser.expect_heading("Time-adjusted price against Living area")
    page.get_by_label("Color by").select_option("Grade")
    for option in ("Log across", "Log up", "68% and 95% bands"):
        page.get_by_label(option).check()
    appraiser.expect_text("95% band")
    page.wait_for_url("**bands=on**")
    appraiser.expect_charts(1)
    before = page.locator(".fit").inner_text()
    appraiser.lasso((0.75, 0.01), (0.99, 0.01), (0.99, 0.99), (0.75, 0.99))
    page.get_by_label("Reason").fill("Estates, modeled apart")
    lassoed = int(page.get_by_role("heading", name="selected").inner_text().split()[0])
    picture("lasso")
    appraiser.press("Exclude")
    appraiser.expect_text(f"Excluded {lassoed} sales")
    assert page.locator(".fit").inner_text() != before
    for tab in ("Histogram", "By group", "Correlations", "Map"):
        appraiser.press(tab)
        expect(page.locator(".chart .cartesianlayer")).to_be_visible()
        picture(tab)
    page.locator(".scatterlayer .point").last.hover(force=True)
    page.mouse.down()
    page.mouse.up()
    page.get_by_label("Reason").fill("Sold with its furniture")
    appraiser.press("Exclude")
    appraiser.expect_text("Excluded 1 sale.")

    appraiser.press("Data")
    appraiser.press("Screening")
    assert sample_size(appraiser) == screened - lassoed - 1
    rows = pd.read_csv(
        appraiser.download("Download every row"), dtype={"ParcelNumber": str}, low_memory=False
    )
    estates, in_sample = (
        rows[rows["Reason left out"] == "Estates, modeled apart"],
        rows[rows["In sample"] == "Yes"],
    )
    assert (len(rows), len(estates)) == (58_937, lassoed)
    assert estates.SquareFootageFinishedLiving.min() > in_sample.SquareFootageFinishedLiving.max()
    assert (in_sample["Adjusted price"] >= in_sample.SaleAmount).all()
    page.get_by_role("button", name="Undo: Chosen").first.click()
    appraiser.expect_text("Undone: Chosen")
    assert sample_size(appraiser) == screened - 1

    appraiser.press("Models")
    appraiser.press("Build Model 1")
    for column in ("SquareFootageFinishedLiving", "YearBuilt", "Grade", "MapPage", "Fireplace"):
        appraiser.add_term(column)
    appraiser.run(1)
    picture("run")
    appraiser.press("Value parcels")
    appraiser.press("Value the parcels")
    appraiser.expect_heading("8,047 parcels")
    assert "Fireplace is not a number" not in page.locator("#causes").inner_text()
    picture("roll")


def test_milwaukees_eleven_files_are_appended(appraiser, picture):
    page, files = appraiser.page, sorted(real_data_path("milwaukee").glob("*.csv"))
    appraiser.create_project("Milwaukee")
    appraiser.upload("sales", files)
    expect(page.locator("#sales .tag", has_text=re.compile("Read|Confirm"))).to_have_count(11)
    picture("files")
    appraiser.press("Append files")
    expect(page.get_by_label("Fin_sqft is the same as")).to_have_value("FinishedSqft")
    expect(page.get_by_label("Nr_of_rms is the same as")).to_have_value("Rooms")
    expect(page.get_by_label("Restore taxkey to 10 digits")).to_be_checked()
    picture("append")
    appraiser.press("Append")
    rows = sum(len(pd.read_csv(file).dropna(how="all")) for file in files)
    appraiser.expect_text(f"{rows:,} rows, 22 columns")
    appended = pd.read_csv(appraiser.download("Download"), dtype=str)
    assert set(appended.taxkey.str.len()) == {10}
    assert appended.Sale_date.str.fullmatch(r"20\d\d-\d\d-\d\d").all()
    assert appended.FinishedSqft.astype(float).notna().mean() > 0.99


def test_a_printed_report_and_a_mixed_record_file_read_with_the_previews_corrections(
    appraiser, picture
):
    page = appraiser.page
    appraiser.create_project("Messy")
    appraiser.upload("parcels", real_data_path("messy/lyme_old_to_new_fixed_width.txt"))
    appraiser.expect_text("lined up with spaces")
    appraiser.press("Read the file another way")
    picture("layout")
    page.get_by_label("Layout").fill(LYME_LAYOUT)
    page.get_by_label("Only rows with a number in").fill("Map")
    appraiser.press("Read it again")
    appraiser.expect_text("1,063 rows, 9 columns")
    report = pd.read_csv(appraiser.download("Download"), sep="\t", nrows=1)  # the original
    assert report.columns[0].startswith("OLD TO NEW REPORT")
    with page.expect_navigation():
        page.get_by_label("Upload a new version").set_input_files(
            real_data_path("messy/lyme_old_to_new_fixed_width.txt")
        )
    appraiser.expect_heading("(version 2)")
    appraiser.expect_text("1,063 rows, 9 columns")

    appraiser.upload("sales", real_data_path("messy/nsw_valuer_general_2001_semicolon.dat"))
    appraiser.expect_text('mixes kinds of record, whose lines start with "A", "B"')
    appraiser.press("Read the file another way")
    page.get_by_label("Only lines that start with").fill("B;")
    appraiser.press("Read it again")
    appraiser.expect_text("334 rows")
    appraiser.press("Read the file another way")
    for number, name in ((3, "Property id"), (14, "Sale date"), (16, "Price")):
        page.get_by_label(f"Name of Column {number}", exact=True).fill(name)
    page.get_by_label("Type of Column 14", exact=True).select_option("date")
    picture("types")
    appraiser.press("Read it again")
    appraiser.expect_text("2001-04-12")
    appraiser.press("Confirm the columns")
    assert appraiser.table("#waterfall")[0][3] == "1,653"
