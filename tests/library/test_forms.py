"""The three forms, with weights, robust fitting, limits and groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings, strategies as st
from scipy import optimize

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import dump_model, load_model
from appraisal.approaches.regression import hybrid
from appraisal.errors import AppraisalError
from appraisal.evidence.line_items import break_down
from appraisal.specification import read_specification
from appraisal.tables.frames import as_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.values import value
from tests.support.real_data import real, real_spec
from tests.support.tables import fit, houses, specified

HYBRID = (
    {"term": "area", "part": "building"},
    {"term": "category(grade, base=2)", "part": "building factor"},
    {"term": "age(built)", "part": "building factor"},
    {"term": "lot ^ 0.5", "part": "land"},
    {"term": "view", "part": "land factor"},
    {"term": "pool", "part": "other"},
    {"term": "category(nbhd, base='North')", "part": "general factor"},
)
TRUTH = [
    15_000,
    110,
    np.log(0.8),
    np.log(1.35),
    -0.006,
    450,
    np.log(1.6),
    12_000,
    np.log(1.25),
    np.log(0.85),
]


def hybrid_value(b, homes):
    """The formula, written out independently. It gives the land's value too."""
    grade = np.select([homes.grade == 1, homes.grade == 3], [b[2], b[3]])
    place = np.exp(np.select([homes.nbhd == "East", homes.nbhd == "South"], [b[8], b[9]]))
    building = b[1] * homes.area * np.exp(grade + b[4] * (homes.sold.dt.year - homes.built))
    land = b[5] * homes.lot**0.5 * np.exp(b[6] * homes.view)
    return place * (building + land + b[0] + b[7] * homes.pool), place * land


def county(size=2000, noise=0.05):
    random = np.random.default_rng(5)
    homes = houses(size).assign(
        view=(random.random(size) < 0.2) * 1, pool=(random.random(size) < 0.2) * 1
    )
    return homes.assign(price=hybrid_value(TRUTH, homes)[0] * random.normal(1, noise, size))


def rates(run):
    return [c.b for c in run.results.coefficients]


def test_the_hybrid_recovers_a_made_up_countys_rates_and_its_land_values():
    sales = county(noise=0)
    run = fit(sales, *HYBRID, form="hybrid")
    assert run.results.converged
    np.testing.assert_allclose(rates(run), TRUTH, rtol=1e-5)
    values = value(run.model, sales, at_sale_date=True)
    np.testing.assert_allclose(values.land.astype(float), hybrid_value(TRUTH, sales)[1], atol=1)
    assert (values.land + values.building).equals(values.value)


@pytest.mark.parametrize("weight", [None, "1 / area"])
def test_the_hybrids_rates_and_standard_errors_are_scipys(weight):
    sales = county()
    run = fit(sales, *HYBRID, form="hybrid", weight=weight)
    b, covariance = optimize.curve_fit(
        lambda _, *b: hybrid_value(b, sales)[0],
        None,
        sales.price,
        TRUTH,
        np.sqrt(sales.area) if weight else None,
        xtol=1e-13,
        ftol=1e-13,
    )
    errors = np.sqrt(np.diag(covariance))
    assert np.max(np.abs(rates(run) - b) / errors) < 1e-3
    np.testing.assert_allclose([c.se for c in run.results.coefficients], errors, rtol=1e-4)
    assert np.max(np.abs(b - TRUTH) / errors) < 4


@pytest.mark.parametrize(
    ("data", "spec"), [("ames/ames.csv", "ames-9"), ("king/kc_house_data.csv", "king-additive")]
)
def test_the_hybrid_converges_unaided_on_real_sales_and_beats_the_additive_fit(data, spec):
    sales, spec = read_table(real(data)), read_specification(real_spec(spec).read_bytes())
    additive, mixed = (
        calibrate(sales, replace(spec, form=form)).results for form in ("additive", "hybrid")
    )
    assert mixed.converged
    assert mixed.summary.see < additive.summary.see


