from dataclasses import replace

import numpy as np
import pytest

from appraisal.approaches.forms import calibrate
from appraisal.classes import assign_classes, suggest_classes
from appraisal.dictionary import Meaning, suggest_dictionary
from appraisal.formula.evaluator import Evaluator
from appraisal.sample_county.generator import make_county
from appraisal.sample_county.houses import MONTHLY_TREND, make_houses
from appraisal.sample_county.lesson import lesson_steps, true_rates
from appraisal.tables.frames import as_table
from appraisal.trends.adjustment import TimeAdjustment
from appraisal.valuation.values import value


def test_the_county_is_the_same_each_time():
    assert make_county().sales.equals(make_county().sales)
    assert not make_county().sales.equals(make_county(seed=5).sales)


def test_the_lesson_shows_what_its_text_says():
    sales = make_county().sales.to_pandas()
    runs = [calibrate(sales, step.specification).results for step in lesson_steps()]
    b = [{c.name: c.b for c in run.coefficients} for run in runs]
    assert np.all(np.diff([run.summary.adj_r2 for run in runs]) > 0)
    assert b[1]["living_area"] < b[0]["living_area"]
    assert b[2]["age(year_built)"] < 0
    assert b[3]["(Constant)"] < 0
    assert b[4]["quality = 5"] > 2 * b[4]["quality = 4"]
    assert b[5]["quality = 5"] < b[4]["quality = 5"]
    assert runs[6].summary.predictors == runs[5].summary.predictors
    assert b[8].keys() == true_rates().keys()


@pytest.mark.parametrize("seed", [11, 12])
def test_the_true_rates_and_values_are_recovered_from_time_adjusted_prices(seed):
    county = make_houses(80_000, 60_000, seed)
    spec = replace(
        lesson_steps(None)[-1].specification,
        time=TimeAdjustment(method="rate", rate=100 * MONTHLY_TREND),
    )
    run = calibrate(county.sales.to_pandas(), spec)
    assert max(abs(c.b - true_rates()[c.name]) / c.se for c in run.results.coefficients) < 4
    values = value(run.model, county.parcels.to_pandas()).value.to_numpy(float, na_value=np.nan)
    assert 0 < np.isnan(values).sum() < 400
    assert np.nanmean(np.abs(values / county.true_values - 1)) < 0.003


@pytest.fixture(scope="module")
def county():
    return make_county()


def test_the_county_starts_with_the_same_houses_and_sales_as_the_houses_alone(county):
    houses = make_houses()
    for whole, alone in ((county.parcels, houses.parcels), (county.sales, houses.sales)):
        assert whole.select(alone.column_names)[: len(alone)].equals(alone)
        assert whole["property_class"].to_pylist().count("Single family") == len(alone)


def test_the_lesson_has_the_same_rates_with_and_without_the_other_classes(county):
    among_all = calibrate(county.sales.to_pandas(), lesson_steps()[0].specification)
    alone = calibrate(make_houses().sales.to_pandas(), lesson_steps(None)[0].specification)
    assert [c.b for c in among_all.results.coefficients] == [
        c.b for c in alone.results.coefficients
    ]


@pytest.mark.parametrize(("parcels", "sales"), [(1, 1), (1, 500), (19, 400), (67, 3), (2_001, 999)])
def test_a_county_has_the_rows_asked_for_and_each_parcel_its_own_id_and_address(parcels, sales):
    county = make_county(parcels, sales)
    assert (len(county.parcels), len(county.true_values)) == (parcels, parcels)
    assert len(county.sales) == sales
    assert len(county.parcels["parcel_id"].unique()) == parcels
    assert len(county.parcels["address"].unique()) == parcels


def test_a_sale_has_its_parcels_record(county):
    parcels = county.parcels.to_pandas().set_index("parcel_id")
    sales = county.sales.to_pandas().set_index("parcel_id")
    assert sales[parcels.columns].equals(parcels.loc[sales.index])


def test_prior_land_and_improvements_total_the_prior_value(county):
    parcels = county.parcels.to_pandas()
    assert (parcels.prior_land_value + parcels.prior_improvement_value == parcels.prior_value).all()
    assert parcels.prior_improvement_value.min() == 0


def test_exempt_parcels_never_sell_and_only_they_have_values_of_zero(county):
    exempt = {"Church", "School", "Government"}
    parcels = county.parcels.to_pandas()
    assert set(parcels.property_class[parcels.prior_value == 0]) == exempt
    assert exempt.isdisjoint(county.sales["property_class"].to_pylist())


def test_the_five_classes_are_suggested(county):
    parcels = as_table(county.parcels.to_pandas())
    dictionary = suggest_dictionary(parcels)
    classes = suggest_classes(parcels, dictionary)
    counts = np.bincount(assign_classes(Evaluator(parcels), dictionary, classes))
    assert dictionary.find(Meaning.PRIOR_LAND) == "prior_land_value"
    assert {classes[position].name: count for position, count in enumerate(counts)} == {
        "Houses": 12_000,
        "Condominiums": 1_500,
        "Vacant land": 750,
        "Commercial": 525,
        "Exempt": 225,
    }
