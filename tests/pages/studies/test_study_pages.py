"""The Ratios step: its tabs, its ranges and its reports."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from appraisal.ratios.definitions import RATIO_STATISTICS
from appraisal.ratios.trimming import TRIMMED
from appraisal.ratios.verdicts import FAILS, MEETS
from appraisal.sales.screen_rules import ConditionScreen
from models_app.datasets.services.decisions import add_decision
from models_app.models import Project, Roll, Run, User
from models_app.rolls.services.sign_off import sign_roll
from tests.support.ratios import simulate_town
from tests.support.tables import houses

TABS = ["", "groups/", "places/", "change/", "like/", "chasing/", "representation/", "sales/"]
FILES = ["sales.csv", "reports/ratio-study.html", "reports/ratio-study.xlsx"]
RANGES = {"property_class": "vacant", "edition": "2013", "level": 40, "confidence": 95, "fewest": 5}


def table_rows(response, title):
    """Return the cell values of the page's first table whose title starts that way."""
    blocks = [*response.context["blocks"], response.context.get("sales")]
    tables = [block for block in blocks if block and block.kind == "table"]
    paged = next(paged for paged in tables if paged.table.title.startswith(title))
    return [[cell.value for cell in cells] for _, cells in paged.rows]


def statistics(office, **query):
    """Return the summary's estimate, low, high, range and verdict for each statistic."""
    return {name: row for name, *row in table_rows(office.get("ratios/", **query), "Statistics")}


def sale_count(office, **query):
    return office.get("ratios/", **query).context["outline"].sale_count


def warning_count(response):
    blocks = response.context["blocks"]
    return sum(block.kind == "text" and block.tone == "caution" for block in blocks)


def follow_link(office, response, text):
    link = re.search(rf'href="([^"]*)" ?>{re.escape(html.escape(text))}</a>', response.text)
    return office.client.get(html.unescape(link[1]))


def appraisal_report(office, **query):
    return office.get("ratios/reports/mass-appraisal.html", **query).getvalue().decode()


def sales_csv(office, **query):
    content = office.get("ratios/sales.csv", **query).getvalue()
    return pd.read_csv(io.BytesIO(content), dtype={"Parcel": str})


def assert_every_page_opens(office, *extra_paths, **query):
    for path in (*TABS, "reports/", *FILES, *extra_paths):
        response = office.get(f"ratios/{path}", **query)
        assert response.status_code == 200
        if not response.streaming:
            assert response.context.get("error") is None, path
            assert "<b>" not in response.text.replace("\\u003Cb\\u003E", ""), path


@pytest.fixture
def town(office):
    """Upload 400 sales that have no characteristics, and 900 parcels in a file of their own."""
    town = simulate_town(900)
    town["nbhd"] = "<b>" + town.nbhd
    office.add_dataset(town[["pid", "sold", "price"]][:400], neighborhood="")
    roles = {"prior_value": "assessed", "latitude": "lat", "longitude": "lon"}
    office.add_dataset(town.drop(columns=["sold", "price"]), "parcels", **roles)
    return town


@pytest.fixture
def run(office):
    """A run on time-adjusted sales that have prior values."""
    office.add_dataset(houses().assign(old=lambda sales: sales.area * 100), prior_value="old")
    office.post("time/", {"method": "rate", "rate": 1, "adopt": ""})
    return office.make_run("area")


@pytest.fixture
def roll(office):
    """A roll of 400 parcels with prior values, by a model of some of the 150 sales."""
    parcels = houses(400).assign(old=lambda parcels: parcels.area * 100)
    office.add_dataset(parcels[:150])
    run = office.make_run("area", "grade", keep="grade > 1")
    return office.make_roll(run, office.add_dataset(parcels, "parcels", prior_value="old"))


def test_the_newest_runs_held_out_values_are_studied_by_default(office, run):
    newest = office.make_run("area", "grade").results.cross_validated.ratios
    assert statistics(office)["COD"][0] == pytest.approx(newest.cod)
    chosen = run.results.cross_validated.ratios
    assert statistics(office, run=run.pk)["PRB"][0] == pytest.approx(chosen.prb)


