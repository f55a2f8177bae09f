"""The tutorial's steps on Charlottesville: from its raw files to a signed roll and an export."""

import json
import os
import subprocess

import pandas as pd
from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import real_data_path
from tests.support.server import APPRAISAL_COMMAND, user_environment

HOME = "520055000"
BURNED = "520054000"
SPLIT = "520050000"
AREA = "SquareFootageFinishedLiving"


def raw_file(name):
    return real_data_path(f"charlottesville/{name}.csv")


def join(appraiser, main, other):
    appraiser.press("Data")
    appraiser.press("Join two files")
    for label, name in (("To each row of", main), ("add the columns of", other)):
        appraiser.page.wait_for_load_state("networkidle")
        appraiser.pick(appraiser.page.locator("#plan"), label, name)
    appraiser.press("Join")
    appraiser.expect_text("Confirm the columns")  # the page before it also names both files
    appraiser.expect_text("Joined to")


def prepare_the_files(appraiser, folder):
    """The city keeps buildings, assessments, places and transfers in four files."""
    places = pd.read_csv(raw_file("parcels_joined"), dtype=str)
    places[["ParcelNumber", "MapPage", "Longitude", "Latitude"]].to_csv(
        folder / "places.csv", index=False
    )
    appraiser.create_project("Charlottesville")
    for kind, path in [
        ("parcels", raw_file("residential_details")),
        ("parcels", raw_file("assessments")),
        ("parcels", folder / "places.csv"),
        ("sales", raw_file("sales")),
    ]:
        appraiser.upload(kind, path)
        appraiser.expect_text("Confirm the columns")
    join(appraiser, "residential_details.csv", "assessments.csv")
    join(appraiser, "residential details + assessments", "places.csv")
    appraiser.fill({"Neighborhood": "MapPage"})
    appraiser.press("Confirm the columns")
    appraiser.page.wait_for_url("**/values/")
    join(appraiser, "sales.csv", "residential details + assessments + places")
    appraiser.press("Confirm the columns")
    appraiser.page.get_by_role("button", name="Apply all").click()
    appraiser.page.get_by_role("button", name="Apply all").wait_for(state="detached")
    appraiser.press("Time")
    appraiser.press("Adjust prices this way")
    appraiser.expect_text("Prices are adjusted")


def build_a_model(appraiser):
    appraiser.press("Models")
    appraiser.press("Build Model 1")
    appraiser.page.get_by_label("Form").select_option("multiplicative")
    appraiser.add_term(AREA, use="ln")
    for column in ("YearBuilt", "Grade", "MapPage", "FullBathrooms"):
        appraiser.add_term(column)
    appraiser.run(1)


def value_and_review(appraiser, picture, folder):
    page = appraiser.page
    appraiser.press("Value parcels")
    appraiser.fill(
        {
            "If a characteristic is blank": "Use a typical sale's, and review it",
            "If a level had no sales": "Keep its prior value, and review it",
            "If a parcel has several buildings": "Add them up, with the land once",
            "Land value from": "A stated share",
            "Land's share (%)": "25",
            "Round to ($)": "100",
            "Minimum value ($)": "20000",
        }
    )
    picture("plan")
    appraiser.press("Value the parcels")
    appraiser.expect_text("Total value")
    counts = page.locator(".tiles a").all_inner_texts()
    parcels = sum(map(parse_amount, counts))
    assert 8_191 <= parcels < 8_200  # of 8,386 rows
    appraiser.expect_heading(f"{parcels:,.0f} parcels")
    picture("queue")

    appraiser.open_parcel(BURNED)
    appraiser.fill(
        {"Set the value to ($)": "410,000", "Reason": "Gutted by fire"}, page.locator("#override")
    )
    appraiser.press("Override the value")
    expect(page.locator("#value")).to_have_text("$410,000")

    appraiser.press("Back to Roll 1")
    appraiser.press("Neighborhoods")
    appraiser.expect_charts(1, ".hm")
    assert sum(parse_amount(row[1]) for row in appraiser.table("#areas")) == parcels
    picture("areas")
    appraiser.press("52")
    page.get_by_text("Act on these parcels").click()
    appraiser.fill({"Factor": "0.97", "Reason": "Road work"})
    picture("selection")
    page.get_by_role("button", name="Apply the factor").click()
    appraiser.expect_text("Factor of 0.97 on")

    (folder / "permits.csv").write_text(
        f"ParcelNumber,action,{AREA},YearBuilt,Grade,MapPage,FullBathrooms\n"
        f"{SPLIT},retire,,,,,\n520050001,add,1600,2021,B,52,2\n520050002,add,1500,2021,B,52,2\n"
    )
    appraiser.press("Changes")
    page.get_by_label("File of changes").set_input_files(folder / "permits.csv")
    appraiser.fill({"Reason": "A made-up split"})
    appraiser.press("Apply the changes")
    appraiser.expect_text("2 added, 1 retired")
    picture("amendment")
    appraiser.press("Changes")
    picture("changes")


