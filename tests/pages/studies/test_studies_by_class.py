"""Ratio studies and reports by class, checked against figures computed here from the files."""

import datetime as dt
import html
import io
import json
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from appraisal.approaches.stated_values import prior_values
from appraisal.classes.definitions import ClassDefinition
from appraisal.dictionary.class_words import PropertyKind
from appraisal.ratios.verdicts import FAILS, MEETS, TOO_FEW
from appraisal.sales.screen_rules import ConditionScreen
from appraisal.trends.adjustment import TimeAdjustment
from models_app.batch.services.ratio_checks import check_models, check_other_classes
from models_app.classes.services import choose_approach, save_classes
from models_app.cli.main import main
from models_app.datasets.services.decisions import add_decision
from models_app.jobs.models.job import Job
from models_app.jobs.services import submit_job
from models_app.models import Roll, Run
from models_app.rolls.services.class_plans import plan_from_classes
from models_app.rolls.services.plans import new_roll
from models_app.studies.services.summary import class_result
from models_app.studies.services.value_sources import held_out_source
from tests.support.tables import houses

DATE = dt.date(2024, 12, 15)
RATES = {"House": 1.0, "Town": 1.0, "Condo": -0.5, "Land": 2.0, "Exempt": 0.0}  # percent a month
CLASSES = [
    ClassDefinition(name="Houses", where='use = "House"'),
    ClassDefinition(name="Townhouses", where='use = "Town"', pooled_with="Houses"),
    ClassDefinition(name="<b>Condos", where='use = "Condo"'),
    ClassDefinition(name="Land", where='use = "Land"', kind=PropertyKind.VACANT_LAND),
    ClassDefinition(name="Data"),  # the exempt parcels, named as a section of the report is
]


def make_town():
    """Return parcels whose `worth` is as of December 2024. Each use has its own trend."""
    town, random = houses(900), np.random.default_rng(1)
    town["use"] = np.resize([*["House"] * 4, "Town", "Condo", "Condo", "Land", "Exempt"], 900)
    town["worth"] = (town.area * town.use.map({"Condo": 200}).fillna(100)).round()
    months = 2024 * 12 + 12 - (town.sold.dt.year * 12 + town.sold.dt.month)
    town["factor"] = (1 + town.use.map(RATES) / 100) ** months
    town["price"] = (town.worth / town.factor * np.exp(random.normal(0, 0.08, 900))).round()
    return town.assign(old=(0.7 * town.worth).round())


TOWN = make_town()
SOLD = TOWN[:600].query("use != 'Exempt'")


def median_and_cod(values, prices):
    ratios = np.asarray(values / prices)
    median = np.median(ratios)
    return median, 100 * np.mean(np.abs(ratios - median)) / median


def sales_of(roll, use):
    values = roll.final_values("parcel", "value").to_pandas()
    return SOLD[SOLD.use == use].merge(values, left_on="pid", right_on="parcel")


def summary(office, path="ratios/", **query):
    """Return each class's sales, level, COD, PRD, PRB, COD range, verdict and kind of test."""
    rows = office.get(path, **query).context["class_table"].rows
    return {row[0].value: [cell.value for cell in row[1:]] for row in rows}


def upload(office):
    office.project.valuation_date = DATE
    office.project.save()
    office.add_dataset(SOLD[["pid", "sold", "price", "use", "area", "lot", "nbhd"]])
    parcels = TOWN[["pid", "use", "area", "lot", "nbhd", "old"]]
    return office.add_dataset(parcels, "parcels", prior_value="old")


def make_run(office, property_class, *terms):
    office.post(property_class.url("build"), office.builder_data(*terms, valuation_date=DATE))
    office.run_jobs()
    return Run.objects.latest("id")


def value_classes(office, parcels):
    roll = new_roll(office.project, parcels, plan_from_classes(office.project, parcels))
    roll.job = submit_job(office.project, Job.Kind.VALUE)
    roll.save()
    office.run_jobs()
    return Roll.objects.get(pk=roll.pk)