def test_a_runs_in_sample_values_are_studied_with_a_caveat(office, run):
    fitted = f"fit:{run.pk}"
    assert statistics(office, values=fitted)["PRD"][0] == pytest.approx(run.results.ratios.prd)
    assert "fairer test" in office.get("ratios/", values=fitted).context["outline"].disclosure
    assert "fairer test" not in office.get("ratios/").context["outline"].disclosure


def test_a_run_is_compared_with_the_prior_values_by_default(office, run):
    sales = run.sales().merge(houses(), left_on="parcel", right_on="pid")
    _, _, median_before, *_ = table_rows(office.get("ratios/change/"), "Before and after")[0]
    assert median_before == pytest.approx((sales.area * 100 / sales.price_x).median())


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("", []),  # its table has the meanings in a column
        ("groups/", ["Median ratio", "Weighted mean", "COD"]),
        ("change/", [*(s.name for s in RATIO_STATISTICS.values()), "Median ratio", "COD"]),
    ],
)
def test_each_table_explains_the_statistics_that_it_shows(office, run, path, expected):
    page = office.get(f"ratios/{path}", by="decile")
    assert re.findall(r"<dt>(.*?)</dt>", page.text) == expected


def test_a_bookmark_may_spell_neighborhood_the_british_way(office, run):
    american = office.get("ratios/sales/", by="neighborhood", group=0)
    british = office.get("ratios/sales/", by="neighbourhood", group=0)
    assert table_rows(british, "Group statistics") == table_rows(american, "Group statistics")
    assert office.get("ratios/reports/ratio-study.html", by="neighbourhood").streaming


def test_every_page_opens_for_a_run(office, run):
    assert_every_page_opens(office, "reports/mass-appraisal.html", "reports/mass-appraisal.xlsx")


def test_a_market_model_has_only_held_out_values_and_no_regression_tables(office):
    run = office.submit_run("area", "lot", "category(nbhd)")
    Run.objects.update(specification_data=run.specification_data | {"form": "market"})
    office.run_jobs()
    run = Run.objects.get()
    assert statistics(office)["COD"][0] == pytest.approx(run.results.cross_validated.ratios.cod)
    assert f"fit:{run.pk}" not in office.get("ratios/").text
    report = appraisal_report(office)
    assert all(title in report for title in ("Value drivers", "90% value ranges", "Model equation"))
    assert not any(title in report for title in ("ANOVA", "In sample", "Breusch"))


def test_uploaded_values_are_studied_with_no_model_and_no_join(office, town):
    median = (town.assessed / town.price)[:400].median()
    assert statistics(office)["Median ratio"][0] == pytest.approx(median)


def test_groups_sort_and_link_to_their_sales(office, town):
    sales = town[:400].assign(ratio=town.assessed / town.price)
    medians = sales.groupby("nbhd").ratio.median().sort_values(ascending=False)
    page = office.get("ratios/groups/", table="t1", sort=2, down=1)
    assert [(row[0], row[2]) for row in table_rows(page, "Statistics by")] == list(medians.items())
    listed = table_rows(follow_link(office, page, medians.index[0]), "Neighborhood: ")
    expected = sales[sales.nbhd == medians.index[0]].nlargest(100, "ratio")
    assert [row[1] for row in listed] == expected.pid.tolist()


def test_sales_sort_by_a_characteristic_as_a_number(office, town):
    rows = table_rows(office.get("ratios/sales/", table="sales", sort=4, down=1), "Sales in")
    assert [float(row[4]) for row in rows] == town.living_area[:400].nlargest(100).tolist()


def test_a_set_of_like_properties_links_to_its_sales(office, town):
    page = office.get("ratios/like/", alike=["nbhd", "living_area"])
    name, size, *_ = table_rows(page, "Sets of like properties")[0]
    assert len(table_rows(follow_link(office, page, name), name)) == size


def test_the_tax_base_of_uploaded_values_covers_the_unsold_parcels(office, town):
    earlier = f"parcels:{office.project.datasets.first().pk}:prior_value"
    rows = table_rows(office.get("ratios/change/", before=earlier), "Tax base by Neighborhood")
    assert [row[3] for row in rows] == town.groupby("nbhd").assessed.sum().tolist()


