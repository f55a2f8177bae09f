"""What the Ratios pages and a run's page say about doubtful sales and screened outliers."""

import io

import openpyxl
import pandas as pd
import pytest

from appraisal.ratios.statistics import coefficient_of_dispersion
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.screen_rules import MultiParcelScreen
from appraisal.tables.frames import as_table
from appraisal.trends.adjustment import TimeAdjustment
from appraisal.valuation.estimator import ParcelEstimator
from models_app.datasets.services.decisions import add_decision
from models_app.models import Run, User
from tests.support.ratios import plant_multi_parcel_deeds, simulate_town
from tests.support.tables import houses

TOWN = simulate_town(200)
SALES = houses().assign(old=lambda sales: (0.9 * sales.price + 20 * sales.area).round())
SALES.loc[::20, "price"] /= 4


def decide(office, *steps):
    for step in steps:
        add_decision(office.project, step, User.objects.first())


def cod_row(office, tab="", **query):
    blocks = office.get(f"ratios/{tab}", **query).context["blocks"]
    table = next(block.table for block in blocks if block.kind == "table")
    row = next(row for row in table.rows if row[0].value == "COD")
    return {heading: cell.value for heading, cell in zip(table.headings, row, strict=True)}


def cod(values, prices):
    return coefficient_of_dispersion(pd.Series(values).to_numpy(), prices.to_numpy())


@pytest.mark.parametrize("tab", ["", "groups/", "sales/"])
def test_multi_parcel_deeds_stay_in_use_under_a_notice_that_links_to_screening(office, tab):
    office.add_dataset(plant_multi_parcel_deeds(TOWN, 20), prior_value="assessed")
    page = office.get(f"ratios/{tab}")
    assert page.context["outline"].sale_count == 200
    assert "000000, 000001, 000002 and 17 more" in page.text
    assert f"the COD {cod(TOWN.assessed[20:], TOWN.price[20:]):.2f}" in page.text
    assert "screening/#suggestions" in page.text


def test_the_notice_goes_once_the_rule_is_applied(office):
    office.add_dataset(plant_multi_parcel_deeds(TOWN, 20), prior_value="assessed")
    assert 'id="doubtful"' in office.get("ratios/").text
    decide(office, MultiParcelScreen(deed=("deed",)))
    assert 'id="doubtful"' not in office.get("ratios/").text


def test_a_report_names_the_doubtful_sales(office):
    office.add_dataset(plant_multi_parcel_deeds(TOWN, 20), prior_value="assessed")
    report = office.get("ratios/reports/ratio-study.html").getvalue().decode()
    assert "Without the 20 doubtful sales" in report


@pytest.fixture
def screened(office):
    """Time-adjusted sales, of which a rule on the prior values' ratios removes six."""
    office.add_dataset(SALES, prior_value="old")
    rule = OutlierScreen(measure="ratio", column="old")
    decide(office, rule, TimeAdjustment(method="rate", rate=1))


def test_prior_values_are_not_flattered_by_a_rule_on_their_own_ratios(office, screened):
    row = cod_row(office, time="none")
    assert row["Estimate"] < row["Untrimmed"] == pytest.approx(cod(SALES.old, SALES.price))


def test_the_workbook_has_the_untrimmed_figures(office, screened):
    content = office.get("ratios/reports/ratio-study.xlsx", time="none").getvalue()
    headings, *rows = openpyxl.load_workbook(io.BytesIO(content))["Statistics"].values
    row = next(row for row in rows if row[0] == "COD")
    assert row[headings.index("Untrimmed")] == pytest.approx(cod(SALES.old, SALES.price))


def values_at_sale_date(run, sales):
    estimator = ParcelEstimator(run.model, ("pid",), at_sale_date=True)
    return estimator.estimate(estimator.prepare(as_table(sales))[0]).total


@pytest.mark.parametrize("form", ["additive", "market"])
def test_a_model_values_the_outliers_that_it_never_saw(office, screened, form):
    run = office.submit_run("area", "lot")
    Run.objects.update(specification_data=run.specification_data | {"form": form})
    office.run_jobs()
    run = Run.objects.get()
    used, outliers = run.sales(), SALES[::20]
    values = [*used.held_out, *values_at_sale_date(run, outliers)]
    expected = cod(values, pd.concat([used.sold_for, outliers.price]))
    assert cod_row(office)["Untrimmed"] == pytest.approx(expected)
    assert f"runs/{run.pk}/untrimmed/" in office.get(f"runs/{run.pk}/").text
    assert f"Untrimmed: {expected:.2f}" in office.get(f"runs/{run.pk}/untrimmed/").text


def test_in_sample_and_roll_values_have_the_untrimmed_cod_of_all_the_sales(office, screened):
    run = office.make_run("area", "lot")
    expected = cod(values_at_sale_date(run, SALES), SALES.price)
    roll = office.make_roll(run, office.add_dataset(SALES.drop(columns="price"), "parcels"))
    assert cod_row(office, values=f"fit:{run.pk}")["Untrimmed"] == pytest.approx(expected)
    assert cod_row(office, roll=roll.pk)["Untrimmed"] == pytest.approx(expected, abs=0.01)


def test_prior_values_beside_held_out_ones_are_untrimmed_at_adjusted_prices(office, screened):
    expected = cod_row(office)["Untrimmed"]
    office.make_run("area", "lot")
    assert cod_row(office, "change/")["Before, untrimmed"] == pytest.approx(expected)


def test_a_run_with_no_outlier_rule_shows_no_untrimmed_cod(office):
    office.add_dataset(SALES)
    assert "untrimmed" not in office.get(f"runs/{office.make_run('area').pk}/").text


def test_a_run_with_no_dictionary_has_no_band_of_unknown_sizes(office):
    sales = TOWN.assign(living_area=TOWN.living_area.mask(TOWN.index < 5, 0))
    office.add_dataset(sales)
    run = office.make_run("year_built")
    Run.objects.update(specification_data=run.specification_data | {"columns": []})
    *_, paged = office.get("ratios/groups/", by="size").context["blocks"]
    assert [cell.value for cell in paged.table.rows[-1][:2]] == ["(unknown)", 5]


def test_outliers_that_a_model_cannot_value_are_counted(office):
    office.add_dataset(SALES.assign(lot=SALES.lot.mask(SALES.index == 0)), prior_value="old")
    decide(office, OutlierScreen(measure="ratio", column="old"))
    office.make_run("area", "lot")
    assert "6 sales (1 with no ratio)" in office.get("ratios/").context["outline"].disclosure