def defend(appraiser, picture):
    page = appraiser.page
    appraiser.press("Review")
    appraiser.open_parcel(HOME)
    page.get_by_label("Living area (sq ft)").fill("2900")
    expect(page.locator("#trial")).to_contain_text("less")
    promised = page.locator("#trial strong").inner_text()
    picture("what-if")
    appraiser.fill({"Reason": "Measured again"}, page.locator("#record"))
    appraiser.press("Save to the roll")
    expect(page.locator("#value")).to_have_text(promised)
    assert sum(parse_amount(row[-1]) for row in appraiser.table("#line-items")) == parse_amount(
        promised
    )
    page.get_by_label("Remove sale 2").click()
    appraiser.expect_text("these 4 sales")
    page.locator("#alternates").get_by_role("button").last.click()
    appraiser.expect_text("these 5 sales")
    chosen = page.locator(".comparables thead").text_content()
    picture("parcel")
    appraiser.press("Appeal packet")
    appraiser.expect_heading(f"How parcel {HOME} was valued")
    assert page.locator(".comparables thead").text_content() == chosen
    assert sum(parse_amount(row[-1]) for row in appraiser.table(".steps-to-value")) == parse_amount(
        promised
    )
    picture("packet")
    if folder := os.environ.get("APPRAISAL_TEST_PICTURES"):
        page.pdf(path=f"{folder}/packet.pdf")
    appraiser.press("Back to Roll 1")
    return parse_amount(promised)


def sign_and_export(appraiser, picture):
    page = appraiser.page
    appraiser.press("Sign-off")
    appraiser.become_reviewer()
    page.get_by_label("I know that").check()
    picture("sign-off")
    appraiser.press("Sign the roll")
    appraiser.expect_heading("Signed by admin")
    total = parse_amount(page.locator(".tiles dd").first.inner_text())
    parcels = sum(map(parse_amount, page.locator(".tiles a").all_inner_texts()))
    appraiser.press("Recompute and check")
    appraiser.expect_text(f"All {parcels:,.0f} parcels agree to the dollar")
    picture("verdict")

    appraiser.press("Export these values")
    appraiser.press("New layout")
    appraiser.fill({"Layout name": "City CAMA", "Format": "Fixed width"})
    page.get_by_label("Start with a line of names").uncheck()
    for index in range(4):
        page.get_by_label("Width", exact=True).nth(index).fill("9")
    expect(page.locator("#preview pre")).to_contain_text("010006000")
    picture("layout")
    appraiser.press("Save the layout")
    picture("export")
    appraiser.press("Write City CAMA")
    appraiser.expect_text(f"value ${total:,.0f}")
    picture("exported")
    file = appraiser.download("Download the file")

    appraiser.press("The model")
    appraiser.fill({"As": "SQL"})
    picture("model")
    appraiser.press("Export the model")
    appraiser.expect_text("The same to the dollar")
    assert "Unexplained" not in page.locator("#reconciliation").inner_text()
    picture("reconciliation")
    return total, file


def test_charlottesville_from_raw_files_to_a_signed_roll_and_its_export(
    appraiser, picture, tmp_path
):
    prepare_the_files(appraiser, tmp_path)
    build_a_model(appraiser)
    value_and_review(appraiser, picture, tmp_path)
    defended = defend(appraiser, picture)
    total, file = sign_and_export(appraiser, picture)
    names = ["parcel", "value", "land", "building"]
    loaded = pd.read_fwf(file, widths=[9] * 4, names=names, dtype={"parcel": str}).set_index(
        "parcel"
    )
    assert (loaded.index.is_unique, loaded.value.sum()) == (True, total)
    assert loaded.value[[HOME, BURNED]].tolist() == [defended, 410_000]
    assert (loaded.land + loaded.building).equals(loaded.value)
    houses = set(pd.read_csv(raw_file("residential_details"), dtype=str).ParcelNumber)
    assert set(loaded.index) - houses == {"520050001", "520050002"}
    assert len(houses - set(loaded.index)) < 20

    # Again as of another date: unattended, while the server runs.
    command = [
        APPRAISAL_COMMAND,
        "revalue",
        "Charlottesville",
        "--data-dir",
        appraiser.server.data_dir,
        "--json",
    ]
    command += [
        "--sales",
        raw_file("sales"),
        "--valuation-date",
        "2021-01-01",
        "--layout",
        "City CAMA",
    ]
    result = subprocess.run(
        [*command, "--out", tmp_path / "next.txt"],
        capture_output=True,
        text=True,
        env=user_environment(),
    )
    assert (result.returncode, json.loads(result.stdout)["roll"]["number"]) == (0, 2), result.stderr
    assert f"{BURNED}   410000" in (tmp_path / "next.txt").read_text()
    appraiser.press("Batch and API")
    picture("batch")
    appraiser.press("Roll 2")
    appraiser.press("Compare rolls")
    appraiser.press("Compare")
    appraiser.expect_heading("From Roll 1 to Roll 2")
    amounts = [parse_amount(row[2]) for row in appraiser.table("#bridge")]
    assert (amounts[0], amounts[2]) == (total, 0)
    assert -0.15 < amounts[3] / total < -0.03  # eleven months earlier in a rising market
    picture("compare")
    appraiser.press("Values")
    picture("values")
