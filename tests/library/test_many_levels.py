"""A term with many levels takes a short cut, which must end where the plain QR does."""

import numpy as np
import pytest

from appraisal.approaches.regression import fixed_effects
from appraisal.approaches.regression.least_squares import independent_columns, triangle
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
def test_the_short_cut_changes_no_figure(terms, settings, monkeypatch):
    street = np.r_[np.arange(397) % 40, 40:43]  # the last three have one sale each
    sales = houses(400).assign(street=street, district=street // 8, slope=np.sin(street))
    sales["price"] += 20_000 * np.cos(street)
    plain = fit(sales, *terms, **settings)
    monkeypatch.setattr(fixed_effects, "MANY", 20)
    quick = fit(sales, *terms, **settings)
    assert quick.results.notes == plain.results.notes
    for ours, theirs in zip(quick.results.coefficients, plain.results.coefficients, strict=True):
        assert ours.name == theirs.name
        assert (ours.b, ours.se) == pytest.approx((theirs.b, theirs.se), rel=1e-7)
    for name in ("estimate", "held_out", "leverage"):
        np.testing.assert_allclose(quick.sales[name], plain.sales[name], rtol=1e-7)


def test_a_column_that_hides_behind_a_repeated_one_is_still_kept():
    columns = np.array([[1.0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    assert independent_columns(columns).tolist() == [0, 2, 3]
    assert independent_columns(triangle([columns[:, [0, 2, 1, 3]]])).tolist() == [0, 1, 3]
