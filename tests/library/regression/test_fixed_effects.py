"""Absorbing a term with many levels must give the same figures as the plain QR."""

import numpy as np
import pytest

from appraisal.approaches.least_squares import independent_columns, r_factor
from appraisal.approaches.regression import fixed_effects
from tests.support.tables import fit, houses

PLACE = "category(street)"


FACTOR = {"term": PLACE, "part": "general factor"}


CASES = {
    "between others": (["area", PLACE, "category(grade)", "lot"], {}),
    "first, with no constant": (["rate(area, by=street)", "lot"], {"constant": False}),
    "weighted": (["area", PLACE], {"weight": "1 / area", "errors": "robust"}),
    "after a column that it explains": (["slope", "area", PLACE], {}),
    "before levels that it explains": ([PLACE, "area", "category(district)"], {}),
    "after a repeated column": (["area", "area * 2", PLACE, "lot"], {}),
    "with a power to find": (["power(area)", PLACE], {}),
    "stepwise": (["area", PLACE, "lot"], {"method": "stepwise"}),
    "hybrid": ([{"term": "area", "part": "building"}, FACTOR], {"form": "hybrid"}),
}


@pytest.mark.parametrize(("terms", "settings"), CASES.values(), ids=CASES)
def test_absorbing_changes_no_figure(terms, settings, monkeypatch):
    street = np.r_[np.arange(397) % 40, 40:43]  # the last three have one sale each
    sales = houses(400).assign(street=street, district=street // 8, slope=np.sin(street))
    sales["price"] += 20_000 * np.cos(street)
    plain = fit(sales, *terms, **settings)
    monkeypatch.setattr(fixed_effects, "MIN_LEVELS_TO_ABSORB", 20)
    absorbed = fit(sales, *terms, **settings)
    assert absorbed.results.notes == plain.results.notes
    for actual, expected in zip(
        absorbed.results.coefficients, plain.results.coefficients, strict=True
    ):
        assert actual.name == expected.name
        assert (actual.b, actual.se) == pytest.approx((expected.b, expected.se), rel=1e-7)
    for name in ("estimate", "held_out", "leverage"):
        np.testing.assert_allclose(absorbed.sales[name], plain.sales[name], rtol=1e-7)


def test_a_column_that_hides_behind_a_repeated_one_is_still_kept():
    columns = np.array([[1.0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    assert independent_columns(columns).tolist() == [0, 2, 3]
    assert independent_columns(r_factor([columns[:, [0, 2, 1, 3]]])).tolist() == [0, 1, 3]
