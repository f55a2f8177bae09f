"""Tests for sales chasing: valuing sold parcels from their own prices, which flatters a study."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.ratios.change import TaxBase
from appraisal.ratios.intervals import z_critical
from appraisal.ratios.study import RatioStudy
from appraisal.serialization import stored_as
from appraisal.tables.dates import date_to_day

_MIN_SALES = 30
_SIGNIFICANCE = 0.01  # an accusation needs more than the usual confidence
_BUNCHED_SHARE = 0.32
_SPIKE_SHARE = 0.03
_BUNCH_LOCATIONS = 5  # about how many separate places near the median a bunch could be in
_MAX_CHANGE_GAP = 0.05
_MAX_SPREAD_RATIO = 1.5


@dataclass(frozen=True)
class ChasingTest:
    """One test for sales chasing, and its result."""

    name: Annotated[str, stored_as("test")]
    rule: str
    detected: Annotated[bool | None, stored_as("found")] = None  # None if it could not be run
    evidence: str = ""

    def with_result(self, detected: bool | None, evidence: str) -> Self:
        return replace(self, detected=detected, evidence=evidence)

    def with_too_few(self, count: int, noun: str = "sales") -> Self:
        return self.with_result(None, f"The test needs {_MIN_SALES} {noun}, and has {count:,}.")


def run_chasing_tests(
    study: RatioStudy, base: TaxBase | None, as_of: dt.date | None
) -> list[ChasingTest]:
    """Test the untrimmed ratios. A sale after `as_of`, when values were set, cannot be chased."""
    pairs = study.untrimmed_pairs
    is_later = pairs.sales.days > (date_to_day(as_of) if as_of else np.inf)
    is_earlier = ~is_later
    noun = "sales"
    if as_of and is_later.any():
        is_earlier = pairs.sales.days <= date_to_day(as_of)  # which leaves out undated sales too
        noun = f"sales up to {formatting.long_date(as_of)}"
    # A chased value follows the actual price, whatever time adjustment the study makes.
    ratio_sets = [pairs.values / pairs.sales.transfers.price[pairs.sales.positions]]
    if pairs.is_time_adjusted:
        ratio_sets.append(pairs.ratios)
    log_sets = [np.sort(np.log(ratios[is_earlier])) for ratios in ratio_sets]
    return [
        _test_value_changes(base),
        _test_later_sales(pairs.ratios[is_earlier], pairs.ratios[is_later], as_of),
        _test_bunching(log_sets, noun),
        _test_spike(log_sets, noun),
        _test_low_cod(study),
    ]


def _median_test(x: FloatArray, y: FloatArray) -> tuple[float, float, bool]:
    """Return both medians, and whether they differ by Mood's test, which outliers cannot sway."""
    pooled_median = np.median(np.r_[x, y])
    difference = np.mean(np.sign(x - pooled_median)) - np.mean(np.sign(y - pooled_median))
    differ = abs(difference) > z_critical(1 - _SIGNIFICANCE) * np.sqrt(1 / len(x) + 1 / len(y))
    return float(np.median(x)), float(np.median(y)), bool(differ)


def _test_value_changes(base: TaxBase | None) -> ChasingTest:
    """Compare sold and unsold parcels' value changes by median and median absolute deviation."""
    points = f"{100 * _MAX_CHANGE_GAP:.0f} points"
    rule = f"Their change in value, or its spread, is over {points} from that of unsold parcels"
    test = ChasingTest("Sold parcels changed differently", rule)
    if base is None or base.is_sold.all():
        return test.with_result(None, "The test needs both sets of values for unsold parcels too.")
    sold, unsold = base.growth[base.is_sold], base.growth[~base.is_sold]
    if min(len(sold), len(unsold)) < _MIN_SALES:
        return test.with_too_few(min(len(sold), len(unsold)), "sold and unsold parcels")
    sold_median, unsold_median, medians_differ = _median_test(sold, unsold)
    sold_spread, unsold_spread, spreads_differ = _median_test(
        np.abs(sold - sold_median), np.abs(unsold - unsold_median)
    )
    evidence = (
        f"The median change is {sold_median - 1:+z.1%} for {len(sold):,} sold parcels and "
        f"{unsold_median - 1:+z.1%} for {len(unsold):,} unsold. Half of the changes are within "
        f"{100 * sold_spread:.1f} and {100 * unsold_spread:.1f} points of those medians."
    )
    shifted = medians_differ and abs(sold_median - unsold_median) > _MAX_CHANGE_GAP
    scattered = spreads_differ and sold_spread - unsold_spread > _MAX_CHANGE_GAP
    return test.with_result(shifted or scattered, evidence.replace("-", formatting.MINUS))