def test_a_factor_that_the_sales_would_sink_to_nothing_is_held_and_said():
    terms = ("[Gr Liv Area]", "[Lot Area]", "category([Overall Qual])", "category(Neighborhood)")
    spec = replace(read_specification(real_spec("ames-1").read_bytes()), form="hybrid", terms=terms)
    results = calibrate(read_table(real("ames/ames.csv")), spec).results
    assert results.converged
    assert results.notes[0].startswith("The sales put the factor for Overall Qual = 1")


def test_a_hybrid_that_does_not_converge_says_so_and_its_values_are_for_review(monkeypatch):
    monkeypatch.setattr(hybrid, "MOST_ITERATIONS", 1)
    run = fit(county(300), *HYBRID, form="hybrid")
    assert (run.results.converged, run.results.notes[0][:24]) == (False, "The fit did not converge")
    assert set(value(run.model, county(300)).status) == {"review"}


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from(["ordinary", "robust"]))
def test_weighted_and_multiplicative_fits_agree_with_statsmodels(seed, logged, errors):
    sales = houses(200, seed)
    form = "multiplicative" if logged else "additive"
    results = fit(
        sales, "ln(area)", "category(grade, base=1)", form=form, weight="1 / lot", errors=errors
    ).results
    formula = f"{'np.log(price)' if logged else 'price'} ~ np.log(area) + one + two"
    sales = sales.assign(one=(sales.grade == 2) * 1, two=(sales.grade == 3) * 1)
    peer = smf.wls(formula, sales, weights=1 / sales.lot).fit(
        cov_type="HC1" if errors == "robust" else "nonrobust"
    )
    np.testing.assert_allclose(
        [(c.b, c.se) for c in results.coefficients], np.c_[peer.params, peer.bse], rtol=1e-8
    )
    assert results.summary.adj_r2 == pytest.approx(peer.rsquared_adj, rel=1e-8)


def test_a_robust_fit_is_statsmodels_huber_and_shrugs_off_bad_sales():
    sales = houses(300)
    sales.loc[:9, "price"] *= 4
    run = fit(sales, "area", "grade", robust=True)
    peer = smf.rlm("price ~ area + grade", sales).fit(tol=1e-12)
    assert np.max(np.abs(rates(run) - peer.params) / peer.bse) < 0.005
    sales = county(600)
    sales.loc[:19, "price"] *= 3
    plain, robust = (fit(sales, *HYBRID, form="hybrid", robust=r) for r in (False, True))
    misses = [
        np.mean(np.abs(r.sales.estimate / hybrid_value(TRUTH, sales)[0] - 1))
        for r in (plain, robust)
    ]
    assert misses[1] < 0.015 < misses[0]


@pytest.mark.parametrize(("level", "statistic"), [("median", "median"), ("total", "weighted_mean")])
def test_the_multiplicative_land_model_comes_back_to_dollars_at_the_right_level(level, statistic):
    spec = specified(
        "ln([LAND SQUARE FEET])",
        "category(BOROUGH)",
        form="multiplicative",
        level=level,
        id=["BOROUGH", "BLOCK", "LOT"],
        price="[SALE PRICE]",
        date="[SALE DATE]",
        keep="[LAND SQUARE FEET] > 0",
        screens=[
            {"rule": "prices", "least": 10_000},
            {"rule": "multi-parcel", "deed": ["BOROUGH", "BLOCK"], "same_price": True},
        ],
    )
    run = calibrate(read_table(real("vacant/nyc_vacant_land.csv")), spec)
    assert getattr(run.results.ratios, statistic) == pytest.approx(1)
    assert getattr(run.results.cross_validated.ratios, statistic) == pytest.approx(1, abs=0.06)
    size, *boroughs = run.results.coefficients[1:]
    assert (0 < size.b < 1, size.effect) == (True, f"power {size.b:.4f}")
    assert all(borough.effect.endswith("%") for borough in boroughs)