def test_every_page_opens_for_uploaded_values_with_every_option(office, town):
    earlier = f"parcels:{office.project.datasets.first().pk}:prior_value"
    options = {"time": "trend", "as_of": "2024-01-01", "trim": "1.5", "logs": "on"}
    assert_every_page_opens(office, before=earlier, **options)


def test_uploaded_values_have_no_mass_appraisal_report(office, town):
    assert office.get("ratios/reports/").context["appraisal_fields"] == []
    assert office.get("ratios/reports/mass-appraisal.html").context["error"]


def test_a_roll_is_studied_on_its_models_sales_or_the_current_sample(office, roll):
    results = roll.run.results
    assert sale_count(office, roll=roll.pk) == results.summary.n
    assert statistics(office, roll=roll.pk)["COD"][0] == pytest.approx(results.ratios.cod, abs=1e-3)
    assert sale_count(office, roll=roll.pk, sales="sample") == 150


def test_a_rolls_total_is_in_its_tax_base_and_its_report(office, roll):
    rows = table_rows(office.get("ratios/change/", roll=roll.pk), "Tax base by Neighborhood")
    assert sum(row[2] for row in rows) == houses(400).area.sum() * 100
    assert sum(row[3] for row in rows) == roll.totals.total_value
    assert f"${roll.totals.total_value:,}" in appraisal_report(office, roll=roll.pk)


def test_every_page_opens_for_a_roll_and_for_its_prior_values(office, roll):
    assert_every_page_opens(office, "reports/mass-appraisal.xlsx", roll=roll.pk)
    assert_every_page_opens(office, values=f"prior:{roll.pk}")


def test_fractional_values_are_tested_against_the_projects_level_and_ranges(office):
    town = simulate_town()
    office.add_dataset(town.assign(assessed=town.assessed * 0.4), prior_value="assessed")
    assert statistics(office)["Median ratio"][3:5] == ["0.9 to 1.1", FAILS]
    assert warning_count(office.get("ratios/")) == 1
    assert (
        warning_count(office.post("ratios/standard/", RANGES | {"cov_low": 0, "cov_high": 5})) == 0
    )
    rows = statistics(office)
    assert rows["Median ratio"][3:5] == ["0.36 to 0.44", MEETS]
    assert rows["COD"][3:5] == ["5 to 25", MEETS]
    assert rows["COV"][3:5] == ["0 to 5", FAILS]
    assert statistics(office, market="on")["Median ratio"][3] == "0.9 to 1.1"
    assert office.get("ratios/standard/").context["form"]["level"].value() == "40"


@pytest.mark.parametrize(
    ("data", "field"), [({"prd_low": 1}, "prd_low"), ({"level": 0.4}, "__all__")]
)
def test_invalid_ranges_are_not_saved(office, data, field):
    assert office.post("ratios/standard/", RANGES | data).context["form"].has_error(field)
    assert Project.objects.get().classes.get().standard_data is None


@pytest.fixture
def vacant_land(office):
    town = simulate_town().assign(property_class="Vacant land", living_area=0, year_built=0)
    office.add_dataset(town.assign(lot_area=town.lat * 99), prior_value="assessed")


def test_changing_the_class_from_the_summary_keeps_every_other_setting(office, vacant_land):
    custom = {"property_class": "residential", "level": 100, "fewest": 8}
    office.post("ratios/standard/", RANGES | custom | {"prd_low": 0.9, "prd_high": 1.1})
    standard, summary = Project.objects.get().classes.get().standard, office.get("ratios/", trim=3)
    form = re.search(
        r'<form class="actions property-class".*?action="(.*?)"(.*?)</form>', summary.text
    )
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form[2]))
    response = office.post(html.unescape(form[1]), hidden | {"property_class": "vacant"})
    assert Project.objects.get().classes.get().standard == replace(
        standard, property_class="vacant"
    )
    assert response.context["parameters"]["trim"] == "3"
    assert response.context["outline"].standard.range_for("cod") == (5, 25)
    assert warning_count(response) == warning_count(summary) - 1  # that the class seems wrong