def adjust(office, property_class, rate):
    time = TimeAdjustment(method="rate", rate=rate)
    add_decision(office.project, time, office.user, property_class=property_class)


@pytest.fixture
def classes(office):
    upload(office)
    saved = save_classes(office.project, CLASSES, office.user)
    house, _, condo, land, _ = saved
    for property_class, use in ((house, "House"), (condo, "Condo"), (land, "Land")):
        adjust(office, property_class, RATES[use])
    return saved


@pytest.fixture
def roll(office, classes):
    """The houses and the condominiums have models, and the other classes keep their values."""
    for property_class in (classes[0], classes[2]):
        choose_approach(property_class, make_run(office, property_class, "area"), office.user)
    return value_classes(office, office.project.datasets.get(kind="parcels"))


def test_each_class_of_a_roll_is_studied_on_its_own_sales_and_trend(office, roll):
    rows = summary(office, roll=roll.pk)
    uses = {"Houses": "House", "Townhouses": "Town", "<b>Condos": "Condo", "Land": "Land"}
    for name, use in uses.items():
        sales = sales_of(roll, use)
        expected = median_and_cod(sales.value, sales.price * sales.factor)
        assert rows[name][:3] == pytest.approx([len(sales), *expected], rel=1e-6)


def test_each_class_has_its_own_ranges_and_verdict(office, roll):
    rows = summary(office, roll=roll.pk)
    assert rows["Houses"][5:] == ["5 to 15", MEETS, "In sample"]
    assert rows["Land"][5:] == ["10 to 20", FAILS, "As they stand"]
    assert (rows["Data"][0], rows["Data"][6]) == (0, TOO_FEW)


def test_a_class_without_a_model_follows_its_own_screening(office, classes, roll):
    add_decision(office.project, ConditionScreen(keep="area > 2000"), None, False, classes[3])
    rows = summary(office, roll=roll.pk)
    assert rows["Land"][0] == len(SOLD.query("use == 'Land' and area > 2000"))
    assert rows["Houses"][0] == len(SOLD.query("use == 'House'"))


def test_a_trended_class_with_no_time_adjustment_takes_the_trend_of_its_ratios(office):
    parcels = upload(office)
    land = save_classes(office.project, [CLASSES[3], CLASSES[4]], office.user)[0]
    choose_approach(land, prior_values(parcels.dictionary, 1 / 0.7), office.user)
    roll = value_classes(office, parcels)
    sales = sales_of(roll, "Land")
    assert median_and_cod(sales.value, sales.price)[0] > 1.2
    assert summary(office, roll=roll.pk)["Land"][1] == pytest.approx(1, abs=0.04)


def test_uploaded_values_are_studied_by_class_with_the_pools_trend(office, classes):
    rows = summary(office)
    for name, use in {"Townhouses": "Town", "<b>Condos": "Condo"}.items():
        sales = SOLD[SOLD.use == use]
        expected = median_and_cod(sales.old, sales.price * sales.factor)
        assert rows[name][:3] == pytest.approx([len(sales), *expected], rel=1e-6)


def test_a_pooled_class_has_its_own_held_out_figures(classes, roll):
    held_out = (
        classes[0]
        .run.sales()
        .merge(SOLD.query("use == 'Town'")[["pid"]], left_on="parcel", right_on="pid")
    )
    result = class_result(classes[1], held_out_source(classes[0].run))
    assert (result.level, result.cod) == pytest.approx(
        median_and_cod(held_out.held_out, held_out.sold_for)
    )


def test_a_classs_tax_base_has_only_its_own_parcels(office, classes, roll):
    page = office.get(classes[2].url("ratio_change"), roll=roll.pk)
    tables = [block.table for block in page.context["blocks"] if block.kind == "table"]
    table = next(table for table in tables if table.title.startswith("Tax base by Neigh"))
    assert sum(row[2].value for row in table.rows) == TOWN[TOWN.use == "Condo"].old.sum()