@pytest.mark.parametrize(
    ("price", "formula", "back"),
    [
        ("price / area", "I(price / area)", lambda y, f: y * f.area),
        ("price / 1000", "I(price / 1000)", lambda y, f: y * 1000),
        ("ln(price / area)", "np.log(price / area)", lambda y, f: np.exp(y) * f.area),
        ("sqrt(price)", "np.sqrt(price)", lambda y, f: y**2),
    ],
)
def test_values_come_back_in_dollars_whatever_the_dependent_variable(price, formula, back):
    sales = houses()
    run, peer = (
        fit(sales, "grade", "lot", price=price),
        smf.ols(f"{formula} ~ grade + lot", sales).fit(),
    )
    np.testing.assert_allclose(rates(run), peer.params, rtol=1e-8)
    limits = peer.get_prediction(sales).summary_frame(0.1)
    values = value(run.model, sales.drop(columns="price"))
    np.testing.assert_allclose(
        values.value.astype(float),
        back(peer.fittedvalues, sales) * run.model.pooled.level,
        atol=0.51,
    )
    np.testing.assert_allclose(
        values.high.astype(float), back(limits.obs_ci_upper, sales), atol=0.51
    )
    found = break_down(Appraisal(run.model, ()), as_table(sales), 0)
    assert found.mean_low == pytest.approx(
        back(limits.mean_ci_lower, sales)[0] * run.model.pooled.level
    )


@pytest.mark.parametrize(
    "model",
    [
        {"form": "multiplicative"},
        {"form": "multiplicative", "constant": False},
        {"form": "hybrid"},
        {"form": "hybrid", "constant": False, "price": "price / area"},
        {"form": "hybrid", "group_by": "nbhd"},
        {"method": "stepwise", "group_by": "grade"},
        {"price": "sqrt(price / area)"},
    ],
)
def test_line_items_total_the_value_in_every_form_and_the_model_file_loses_nothing(model):
    sales = county(500)
    run = fit(sales, *HYBRID, **model)
    assert load_model(dump_model(run.model)) == run.model
    values = value(run.model, sales, at_sale_date=True).value
    np.testing.assert_allclose(values.astype(float), run.sales.estimate, atol=0.51)
    for position in range(0, 500, 71):
        items = break_down(Appraisal(run.model, (), True), as_table(sales), position).items
        assert sum(item.amount for item in items) == values[position]
        assert all(abs(item.amount) <= 5 for item in items if item.term == "Rounding")


def test_a_fixed_rate_is_used_even_where_no_sale_has_the_feature():
    sales = county(300)
    run = fit(sales, "area", {"term": "pool", "fixed": 8000})
    peer = smf.ols("I(price - 8000 * pool) ~ area", sales).fit()
    np.testing.assert_allclose(rates(run), [*peer.params, 8000])
    assert (run.results.coefficients[2].remark, run.results.summary.see) == (
        "fixed",
        pytest.approx(peer.scale**0.5),
    )
    model = fit(
        sales.assign(pool=0),
        "area",
        {"term": "pool", "fixed": 8000},
        {"term": "category(nbhd)", "fixed": {"New": -500}},
    ).model
    values = value(
        model,
        sales.iloc[[1, 1, 1]].assign(
            pid=list("abc"), pool=[0, 1, 0], nbhd=["North", "North", "New"]
        ),
    )
    assert ((values.value - values.value[0]).tolist(), set(values.status)) == (
        [0, 8000, -500],
        {"ok"},
    )


@pytest.mark.parametrize("form", ["multiplicative", "hybrid"])
def test_a_factors_limits_are_multipliers(form):
    terms = [*HYBRID[:4], HYBRID[4] | {"most": 1.1}, HYBRID[6] | {"fixed": {"East": 1.3}}]
    found = {c.name: c for c in fit(county(500), *terms, form=form).results.coefficients}
    assert (found["view"].effect, found["view"].remark) == ("+10.00%", "at its limit")
    assert (found["nbhd = East"].effect, found["nbhd = East"].remark) == ("+30.00%", "fixed")


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_bounded_and_ordered_rates_are_scipys_bounded_least_squares(seed):
    sales = houses(150, seed).assign(cond=np.resize([1, 2, 3, 4, 5, 5, 4], 150))
    run = fit(
        sales,
        {"term": "area", "least": 60, "most": 88},
        {"term": "built", "most": 0},
        {"term": "category(cond, base=3)", "order": "rising"},
    )
    steps = [sales.cond >= level for level in (2, 3, 4, 5)]
    x = np.column_stack([np.ones(150), sales.area, sales.built, *steps])
    peer = optimize.lsq_linear(
        x,
        sales.price,
        ([-np.inf, 60, -np.inf, 0, 0, 0, 0], [np.inf, 88, 0, *[np.inf] * 4]),
        method="bvls",
        tol=1e-14,
    )
    np.testing.assert_allclose(run.sales.estimate, x @ peer.x, rtol=1e-8)
    assert run.results.anova.residual_df == 150 - np.sum(peer.active_mask == 0)