def test_vacant_land_is_compared_by_lot_size_and_not_by_age(office, vacant_land):
    assert office.get("ratios/like/").context["alike"] == ("nbhd", "lot_area")


def test_the_tabs_reuse_what_a_report_computed(office, town, monkeypatch):
    office.get("ratios/reports/")
    report = office.get("ratios/reports/ratio-study.html").getvalue()
    office.get("ratios/sales/")
    monkeypatch.delattr("appraisal.ratios.context.pair_values")  # so no study can be opened
    for path in ("groups/", "like/", "chasing/", "representation/", "sales/", "sales.csv"):
        assert office.get(f"ratios/{path}", table="sales", sort=1).status_code == 200
    office.get("ratios/groups/", table="t1", sort=2, down=1)  # which must not sort the cached table
    assert office.get("ratios/reports/ratio-study.html").getvalue() == report


def test_two_parcels_files_of_one_name_are_each_matched_to_the_sales(office, town):
    earlier = office.project.datasets.first()
    later = town.drop(columns=["sold", "price"]).assign(assessed=town.assessed * 2)[::-1]
    office.add_dataset(later, "parcels", prior_value="assessed")
    page = office.get("ratios/change/", before=f"parcels:{earlier.pk}:assessed")
    _, _, before, _, after, *_ = table_rows(page, "Before and after")[0]
    median = (town.assessed / town.price)[:400].median()
    assert (before, after) == pytest.approx((median, 2 * median))


def test_excluded_sales_are_listed_with_their_reasons(office):
    town = simulate_town(200)
    town.loc[:2, "assessed"] = [0, np.nan, 1e8]
    town.loc[3, "price"] = 0
    office.add_dataset(town, prior_value="assessed")
    rows = table_rows(office.get("ratios/sales/", left_out="", trim=3, logs="on"), "Sales left out")
    assert [(row[1], row[-1]) for row in rows] == [
        ("000002", TRIMMED),
        ("000000", "Prior value is zero or less"),
        ("000001", "Prior value is blank"),
        ("000003", "Sale price is zero or less"),
    ]
    assert sale_count(office) == 197
    assert sales_csv(office).Parcel.tolist() == town.pid.tolist()


def test_a_new_screening_rule_changes_the_study(office):
    office.add_dataset(simulate_town(200), prior_value="assessed")
    assert sale_count(office) == 200
    add_decision(office.project, ConditionScreen(keep='nbhd = "East"'), None)
    assert sale_count(office) == 67


def test_a_report_has_the_statements_and_options_that_were_sent_with_its_button(office, town):
    data = {"purpose": "For the <b>state</b>", "make": "ratio-study.html", "by": "bands:lat"}
    response = office.post("ratios/reports/?trim=3", data)
    assert response["Content-Disposition"] == 'attachment; filename="made-up-town-ratio-study.html"'
    report = response.getvalue().decode()
    assert all(text in report for text in ("For the &lt;b&gt;state", "Untrimmed", "by Lat"))


def test_a_stale_page_does_not_erase_a_statement(office, town):
    office.post("ratios/reports/", {"purpose": "For the state"})
    stale = {"purpose": "", "initial-purpose": "", "conclusions": "Sound"}
    response = office.post("ratios/reports/", stale | {"make": "ratio-study.xlsx"})
    assert "Statistics" in openpyxl.load_workbook(io.BytesIO(response.getvalue()))
    texts = Project.objects.get().statements.texts
    assert texts == {"purpose": "For the state", "conclusions": "Sound"}


def test_a_statement_that_is_too_long_is_refused(office, town):
    form = office.post("ratios/reports/", {"purpose": "x" * 20_001}).context["form"]
    assert form.has_error("purpose", "max_length")


@pytest.fixture
def undated_sales(office):
    """Sales with no date, whose values are in a column that the name does not give away."""
    town = simulate_town(40).drop(columns=["prior_value", "sold"])
    office.add_dataset(town.rename(columns={"assessed": "av"}), date="")


