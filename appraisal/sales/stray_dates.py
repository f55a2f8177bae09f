"""Find stray sale dates: a few that lie far before or after all the others, as mistyped years do.

The test is for a gap, not a distance, so the long thin tail of a file of last sales stays. It never
reads the clock, so a file gives the same result on any day.
"""

import numpy as np

from appraisal.arrays import FloatArray

_YEAR = 365
_MIN_LATE_GAP = 90  # days
_MIN_EARLY_GAP = 180  # longer, since an extract by recording date holds a few older deeds
_FEW_SALES = 3
_FEW_SHARE = 0.005
# More than a few sales are strays only beyond a longer gap: (their greatest share, the least gap).
# The second is for a placeholder, such as January 1, 1900.
_LARGER_GROUPS = ((0.05, 2 * _YEAR), (1 / 3, 25 * _YEAR))
_MIN_ADJACENT_SALES = 3
_MAX_ADJACENT_SALES = 30
# If sales come at random, a gap is this many times the mean of 30 others once in 4 million.
_MEAN_GAPS = 20


def usual_day_range(days: FloatArray) -> tuple[float, float]:
    """Return the first and last days that are not strays. Both are NaN if no sale has a date."""
    days = np.sort(days[~np.isnan(days)])
    if not len(days):
        return np.nan, np.nan
    early = _count_strays(days, _MIN_EARLY_GAP, may_thin_out=True)
    late = _count_strays(-days[::-1], _MIN_LATE_GAP, may_thin_out=False)
    return float(days[early]), float(days[-1 - late])


def latest_sale_day(days: FloatArray) -> float:
    """Return the last sale's day, ignoring strays."""
    return usual_day_range(days)[1]


def _count_strays(days: FloatArray, min_gap: float, may_thin_out: bool) -> int:
    """Return how many of the first of these ascending days lie beyond a long gap."""
    middle = len(days) // 2  # no window passes it, so strays at the other end have no effect
    counts = np.flatnonzero(np.diff(days[:middle]) > min_gap) + 1
    for count in counts[::-1].tolist():
        gap = days[count] - days[count - 1]
        inner = days[count : middle + 1]
        if len(inner) <= _MIN_ADJACENT_SALES or not _are_few(count, len(days), gap):
            continue
        if gap > _longest_usual_gap(inner, may_thin_out) and gap > 3 * _date_step(days[count:]):
            return int(count)
    return 0


def _are_few(count: int, total: int, gap: float) -> bool:
    if count <= max(_FEW_SALES, _FEW_SHARE * total):
        return True
    return any(count <= share * total and gap > min_gap for share, min_gap in _LARGER_GROUPS)


def _longest_usual_gap(inner: FloatArray, may_thin_out: bool) -> float:
    """Return the longest gap that suits the pace of the sales from the gap to the median date."""
    adjacent = min(len(inner) - 1, _MAX_ADJACENT_SALES)
    span = inner[adjacent] - inner[0]
    longest = _MEAN_GAPS * span / adjacent
    if may_thin_out:
        # Last sales grow ever rarer toward the past, so gaps there outgrow the pace beside them.
        longest = max(longest, min(3 * span, (inner[-1] - inner[0]) / 2))
    return float(longest)


def _date_step(days: FloatArray) -> float:
    """Return the least step between two of these sorted days: a year, if only years are known."""
    steps = np.diff(days)
    return float(steps[steps > 0].min(initial=_YEAR))
