"""A column that comes from the sale price is named, in every form. Honest data draws no warning."""

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches.cross_validation import accuracy_warnings
from appraisal.approaches.forms import calibrate
from appraisal.diagnostics.finding import FindingKind, FindingSeverity
from appraisal.diagnostics.model_review import review
from appraisal.specification import Specification, read_specification
from appraisal.tables.readers.files import read_table
from tests.support.market import town
from tests.support.real_data import real_data_path, real_spec_path
from tests.support.tables import fit

FORMS = ("additive", "multiplicative", "hybrid", "market")
SALES = town(150).drop(columns="true").rename(columns={"lot": "lot_area"})
NOISE = np.random.default_rng(3).normal(size=150)
HONEST_VALUE = (town(150).true * np.exp(0.08 * NOISE)).round(-2)
LEAKS = {
    "a price per foot": (SALES.price / SALES.living_area).round(2),
    "a price per foot of a lot that is not a term": (SALES.price / SALES.lot_area).round(2),
    "a transfer tax": (SALES.price / 500).round() * 3.5,
    "a tax in tiers": np.interp(SALES.price, [0, 250_000, 2e6], [0, 1_000, 30_000]).round(),
    "a price band": pd.qcut(SALES.price, 5, labels=False) * 7 % 5,
    "a value set near the price": (0.93 * SALES.price * np.exp(0.04 * NOISE)).round(-2),
    "a value set on some sales": HONEST_VALUE.where(SALES.index % 3 > 0, 0.95 * SALES.price),
}


def leaking_columns(run):
    return [leak.column for leak in run.results.leaks]


@pytest.mark.parametrize("leak", LEAKS)
def test_each_kind_of_leak_is_found_under_a_name_that_says_nothing(leak):
    run = fit(SALES.assign(f17=LEAKS[leak]), "living_area", "grade", "f17")
    assert [(leak.column, leak.is_proven) for leak in run.results.leaks] == [("f17", True)]


@pytest.mark.parametrize("ids", [["pid"], []])
@pytest.mark.parametrize("form", FORMS)
def test_a_leak_is_the_first_note_and_a_serious_finding_whose_fix_removes_it(form, ids):
    sales = SALES.assign(f17=LEAKS["a price per foot"])
    run = fit(sales, "living_area", "f17", form=form, id=ids)
    finding = next(f for f in review(run, sales).findings if f.kind is FindingKind.PRICE_LEAK)
    assert run.results.notes[0].startswith("f17 comes from the sale price")
    assert finding.severity is FindingSeverity.SERIOUS and "f17" in finding.title
    assert finding.fix.applied_to(run.model.specification).terms == ("living_area",)


@pytest.mark.parametrize("meaning", ["lot size", "other floor area", "grade", "prior value"])
def test_a_leak_is_found_whatever_meaning_it_was_given(meaning):
    sales = SALES.assign(f17=LEAKS["a transfer tax"])
    run = fit(sales, "living_area", "f17", columns=[{"name": "f17", "meaning": meaning}])
    assert leaking_columns(run) == ["f17"]


@pytest.mark.parametrize("expression", ["sqrt(price) + grade", "f17 * grade"])
def test_a_leak_is_followed_through_a_computed_column(expression):
    edits = [{"edit": "compute", "column": "score", "expression": expression}]
    run = fit(SALES.assign(f17=LEAKS["a transfer tax"]), "living_area", "score", edits=edits)
    assert leaking_columns(run) == ["score"]


def test_groups_of_price_are_a_leak():
    sales = SALES.assign(tier=LEAKS["a price band"])
    assert leaking_columns(fit(sales, "living_area", group_by="tier")) == ["tier"]


def test_sales_on_evenly_spaced_dates_are_not_taken_for_a_time_series():
    sales = SALES.assign(sold=pd.date_range("2023-01-01", periods=150, freq="3D"))
    run = fit(sales.assign(f17=LEAKS["a transfer tax"]), "f17", id=[])
    assert leaking_columns(run) == ["f17"]


@pytest.mark.parametrize("form", FORMS)
def test_a_fit_that_is_too_good_names_what_carries_it_and_is_not_rated(form):
    random = np.random.default_rng(1)
    sales = town(300).assign(living_area=random.integers(1300, 1900, 300))
    sales["f17"] = random.normal(0, 0.1, 300).round(3)  # as a residual from the price would be
    sales["price"] = (150 * sales.living_area * np.exp(sales.f17)).round()
    run = fit(sales, "living_area", "grade", "f17", form=form)
    kinds = [finding.kind for finding in review(run, sales).findings]
    assert run.results.notes[0].startswith("The fit is too good to be true")
    assert leaking_columns(run) == ["f17"]
    assert kinds[0] is FindingKind.TOO_GOOD and FindingKind.COV_RATING not in kinds


def test_a_roll_repeats_a_leak():
    run = fit(SALES.assign(f17=LEAKS["a value set on some sales"]), "living_area", "f17")
    assert list(accuracy_warnings(run.results)) == [run.results.notes[0]]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("size", [25, 60, 400])
def test_an_honest_model_and_an_honest_prior_value_have_no_leak(size, seed):
    sales = town(size, seed)
    sales["f17"] = (sales.true * np.random.default_rng(seed + 50).lognormal(0, 0.08, size)).round()
    assert not fit(sales, "living_area", "grade", "age(built)", "f17").results.leaks


def test_lots_and_houses_that_share_no_price_are_no_leak():
    is_lot = SALES.index < 40
    sales = SALES.assign(kind=np.where(is_lot, "Lot", "House"))
    sales["price"] = sales.price.where(~is_lot, sales.price / 20)
    columns = [{"name": "kind", "meaning": "property class"}]
    assert not fit(sales, "lot_area", "category(kind)", columns=columns).results.leaks


@pytest.mark.parametrize(
    ("terms", "roles"),
    [
        (("lag(rent, 1)",), {"id": ("quarter",), "date": "quarter"}),
        (("cpi",), {"id": ("quarter",), "date": "quarter"}),
        (("cpi",), {"date": "quarter"}),
        (("t", "cpi"), {}),
    ],
)
def test_a_time_series_may_fit_almost_exactly(terms, roles):
    t = np.arange(60)
    series = pd.DataFrame({"quarter": pd.date_range("2010-01-01", periods=60, freq="QS"), "t": t})
    series = series.assign(cpi=100 * 1.02**t, rent=1500 * 1.02**t + 5 * NOISE[:60])
    results = calibrate(series, Specification(price="rent", terms=terms, **roles)).results
    assert results.cross_validated.ratios.cod < 1 and not results.leaks


@pytest.mark.parametrize(
    ("file", "name"), [("ames/ames.csv", "ames-9"), ("king/kc_house_data.csv", "king-additive")]
)
def test_real_sales_have_no_leak(file, name):
    spec = read_specification(real_spec_path(name).read_bytes())
    assert not calibrate(read_table(real_data_path(file)), spec).results.leaks