def test_values_that_cannot_be_guessed_must_be_chosen(office, undated_sales):
    assert office.get("ratios/").context["study_form"].source is None
    assert_every_page_opens(office, values="sales:av")


def test_an_invalid_option_is_an_error_on_its_field(office, undated_sales):
    for query, field, code in (
        ({"values": "roll:99"}, "values", "invalid_choice"),
        ({"first": "soon"}, "first", "invalid"),
        ({"first": "2024-01-02", "last": "2024-01-01"}, "last", None),
        ({"trim": "0"}, "trim", "invalid_choice"),
    ):
        response = office.get("ratios/", **{"values": "sales:av"} | query)
        assert response.context["study_form"].has_error(field, code)
        assert 'role="alert"' in response.text


def test_a_study_that_cannot_be_made_says_why(office, undated_sales):
    for path, query, cause in (
        ("", {"time": "trend"}, "sale date"),
        ("sales/", {"by": "decile", "group": "77"}, "group"),
        ("sales/", {"by": "bands:nbhd", "group": "0"}, "nbhd"),
        ("reports/ratio-study.html", {"by": "levels:nhbd"}, "nhbd"),
    ):
        assert cause in office.get(f"ratios/{path}", values="sales:av", **query).context["error"]


def test_another_projects_values_cannot_be_reached(office):
    run = office.make_run("area")
    office.start_project("Another")
    office.add_dataset()
    form = office.get("ratios/", run=run.pk).context["study_form"]
    assert form.has_error("values", "invalid_choice")


def override(office, roll, row, amount):
    data = {"action": "value", "amount": amount, "reason": f"Seen <b>{row}"}
    office.post(f"{roll.get_absolute_url()}rows/{row}/", data)


def test_an_override_reaches_the_study_at_once(office, roll):
    assert statistics(office, roll=roll.pk)["COD"][0] < 15
    override(office, roll, 3, 9_000_000)
    highest = table_rows(office.get("ratios/sales/", roll=roll.pk), "Sales in the study")[0]
    assert (highest[1], highest[-2]) == ("000001", 9_000_000)
    assert statistics(office, roll=roll.pk)["COD"][0] > 15


def test_the_report_records_the_overrides(office, roll):
    override(office, roll, 3, 9_000_000)
    override(office, roll, 190, 123_456)
    report = appraisal_report(office, roll=roll.pk)
    for text in ("$123,456", "Seen &lt;b&gt;190", "2 (0.50%)", "in the ratio study: 1."):
        assert text in report


def test_the_report_records_the_sign_off(office, roll):
    assert "Not signed" in appraisal_report(office, roll=roll.pk)
    sign_roll(Roll.objects.get(), User.objects.get(), roll.revision, "Reviewed")
    assert "Signed by appraiser on " in appraisal_report(office, roll=roll.pk)


def test_a_roll_of_several_models_reports_each(office):
    office.add_dataset(houses(200))
    low = office.make_run("area", keep="grade < 3", valuation_date="2025-01-01")
    high = office.make_run("area", keep="grade = 3", valuation_date="2025-01-01")
    parcels = office.add_dataset(houses(200), "parcels")
    roll = office.make_roll(low, parcels, run1=high.pk, where1="grade = 3")
    report = appraisal_report(office, roll=roll.pk)
    assert all(f"Screening for {run.title}" in report for run in (low, high))


@pytest.mark.parametrize(("rule", "card_column"), [("together", ""), ("cards", "card")])
def test_a_price_is_compared_with_all_of_the_parcels_buildings(office, rule, card_column):
    office.add_dataset(houses())
    cards = pd.concat([houses().assign(card="1"), houses()[:1].assign(card="2", area=800)])
    parcels = office.add_dataset(cards, "parcels", id_2=card_column)
    roll = office.make_roll(
        office.make_run("area"), parcels, buildings=rule, land="share", share=20
    )
    final = roll.final_values("parcel", "value").to_pandas()
    sales = sales_csv(office, roll=roll.pk)
    assert sales.Value[0] == final.value[final.parcel.str.startswith("000000")].sum()
    assert sales.Value.sum() == roll.totals.total_value