def test_every_tab_opens_for_every_class_and_stays_in_it(office, classes, roll):
    for property_class in (classes[1], classes[3]):
        page = office.get(property_class.url("ratios"), roll=roll.pk)
        tabs = re.search(r'aria-label="Ratio study">(.*?)</nav>', page.text)[1]
        for address in re.findall(r'href="(.*?)"', tabs):
            tab = office.client.get(html.unescape(address))
            assert tab.context.get("error") is None, address
            assert tab.context["study_class"].name == property_class.name
            assert "<b>" not in tab.text


def test_a_class_with_no_sales_says_so(office, classes, roll):
    assert office.get(classes[4].url("ratios"), roll=roll.pk).context["has_no_sales"]


def test_ranges_are_set_for_one_class(office, classes, roll):
    ranges = {"property_class": "rural", "edition": "2013", "level": 100, "confidence": 90}
    office.post(classes[2].url("ratio_standard"), ranges | {"fewest": 5})
    rows = summary(office, roll=roll.pk)
    assert (rows["<b>Condos"][5], rows["Houses"][5]) == ("5 to 20", "5 to 15")


def test_a_renamed_class_keeps_its_study_in_an_earlier_roll(office, roll):
    before = summary(office, roll=roll.pk)
    renamed = [*CLASSES[:3], replace(CLASSES[3], name="Lots"), CLASSES[4]]
    save_classes(office.project, renamed, office.user, {"Lots": "Land"})
    assert summary(office, roll=roll.pk)["Land"] == before["Land"]


def test_the_sign_off_page_loads_the_same_summary(office, roll):
    page = office.get(f"values/{roll.pk}/sign-off/")
    address = re.search(r'hx-get="([^"]*/ratios/)"', page.text)[1]
    assert summary(office, address) == summary(office, roll=roll.pk)


def test_a_revaluation_fails_the_class_that_fails_and_not_one_with_no_sales(roll):
    checks = check_models(roll, roll.runs) + check_other_classes(roll, None)
    passed = {check["class"]: check["passed"] for check in checks}
    assert passed == {c.name: c.name != "Land" for c in CLASSES}
    assert checks[1]["sales"] == len(SOLD.query("use == 'Town'"))


