"""Whole revaluations of real counties in Chromium."""

import csv
import json
import subprocess
import tomllib

from playwright.sync_api import expect

from tests.support.browser import parse_amount
from tests.support.real_data import AMES_MODELS, real_data_path, real_spec_path
from tests.support.server import APPRAISAL_COMMAND


def build_the_nine_models(appraiser):
    page = appraiser.page
    appraiser.press("Build a model")
    page.get_by_label("Name").fill("Size")
    appraiser.add_term("Gr Liv Area")
    appraiser.run(1)
    appraiser.expect_charts(2)
    appraiser.expect_text("per sq ft of Living area")
    for number, (name, column) in enumerate(
        [("Land", "Lot Area"), ("Age", "Year Built"), ("Quality code", "Overall Qual")], 2
    ):
        appraiser.refine(name)
        appraiser.add_term(column)
        appraiser.run(number)

    appraiser.refine("Quality binaries")
    appraiser.pick(appraiser.term(3), "Use", "category")
    appraiser.pick(appraiser.term(3), "Base", "5")
    appraiser.run(5)

    appraiser.refine("Neighborhoods")
    expect(appraiser.add_term("Neighborhood")).to_contain_text("28 levels, base NAmes")
    appraiser.run(6)

    appraiser.refine("Size by quality")
    appraiser.term(3).get_by_role("button", name="Remove").click()
    appraiser.pick(appraiser.term(0), "Use", "rate")
    appraiser.pick(appraiser.term(0), "By", "Overall Qual")
    appraiser.run(7)

    appraiser.refine("Diminishing land")
    appraiser.pick(appraiser.term(1), "Use", "power")
    appraiser.term(1).get_by_label("Power").fill("0.75")
    appraiser.run(8)

    appraiser.refine("Garage, pool and baths")
    appraiser.add_term("Garage Cars")
    typed = appraiser.add_term("Add a typed expression").get_by_label("Expression")
    typed.fill("[Pool Aera] > 0")
    appraiser.expect_text('There is no column "Pool Aera". Did you mean "Pool Area"?')
    typed.fill("[Pool Area] > 0")
    appraiser.expect_text("true for 9 sales")
    appraiser.add_term("Full Bath")
    downloaded = tomllib.loads(appraiser.download("Download TOML").read_text())
    published = tomllib.loads(real_spec_path("ames-9").read_text())
    assert downloaded.pop("screens")[0]["valid"] == ["Normal"]
    assert published.pop("keep").endswith("'Normal'")
    assert downloaded.pop("columns")  # the dictionary of the sales file
    assert downloaded == published | {"format_version": 2}
    appraiser.run(9)


def test_ames_from_the_sales_file_to_the_cama_file(appraiser, tmp_path):
    page, ames = appraiser.page, real_data_path("ames/ames.csv")
    appraiser.create_project("Ames")
    appraiser.upload("sales", ames)
    appraiser.expect_text("2,930 rows, 84 columns")
    appraiser.expect_text("0526301100")
    suggested = {"Parcel id": "PID", "Sale price": "SalePrice", "Validity code": "Sale Condition"}
    for role, column in suggested.items():
        expect(page.get_by_label(role, exact=True)).to_have_value(column)
    expect(page.get_by_label("Normal (2,413)")).to_be_checked()
    appraiser.press("Confirm the columns")
    appraiser.press("Explore the sample")

    appraiser.expect_text("Price = $15,784 + $108.15 × Living area (sq ft)")
    appraiser.expect_text("R² 0.542")
    appraiser.expect_charts(1)
    appraiser.press("Neighborhood")
    appraiser.expect_heading("Price against Neighborhood")
    appraiser.expect_charts(1)

    build_the_nine_models(appraiser)
    assert parse_amount(appraiser.table("#coefficients")[0][2]) == AMES_MODELS[9][5]
    assert appraiser.table("#anova")[0][4] == "482.077"
    appraiser.press("Compare")
    appraiser.expect_charts(2)
    progression = appraiser.table("#progression")
    constants = appraiser.table("#side-by-side")[0][1:]
    for row, constant, expected in zip(progression, constants, AMES_MODELS.values(), strict=True):
        predictors, adj_r2, see, cov, f, intercept, cod = expected
        figures = [parse_amount(cell) for cell in (*row[2:5], *row[6:10])]
        assert figures == [2413, predictors, adj_r2, see, cov, f, cod]
        assert parse_amount(constant) == round(intercept)
    assert progression[7][1] == "added Lot size ^ 0.75\nremoved Lot size"

    appraiser.press("Ratios")
    appraiser.expect_charts(2)
    appraiser.press("Groups")
    appraiser.expect_heading("Statistics by Neighborhood")
    # Two of the 28 have too few sales for any to be valued from the others.
    assert len(appraiser.table(".figures")) == 26

    appraiser.import_file("parcels", ames)
    appraiser.press("Value the parcels")
    appraiser.press("Garage cars is blank")
    appraiser.expect_heading("1 parcel: status unvalued; Garage cars is blank")
    appraiser.press("Show all")
    appraiser.open_parcel("0526301100")
    appraiser.expect_heading("How the value adds up")
    total = parse_amount(page.locator("#line-items tfoot td").inner_text())
    assert sum(parse_amount(row[-1]) for row in appraiser.table("#line-items")) == total

    appraiser.press("Export")
    everything = appraiser.download("Download every parcel")
    cama = appraiser.download_rows("Download the CAMA file")
    with ames.open(newline="") as file:
        valued = [row["PID"] for row in csv.DictReader(file) if row["Garage Cars"]]
    assert [row["PID"] for row in cama] == valued
    assert cama[0] == {"PID": "0526301100", "value": str(int(total))}

    model, values = tmp_path / "model", tmp_path / "values.csv"
    subprocess.run(
        [APPRAISAL_COMMAND, "fit", ames, "--spec", real_spec_path("ames-9"), "--out", model],
        check=True,
    )
    subprocess.run([APPRAISAL_COMMAND, "value", model, ames, "--out", values], check=True)
    assert values.read_bytes() == everything.read_bytes()


