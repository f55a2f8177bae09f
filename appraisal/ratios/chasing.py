"""Signs that sold parcels were valued from their own prices, and so flatter the study."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.formatting import long_date
from appraisal.ratios.change import TaxBase
from appraisal.ratios.intervals import z_for
from appraisal.ratios.study import Study
from appraisal.tables.dates import day_of

FEWEST = 30
_CHANCE = 0.01  # an accusation needs more than the usual confidence
_BUNCHED_SHARE, _SPIKE_SHARE = 0.32, 0.03
_WINDOWS = 5  # about how many separate places near the middle a bunch could be at
_CHANGE_GAP = 0.05
_LATER_SPREAD = 1.5


@dataclass(frozen=True)
class Sign:
    test: str
    rule: str
    found: bool | None  # None where the test cannot be made
    evidence: str


def signs_of_chasing(study: Study, base: TaxBase | None, as_of: dt.date | None) -> list[Sign]:
    """On untrimmed ratios. No one can chase a sale that comes after the values are set."""
    pairs = study.every
    later = pairs.sales.days > (day_of(as_of) if as_of else np.inf)
    known = pairs.sales.days <= day_of(as_of) if as_of and later.any() else ~later
    # A chased value follows the price as it was paid, whatever the study does about time.
    ratios = [pairs.values / pairs.sold_for, *[pairs.ratios] * pairs.adjusted]
    logs = [np.sort(np.log(each[known])) for each in ratios]
    sales = f"sales up to {long_date(as_of)}" if later.any() else "sales"
    return [
        _changes(base),
        _later_sales(pairs.ratios[known], pairs.ratios[later], as_of),
        _bunching(logs, sales),
        _spike(logs, sales),
        _too_uniform(study),
    ]


def _too_few(n: int, what: str = "sales") -> tuple[None, str]:
    return None, f"It needs {FEWEST} {what}, and has {n:,}."


def _medians(one: FloatArray, other: FloatArray) -> tuple[float, float, bool]:
    """And whether they differ beyond chance, by Mood's test: outliers cannot hide a difference."""
    middle = np.median(np.r_[one, other])
    gap = np.mean(np.sign(one - middle)) - np.mean(np.sign(other - middle))
    real = abs(gap) > z_for(1 - _CHANCE) * np.sqrt(1 / len(one) + 1 / len(other))
    return float(np.median(one)), float(np.median(other)), bool(real)


def _changes(base: TaxBase | None) -> Sign:
    test = (
        "Sold parcels changed differently",
        f"Their change in value, or its spread, is over {100 * _CHANGE_GAP:.0f} points from the "
        "unsold parcels'",
    )
    if base is None or base.sold.all():
        return Sign(*test, None, "It needs earlier and later values for sold and unsold parcels.")
    sold, unsold = base.growth[base.sold], base.growth[~base.sold]
    if (fewer := min(len(sold), len(unsold))) < FEWEST:
        return Sign(*test, *_too_few(fewer, "sold and unsold parcels"))
    ours, theirs, apart = _medians(sold, unsold)
    our_spread, their_spread, unlike = _medians(np.abs(sold - ours), np.abs(unsold - theirs))
    evidence = (
        f"The median change is {ours - 1:+z.1%} for {len(sold):,} sold parcels and "
        f"{theirs - 1:+z.1%} for {len(unsold):,} unsold. Half lie within {100 * our_spread:.1f} "
        f"and {100 * their_spread:.1f} points of those."
    ).replace("-", formatting.MINUS)
    moved = apart and abs(ours - theirs) > _CHANGE_GAP
    return Sign(*test, moved or (unlike and our_spread - their_spread > _CHANGE_GAP), evidence)


