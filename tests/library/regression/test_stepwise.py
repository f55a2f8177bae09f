"""Stepwise, forward and backward selection."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings, strategies as st

from appraisal.valuation.values import value
from tests.support.tables import fit, houses


def candidates(seed, size=80, informative=4):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(size, 8)) + random.normal(size=(size, 1))).add_prefix("x")
    price = (
        1000
        + x.iloc[:, :informative] @ random.normal(0, 1, informative)
        + random.normal(0, 2, size)
    )
    return x.assign(price=price, pid=range(size), sold="2024-01-01"), list(x)


def by_refitting(sales, names, method):
    """Select by the textbook procedure, with a fresh regression for every question."""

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
    for excluded in results.excluded:
        beta = (
            outside[excluded.name].params[excluded.name]
            * sales[excluded.name].std()
            / sales.price.std()
        )
        assert excluded.beta_in == pytest.approx(beta, rel=1e-8)
    assert not results.steps or results.steps[-1].adj_r2 == pytest.approx(
        final.rsquared_adj, abs=1e-10
    )


def stepwise(*terms):
    """Return a run in which only East differs, and the names selected from these terms."""
    sales = houses(400)
    sales.price += np.where(sales.nbhd == "East", 40_000, 0)
    run = fit(sales, "rate(area, by=grade)", *terms, method="stepwise")
    return run, [c.name for c in run.results.coefficients[4:]]


def test_a_category_enters_as_a_block():
    _, names = stepwise("category(nbhd)", "built")
    assert names == ["nbhd = East", "nbhd = South"]


def test_a_categorys_binaries_can_enter_singly():
    _, names = stepwise({"term": "category(nbhd)", "singly": True})
    assert names == ["nbhd = East"]


def test_a_forced_term_enters_first_and_stays():
    run, names = stepwise("category(nbhd)", {"term": "built", "force": True})
    assert "built" in names
    assert run.results.steps[0].action == "Forced in"


def test_parcels_do_not_need_a_column_that_was_not_selected():
    run, _ = stepwise("built", "lot")
    assert set(value(run.model, houses(400).drop(columns="built")).status) == {"ok"}


def test_selecting_among_noise_looks_good_only_in_sample():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 150))).add_prefix("x")
    results = fit(houses(100).join(noise), *noise, method="stepwise").results
    assert results.summary.adj_r2 > 0.2 > 0 > results.cross_validated.r2