def test_king_goes_through_from_an_uploaded_specification(appraiser):
    king, spec = real_data_path("king/kc_house_data.csv"), real_spec_path("king-additive")
    appraiser.create_project("King")
    appraiser.import_file("sales", king)
    appraiser.press("Explore the sample")
    appraiser.expect_text("no outlier is hidden")
    appraiser.press("Build a model")
    appraiser.upload_specification(spec)
    expect(appraiser.term(0).get_by_label("By")).to_have_value("grade")
    appraiser.run(1)
    appraiser.expect_charts(2)
    fit = subprocess.check_output([APPRAISAL_COMMAND, "fit", king, "--spec", spec, "--json"])
    summary = appraiser.table("#summary")[0]
    assert (summary[0], parse_amount(summary[4])) == ("21,613", round(json.loads(fit)["adj_r2"], 6))

    appraiser.import_file("parcels", king)
    appraiser.press("Value the parcels")
    appraiser.press("Export these values")
    rows = appraiser.download_rows("Download every parcel")
    assert len(rows) == 21_613
    assert sum(row["id"].startswith("0") for row in rows) == 2_059
    valued = [row for row in rows if row["value"]]
    assert len(valued) == len({row["id"] for row in rows})  # some sold twice
    assert all(int(row["low"]) < int(row["value"]) < int(row["high"]) for row in valued)


def test_bad_input_is_explained_and_what_was_typed_is_kept(appraiser, tmp_path):
    page = appraiser.page
    appraiser.create_project("Trouble")
    sales = tmp_path / "sales.csv"
    for content, message in [(b"", "The file is empty"), (b"Dear assessor\n", "is not a table")]:
        sales.write_bytes(content)
        appraiser.upload("sales", sales)
        appraiser.expect_text(message)

    rows = [
        f"0{n},0{n}/02/2024,{100_000 + n**3 * 900},{900 + n * 90},<img src=x>{n % 2}"
        for n in range(1, 9)
    ]
    sales.write_text("\n".join(["parcel,sale date,price,area,<b>style</b>", *rows]))
    appraiser.upload("sales", sales)
    appraiser.press("Day first: 01/02/2024 is February 1, 2024")
    appraiser.press("Confirm the columns")
    appraiser.press("Explore the sample")
    appraiser.press("<b>style</b>")
    expect(page.locator(".xtick").first).to_have_text("<img src=x>0")
    appraiser.press("Build a model")
    page.get_by_label("Name").fill("Kept name")
    typed = appraiser.add_term("Add a typed expression").get_by_label("Expression")
    for expression, message in [
        ("area * (2", "is not closed"),
        ("category(area)", "Too few sales"),
    ]:
        typed.fill(expression)
        appraiser.press("Run")
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(typed).to_have_value(expression)
        expect(page.get_by_label("Name")).to_have_value("Kept name")
    typed.fill("area")
    appraiser.run(1)
    appraiser.expect_text("February 8, 2024")