def _later_sales(earlier: FloatArray, later: FloatArray, as_of: dt.date | None) -> Sign:
    test = (
        "Later sales fit worse",
        f"Ratios of sales after the values were set stray {_LATER_SPREAD} times as far",
    )
    if as_of is None:
        return Sign(*test, None, "It needs the date as of which the values were set.")
    if (fewer := min(len(earlier), len(later))) < FEWEST:
        return Sign(*test, *_too_few(fewer, f"sales on each side of {long_date(as_of)}"))
    before, after, real = _medians(*(np.abs(x / np.median(x) - 1) for x in (earlier, later)))
    evidence = (
        f"Half of the {len(earlier):,} ratios up to {long_date(as_of)} lie within {before:.1%} of "
        f"their median. For the {len(later):,} after it, that is {after:.1%}."
    )
    return Sign(*test, real and after > _LATER_SPREAD * before, evidence)


def _densest(logs: FloatArray, reach: float) -> tuple[int, float]:
    """The most ratios that lie within ±reach of one point, and that point's logarithm."""
    ends = logs.searchsorted(logs + np.log((1 + reach) / (1 - reach)) + 1e-12, "right")
    first = int(np.argmax(ends - np.arange(len(logs))))
    return int(ends[first]) - first, float(logs[(first + ends[first]) // 2])


def _bunching(logs: list[FloatArray], sales: str) -> Sign:
    test = "Bunched ratios", f"{_BUNCHED_SHARE:.0%} or more of them lie within 2% of one point"
    if (n := len(logs[0])) < FEWEST:
        return Sign(*test, *_too_few(n, sales))
    most, point = max(_densest(each, 0.02) for each in logs)
    evidence = f"Of {n:,} {sales}, {most / n:.1%} are bunched at about {np.exp(point):.3f}."
    # A few dozen honest ratios with a low COD often pass the share by luck.
    bell = float(special.erf(0.02 / np.sqrt(2) / max(min(each.std() for each in logs), 1e-9)))
    lucky = bell < _BUNCHED_SHARE and special.bdtrc(most - 1, n, bell) * _WINDOWS > _CHANCE
    if most / n >= _BUNCHED_SHARE and lucky:
        return Sign(*test, False, f"{evidence} Chance could give that in so few.")
    return Sign(*test, most / n >= _BUNCHED_SHARE, evidence)


def _spike(logs: list[FloatArray], sales: str) -> Sign:
    """Finds the chasing of a few sales, which leaves the bulk of the ratios as they were."""
    test = (
        "A spike at one ratio",
        f"{_SPIKE_SHARE:.0%} more of them lie at one point than those around it would suggest",
    )
    if (n := len(logs[0])) < FEWEST:
        return Sign(*test, *_too_few(n, sales))

    def tallest(ordered: FloatArray) -> tuple[bool, float, int, float]:
        # Narrow beside the spread, so that an honest peak is level across the window's sides.
        reach = float(np.clip((ordered[3 * n // 4] - ordered[n // 4]) / 30, 0.001, 0.005))
        inside, point = _densest(ordered, reach)
        near = int(np.sum(np.abs(ordered - point) <= 5 * reach))
        excess = inside - (near - inside) / 4
        chance = special.bdtrc(inside - 1, near, 1 / 5) * n  # it might have been at any of them
        return bool(excess >= _SPIKE_SHARE * n and chance < _CHANCE), excess, inside, point

    found, excess, inside, point = max(map(tallest, logs))
    evidence = (
        f"Of {n:,} {sales}, {inside:,} are at {np.exp(point):.3f} or next to it, where those "
        f"around suggest {inside - excess:,.0f}."
    )
    return Sign(*test, found, evidence)


def _too_uniform(study: Study) -> Sign:
    least, _ = study.standard.range_for("cod") or (0, 0)
    test = "A COD too good to be true", f"Its whole interval is below {formatting.quantity(least)}"
    if len(study.every) < FEWEST:
        return Sign(*test, *_too_few(len(study.every)))
    cod = study.measure(study.every, only=["cod"])[0]["cod"]
    evidence = f"The COD is {cod.figure:.2f} ({cod.low:.2f} to {cod.high:.2f})."
    return Sign(*test, cod.high < least, evidence)