def test_worded_grades_rise_in_the_order_given_and_impossible_limits_are_refused():
    term = {"term": "category(nbhd)", "order": "rising", "levels": ["East", "North", "South"]}
    east, south = rates(fit(county(300), "area", term))[2:]
    assert east <= 0 <= south
    with pytest.raises(AppraisalError, match="contradict"):
        fit(county(300), "area", term | {"least": 5})


def test_each_group_has_its_own_model_and_thin_or_new_ones_use_the_pooled():
    sales = houses(400)
    sales.loc[:7, "nbhd"] = "Tiny"
    sales.price *= np.where(sales.nbhd == "East", 1.5, 1)
    sales = sales.drop(sales.index[(sales.nbhd == "South") & (sales.grade == 3)]).reset_index(
        drop=True
    )
    terms = ("area", "category(grade, base=3)")
    run, pooled = fit(sales, *terms, group_by="nbhd"), fit(sales, *terms)
    for name, group in sales.groupby("nbhd"):
        expected = (
            pooled.sales.estimate[group.index]
            if name == "Tiny"
            else smf.ols("price ~ area + C(grade)", group).fit().fittedvalues
        )
        np.testing.assert_allclose(run.sales.estimate[group.index], expected)
    grouping = run.results.grouping
    assert [group.name for group in grouping.groups if not group.summary] == ["Tiny"]
    assert grouping.pooled_held_out == pooled.results.cross_validated
    assert grouping.chow.p < 1e-9
    assert run.results.cross_validated.ratios.cod < grouping.pooled_held_out.ratios.cod - 3
    odd = pd.DataFrame({"pid": ["a", "b"], "area": 1500, "grade": 3, "nbhd": ["New", "South"]})
    values = value(run.model, odd)
    assert values.value.equals(value(pooled.model, odd).value)
    assert values.reason.str.endswith("so the pooled model is used").all()


@pytest.mark.parametrize(
    ("options", "model", "says"),
    [
        ({"fixed": 8000}, {"price": "price / area"}, "in the unit of price / area"),
        ({"least": 8000}, {"price": "price / 1000"}, "in the unit of price / 1000"),
        ({"fixed": 8000}, {"form": "multiplicative"}, "a multiplier such as 1.05"),
        ({"fixed": 8000, "part": "general factor"}, {"form": "hybrid"}, "a multiplier"),
        ({}, {"price": "round(price / area, 2)"}, "cannot be turned back into dollars"),
        ({}, {"price": "1 / price"}, "cannot be turned back into dollars"),
    ],
)
def test_a_figure_in_the_wrong_unit_is_refused(options, model, says):
    with pytest.raises(AppraisalError, match=says):
        fit(county(300), "area", {"term": "pool", **options}, **model)


def test_a_fixed_level_that_no_sale_has_is_pointed_out():
    run = fit(county(300), "area", {"term": "category(nbhd)", "fixed": {"Nort": 5000}})
    assert any("no sale has that level" in note and "North" in note for note in run.results.notes)


def test_line_items_per_square_foot_say_what_multiplies_them():
    sales = county(300)
    run = fit(sales, "pool", price="price / area")
    first, second, *_ = break_down(Appraisal(run.model, ()), as_table(sales), 0).items
    assert (first.term, first.quantity) == ("Constant × area", sales.area[0])
    assert second.term == "pool × area"


def test_a_parcels_lines_say_which_groups_equation_valued_it():
    sales = county(300)
    appraisal = Appraisal(fit(sales, "area", group_by="nbhd").model, ())
    parcels = as_table(sales[:2].assign(nbhd=["East", "New"]))
    assert [break_down(appraisal, parcels, at).items[0].level for at in (0, 1)] == [
        "Equation for nbhd East",
        "Equation for all groups pooled",
    ]