def test_the_command_stops_for_a_class_whose_kept_values_fail(roll, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("models_app.cli.office.open_office", lambda _: None)
    monkeypatch.setattr("models_app.cli.office.migrate", lambda: None)
    sales = tmp_path / "sales.csv"
    SOLD[:400][["pid", "sold", "price", "use", "area", "lot", "nbhd"]].to_csv(sales, index=False)
    options = ["--sales", str(sales), "--stop-on-ratio-failure", "--json"]
    assert main(["revalue", "Made-up town", *options]) == 3
    failed = [s for s in json.loads(capsys.readouterr().out)["studies"] if not s["passed"]]
    land_sales = len(SOLD[:400].query("use == 'Land'"))
    assert [(s["class"], s["sales"]) for s in failed] == [("Land", land_sales)]


@pytest.mark.parametrize("kind", ["ratio-study", "mass-appraisal"])
def test_a_report_has_a_summary_and_then_each_class(office, roll, kind):
    report = office.get(f"ratios/reports/{kind}.html", roll=roll.pk).getvalue().decode()
    titles = [html.unescape(title) for title in re.findall(r"<h2>\d+\. (.*?)</h2>", report)]
    assert titles[0] == "Summary"
    assert [t for t in titles if t.startswith("Class")] == [f"Class: {c.name}" for c in CLASSES]
    for text in ("Prior values kept", "The class has no model.", "pooled with those of Houses"):
        assert text in report
    assert "<b>" not in report


def test_a_reports_totals_by_class_and_district_add_up_the_values(office, roll):
    content = office.get("ratios/reports/mass-appraisal.xlsx", roll=roll.pk).getvalue()
    workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    values = roll.final_values("value")["value"].to_pandas()
    by_class = [row[4] for row in list(workbook["Totals by class"].values)[1:]]
    assert by_class == [*(values[TOWN.use == use].sum() for use in RATES), values.sum()]
    by_district = {row[0]: row[4] for row in list(workbook["Totals by district"].values)[1:-1]}
    assert by_district == values.groupby(TOWN.nbhd).sum().to_dict()


def test_a_roll_with_no_model_has_a_mass_appraisal_report(office):
    roll = value_classes(office, upload(office))
    report = office.get("ratios/reports/mass-appraisal.html", roll=roll.pk).getvalue().decode()
    assert "Prior values kept" in report
    assert "December 15, 2024" in report


def market_run(office, use):
    run = office.submit_run("area", "category(nbhd)", keep=f'use = "{use}"')
    Run.objects.filter(pk=run.pk).update(
        specification_data=run.specification_data | {"form": "market"}
    )
    office.run_jobs()
    return Run.objects.get(pk=run.pk)


@pytest.mark.parametrize("sales", ["", "sample"])
def test_typed_classes_are_each_adjusted_by_their_models_own_index(office, sales):
    parcels = upload(office)
    house, condo = market_run(office, "House"), market_run(office, "Condo")
    fields = {
        "run1": condo.pk,
        "where1": 'use = "Condo"',
        "run2": house.pk,
        "where2": 'use = "House"',
    }
    roll = office.make_roll(house, parcels, **fields)
    rows = list(summary(office, roll=roll.pk, sales=sales).values())
    for row, use in zip(rows, ("Condo", "House"), strict=False):
        own = sales_of(roll, use)
        assert abs(median_and_cod(own.value, own.price)[0] - 1) > 0.04
        assert row[:2] == pytest.approx([len(own), 1], abs=0.015)
        assert row[-1] == "In sample"


def test_a_regressions_time_terms_adjust_the_prices_of_its_roll(office):
    parcels = upload(office)
    run = office.make_run("ln(area)", "months_ago()", form="multiplicative", keep='use = "Land"')
    roll = office.make_roll(run, parcels)
    page = office.get("ratios/", roll=roll.pk, part=len(roll.plan.classes) - 1)
    table = next(block.table for block in page.context["blocks"] if block.kind == "table")
    figures = {row[0].value: row[1].value for row in table.rows}
    expected = run.results.ratios.median, run.results.ratios.cod
    assert (figures["Median ratio"], figures["COD"]) == pytest.approx(expected, rel=1e-3)


def test_the_current_sample_is_adjusted_to_the_rolls_date_and_not_the_projects(office):
    parcels = upload(office)
    adjust(office, None, 1)
    add_decision(office.project, ConditionScreen(keep='use = "House"'), None)
    roll = office.make_roll(office.make_run("area", valuation_date=DATE), parcels)
    office.project.valuation_date = DATE.replace(year=2025)
    office.project.save()
    part = len(roll.plan.classes) - 1
    listing = office.get("ratios/sales.csv", roll=roll.pk, sales="sample", part=part).getvalue()
    sales = sales_of(roll, "House")
    expected = median_and_cod(sales.value, sales.price * sales.factor)[0]
    assert pd.read_csv(io.BytesIO(listing)).Ratio.median() == pytest.approx(expected, rel=1e-3)


def test_a_trend_that_varies_by_property_adjusts_each_price_by_its_own_factor(office):
    parcels = upload(office)
    terms = "area", 'area * months_ago() * (nbhd = "East")', "area * months_ago()"
    run = office.make_run(*terms, keep='use = "Land"')
    roll = office.make_roll(run, parcels)
    listing = office.get("ratios/sales.csv", roll=roll.pk, part=len(roll.plan.classes) - 1)
    ratios = pd.read_csv(io.BytesIO(listing.getvalue())).Ratio.dropna()
    fitted = run.sales()
    assert sorted(ratios) == pytest.approx(sorted(fitted.estimate / fitted.sold_for), rel=1e-4)