def _test_later_sales(earlier: FloatArray, later: FloatArray, as_of: dt.date | None) -> ChasingTest:
    """Compare the spread of the ratios before and after the values were set: a split sample."""
    rule = f"Ratios of sales after the values were set are {_MAX_SPREAD_RATIO} times as dispersed"
    test = ChasingTest("Later sales fit worse", rule)
    if as_of is None:
        return test.with_result(None, "The test needs the date when the values were set.")
    date = formatting.long_date(as_of)
    if min(len(earlier), len(later)) < _MIN_SALES:
        return test.with_too_few(min(len(earlier), len(later)), f"sales on each side of {date}")
    earlier_spread, later_spread, differ = _median_test(
        np.abs(earlier / np.median(earlier) - 1), np.abs(later / np.median(later) - 1)
    )
    evidence = (
        f"Half of the {len(earlier):,} ratios up to {date} are within {earlier_spread:.1%} of "
        f"their median. For the {len(later):,} later sales, that is {later_spread:.1%}."
    )
    return test.with_result(differ and later_spread > _MAX_SPREAD_RATIO * earlier_spread, evidence)


def _densest_window(sorted_logs: FloatArray, radius: float) -> tuple[int, float]:
    """Return the most ratios that are within ±radius of one ratio, and that ratio's logarithm."""
    width = np.log((1 + radius) / (1 - radius))
    stops = sorted_logs.searchsorted(sorted_logs + width + 1e-12, "right")
    start = int(np.argmax(stops - np.arange(len(sorted_logs))))
    return int(stops[start]) - start, float(sorted_logs[(start + stops[start]) // 2])


def _test_bunching(log_sets: list[FloatArray], noun: str) -> ChasingTest:
    """Look for a large share of the ratios in one narrow window."""
    rule = f"{_BUNCHED_SHARE:.0%} or more of the ratios are within 2% of one point"
    test = ChasingTest("Bunched ratios", rule)
    n = len(log_sets[0])
    if n < _MIN_SALES:
        return test.with_too_few(n, noun)
    count, center = max(_densest_window(logs, 0.02) for logs in log_sets)
    evidence = f"Of {n:,} {noun}, {count / n:.1%} are within 2% of {np.exp(center):.3f}."
    is_bunched = count / n >= _BUNCHED_SHARE
    # A few dozen honest ratios with a low COD often pass that share by luck. So find the binomial
    # chance of this count, given the share that a normal distribution would put in the window.
    std = max(min(logs.std() for logs in log_sets), 1e-9)
    normal_share = float(special.erf(0.02 / np.sqrt(2) / std))
    p_value = special.bdtrc(count - 1, n, normal_share) * _BUNCH_LOCATIONS
    if is_bunched and normal_share < _BUNCHED_SHARE and p_value > _SIGNIFICANCE:
        return test.with_result(False, f"{evidence} With so few sales, that could be chance.")
    return test.with_result(is_bunched, evidence)


def _test_spike(log_sets: list[FloatArray], noun: str) -> ChasingTest:
    """Look for the chasing of a few sales, which leaves most of the ratios as they were."""
    rule = f"One point has an extra {_SPIKE_SHARE:.0%} of the ratios, compared with nearby points"
    test = ChasingTest("A spike at one ratio", rule)
    n = len(log_sets[0])
    if n < _MIN_SALES:
        return test.with_too_few(n, noun)

    def tallest_spike(logs: FloatArray) -> tuple[bool, float, int, float]:
        # The window is narrow beside the IQR, so an honest density is flat over five windows.
        radius = float(np.clip((logs[3 * n // 4] - logs[n // 4]) / 30, 0.001, 0.005))
        count, center = _densest_window(logs, radius)
        nearby = int(np.sum(np.abs(logs - center) <= 5 * radius))
        excess = count - (nearby - count) / 4
        p_value = special.bdtrc(count - 1, nearby, 1 / 5) * n  # Bonferroni: any ratio might spike
        return bool(excess >= _SPIKE_SHARE * n and p_value < _SIGNIFICANCE), excess, count, center

    detected, excess, count, center = max(map(tallest_spike, log_sets))
    evidence = (
        f"Of {n:,} {noun}, {count:,} have a ratio at or very near {np.exp(center):.3f}. Nearby "
        f"ratios suggest {count - excess:,.0f}."
    )
    return test.with_result(detected, evidence)


def _test_low_cod(study: RatioStudy) -> ChasingTest:
    minimum, _ = study.standard.range_for("cod") or (0, 0)
    rule = f"The COD's whole confidence interval is below {formatting.quantity(minimum)}"
    test = ChasingTest("A COD too good to be true", rule)
    if len(study.untrimmed_pairs) < _MIN_SALES:
        return test.with_too_few(len(study.untrimmed_pairs))
    pairs = study.untrimmed_pairs
    estimates = study.measure(pairs, only=["cod"])[0] if study.trim else study.overall
    cod, low, high = estimates["cod"]
    return test.with_result(high < minimum, f"The COD is {cod:.2f} ({low:.2f} to {high:.2f}).")
