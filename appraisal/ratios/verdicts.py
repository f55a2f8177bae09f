"""Whether ratio statistics meet a standard. This is the only place that decides it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from appraisal import formatting
from appraisal.ratios.definitions import RANGE_NAMES, RATIO_STATISTICS, UNIFORMITY, VERTICAL_KEYS
from appraisal.ratios.estimates import RatioEstimates
from appraisal.ratios.standard import RatioStandard, describe_range
from appraisal.ratios.statistics import RatioStatistics

# The codes of a verdict. Programs read them, in lowercase, from the commands' JSON.
MEETS = "Meets"
FAILS = "Fails"
TOO_FEW = "Too few sales to tell"
NOT_STUDIED = "Not studied"  # of a class whose study could not be made
NO_RANGE = ""


class RatioVerdict(NamedTuple):
    """One of the codes above, and a remark for display."""

    word: str
    remark: str = ""


def statistic_verdict(estimates: RatioEstimates, key: str, standard: RatioStandard) -> RatioVerdict:
    """Test one statistic. It fails only if its whole confidence interval is outside the range."""
    bounds = standard.range_for(key)
    if bounds is None:
        return RatioVerdict(NO_RANGE)
    minimum, maximum = bounds
    point, low, high = estimates[key]
    if estimates.n < standard.min_sales or math.isnan(low + high):
        return RatioVerdict(TOO_FEW)
    kind = RATIO_STATISTICS[key].kind
    if low > maximum:
        return RatioVerdict(FAILS, kind.too_high)
    if high < minimum and kind is not UNIFORMITY:
        return RatioVerdict(FAILS, kind.too_low)
    if low < minimum and high > maximum:
        return RatioVerdict(TOO_FEW, "The interval spans the range")
    if point < minimum and kind is UNIFORMITY:
        return RatioVerdict(MEETS, "Below the range: check for sales chasing")
    if minimum <= point <= maximum:
        return RatioVerdict(MEETS)
    return RatioVerdict(TOO_FEW, "Borderline: the interval crosses a limit")


def overall_verdict(
    estimates: RatioEstimates, standard: RatioStandard, vertical_equity: bool = True
) -> RatioVerdict:
    """Test a group. It meets if its median and COD meet, and no deciding statistic fails."""
    keys = [key for key in standard.deciding_keys if vertical_equity or key not in VERTICAL_KEYS]
    words = {key: statistic_verdict(estimates, key, standard).word for key in keys}
    if failed := ["level" if key == "median" else key for key in keys if words[key] == FAILS]:
        return RatioVerdict(FAILS, ", ".join(RANGE_NAMES[key] for key in failed))
    if TOO_FEW in (words["median"], words["cod"]):
        return RatioVerdict(TOO_FEW)
    return RatioVerdict(MEETS, "On level and COD" if TOO_FEW in words.values() else "")


@dataclass(frozen=True)
class RangeCheck:
    """A statistic beside its range, formatted for display."""

    name: str
    estimate: str
    range: str
    verdict: str
    is_within_range: bool
    meaning: str


def check_intervals(estimates: RatioEstimates, standard: RatioStandard) -> list[RangeCheck]:
    """Return each deciding statistic with its range and its verdict."""
    checks = []
    for key in standard.deciding_keys:
        check = _check_point(key, estimates[key].point, standard)
        checks.append(replace(check, verdict=statistic_verdict(estimates, key, standard).word))
    return checks


def check_point_estimates(
    statistics: RatioStatistics, standard: RatioStandard | None = None
) -> list[RangeCheck]:
    """Say where a model's stored statistics lie. They have no intervals, so none meets or fails."""
    standard = replace(standard or RatioStandard(), level=1)  # a model estimates market value
    keys = ("median", "cod", "prd", "prb")
    return [_check_point(key, getattr(statistics, key), standard) for key in keys]


def _check_point(key: str, point: float, standard: RatioStandard) -> RangeCheck:
    statistic, bounds = RATIO_STATISTICS[key], standard.range_for(key)
    assert bounds is not None  # every deciding statistic has a range
    inside = bounds[0] <= point <= bounds[1]
    if math.isnan(point):
        position = "Not available"
    elif inside:
        position = "Within range"
    else:
        position = "Above range" if point > bounds[1] else "Below range"
    text = formatting.fixed(point, statistic.decimals)
    range_text = describe_range(bounds)
    return RangeCheck(statistic.name, text, range_text, position, inside, statistic.meaning)
