import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings, strategies as st

from appraisal.approaches.cross_validation import folds_of
from appraisal.diagnostics.comparison import comparable, held_out_difference, nested_change
from appraisal.errors import AppraisalError
from appraisal.valuation.values import value
from tests.support.tables import fit, houses, selected


def candidates(seed, size=80, real=4):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(size, 8)) + random.normal(size=(size, 1))).add_prefix("x")
    price = 1000 + x.iloc[:, :real] @ random.normal(0, 1, real) + random.normal(0, 2, size)
    return x.assign(price=price, pid=range(size), sold="2024-01-01"), list(x)


def by_refitting(sales, names, method):
    """The textbook procedure, with a fresh regression for every question."""

    def fitted(terms):
        return sm.OLS(sales.price, sales[terms].assign(const=1)).fit()

    chosen = list(names) if method == "backward" else []
    while True:
        p = fitted(chosen).pvalues[chosen]
        if method != "forward" and chosen and p.max() >= 0.1:
            chosen.remove(p.idxmax())
            continue
        outside = {name: fitted([*chosen, name]) for name in names if name not in chosen}
        best = min(outside, key=lambda name: outside[name].pvalues[name], default=None)
        if method == "backward" or not best or outside[best].pvalues[best] > 0.05:
            return fitted(chosen), outside
        chosen.append(best)


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from(["stepwise", "forward", "backward"]))
def test_selection_and_its_excluded_variables_agree_with_refitting(seed, method):
    sales, names = candidates(seed)
    results = fit(sales, *names, method=method).results
    final, outside = by_refitting(sales, names, method)
    assert {c.name: c.b for c in results.coefficients[1:]} == pytest.approx(
        dict(final.params.drop("const")), rel=1e-8
    )
    assert {e.name: e.t for e in results.excluded} == pytest.approx(
        {n: f.tvalues[n] for n, f in outside.items()}, rel=1e-8
    )
    for each in results.excluded:
        beta = outside[each.name].params[each.name] * sales[each.name].std() / sales.price.std()
        assert each.beta_in == pytest.approx(beta, rel=1e-8)
    assert not results.steps or results.steps[-1].adj_r2 == pytest.approx(
        final.rsquared_adj, abs=1e-10
    )


def test_terms_can_be_forced_and_a_category_goes_in_as_a_block_or_singly():
    sales = houses(400)
    sales.price += np.where(sales.nbhd == "East", 40_000, 0)

    def names(*terms):
        run = fit(sales, "rate(area, by=grade)", *terms, method="stepwise")
        return [c.name for c in run.results.coefficients[4:]], run

    assert names("category(nbhd)", "built")[0] == ["nbhd = East", "nbhd = South"]
    chosen, run = names(
        {"term": "category(nbhd)", "singly": True}, {"term": "built", "force": True}
    )
    assert (chosen, run.results.steps[0].action) == (["nbhd = East", "built"], "Forced in")
    unneeded = names("built", "lot")[1].model
    assert set(value(unneeded, sales.drop(columns="built")).status) == {"ok"}


@pytest.mark.parametrize(
    ("terms", "model"),
    [
        (["area", "category(built > 2017)", "category(grade)"], {}),
        (["area", "built", "lot", "category(nbhd)"], {"method": "stepwise", "weight": "1 / area"}),
        (["power(lot)", "curve(area)", "category(built, merge=3)"], {}),
        (["ln(area)", "grade"], {"form": "multiplicative", "robust": True}),
        (["area", "category(grade)", "lot"], {"form": "hybrid"}),
        (["area", "grade"], {"group_by": "nbhd"}),
        (["area", "grade"], {"time": {"method": "regression", "columns": ["area"]}}),
    ],
)
def test_a_held_out_value_is_what_a_model_of_the_other_folds_gives(terms, model):
    sales, model = houses(300), model | {"valuation_date": "2024-12-01"}
    run, folds = fit(sales, *terms, **model), folds_of(selected(sales))
    for fold in (0, 3):
        other = fit(sales[folds != fold], *terms, **model).model
        expected = value(other, sales[folds == fold], at_sale_date=True).value.to_numpy(
            float, na_value=np.nan
        )
        np.testing.assert_allclose(run.sales.held_out[folds == fold], expected, atol=0.6)


def test_folds_keep_a_parcels_sales_together_and_do_not_depend_on_the_sample():
    sales = pd.concat([houses(500), houses(500, seed=1)], ignore_index=True)
    folds = folds_of(selected(sales))
    assert (folds[:500] == folds[500:]).all()
    assert (folds_of(selected(sales[100:300])) == folds[100:300]).all()
    assert np.bincount(folds).min() > 150


def test_the_only_sale_at_its_level_is_unvalued_when_held_out_not_priced_as_the_base():
    sales = houses()
    sales.loc[0, "nbhd"] = "Alone"
    run = fit(sales, "area", "category(nbhd)")
    assert (run.results.cross_validated.unvalued, np.isnan(run.sales.held_out[0])) == (1, True)


def test_selecting_among_noise_looks_good_only_in_sample():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 150))).add_prefix("x")
    results = fit(houses(100).join(noise), *noise, method="stepwise").results
    assert results.summary.adj_r2 > 0.2 > 0 > results.cross_validated.r2


def test_the_latest_sales_are_tested_on_a_model_without_their_parcels():
    sales = pd.concat([houses(200), houses(200, seed=1)], ignore_index=True)
    run = fit(sales, "area", "grade", holdout=0.1)
    latest = sales[sales.sold >= sales.sold.quantile(0.9, "higher")]
    values = value(
        fit(sales[~sales.pid.isin(latest.pid)], "area", "grade").model, latest
    ).value.to_numpy(float)
    assert run.results.latest.ratios.median == pytest.approx(
        np.median(values / latest.price), abs=1e-5
    )
    assert run.results.summary.n == 400
    with pytest.raises(AppraisalError, match="leaves nothing to fit"):
        fit(sales.assign(sold="2024-01-01"), "area", holdout=0.1)


def test_a_real_gain_is_beyond_noise_and_useless_terms_seldom_are():
    verdicts = []
    for seed in range(20):
        sales = houses(300, seed)
        base, useless = (
            fit(sales, "rate(area, by=grade)", "lot", *more) for more in ([], ["built"])
        )
        verdicts.append(held_out_difference(base.sales, useless.sales).verdict)
    assert verdicts.count("Better, beyond noise") <= 1
    poor = fit(sales, "area")
    gain = held_out_difference(poor.sales, base.sales)
    expected = base.results.cross_validated.ratios.cod - poor.results.cross_validated.ratios.cod
    assert (gain.verdict, gain.cod) == ("Better, beyond noise", pytest.approx(expected))


def test_r2_compares_only_on_one_scale_and_a_nested_model_gets_its_f_change():
    sales = houses()
    first, second = (fit(sales, *terms).results for terms in (["area"], ["area", "lot"]))
    assert nested_change(first, second).statistic == pytest.approx(second.coefficients[2].t ** 2)
    assert nested_change(second, first) is None
    for other in ({"form": "multiplicative"}, {"weight": "area"}, {"constant": False}):
        assert not comparable(first, fit(sales, "area", **other).results)
