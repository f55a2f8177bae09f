"""Tell when prior values are plainly a fraction of market value, as many states require."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from appraisal.automatic.class_sales import ClassSample
from appraisal.automatic.trend_factor import TrendFactor, measure_trend_factor
from appraisal.classes.definitions import ClassDefinition
from appraisal.dictionary.class_words import HOMES
from appraisal.errors import AppraisalError

# Prior values are a fraction of market if their median ratio is under the level, and its whole
# confidence interval is under the limit.
_FRACTION_LEVEL, _FRACTION_LIMIT = 0.75, 0.85
_MAX_LEVEL_GAP = 3  # times, between classes. Some states assess business at 2.5 times homes.
_MAX_FACTOR = 1_000


@dataclass(frozen=True)
class PriorLevel:
    """The share of market value that a class's prior values stand at."""

    share: float
    basis: str
    is_borrowed: bool = False  # it was measured in another class


def measured_factor(sample: ClassSample | None) -> TrendFactor | None:
    """Return the trend factor of a class's sales, or None if they cannot show one."""
    if sample and sample.sales:
        with suppress(AppraisalError):
            measured = measure_trend_factor(sample.sales)
            return measured if 1 / _MAX_FACTOR < measured.factor < _MAX_FACTOR else None
    return None


def fractional_level(
    classes: Sequence[ClassDefinition], index: int, factors: Sequence[TrendFactor | None]
) -> PriorLevel | None:
    """Return the level of a class's prior values, or None unless it is plainly a fraction.

    The class with the most sales shows whether the office assesses at a fraction. The few sales of
    land or of stores do not show it alone, since those that sell are often unlike the rest.
    """
    measured = {c.name: factor for c, factor in zip(classes, factors, strict=True) if factor}
    if not measured:
        return None
    leader = max(measured, key=lambda name: measured[name].sales)
    usual, own = measured[leader], factors[index]
    is_own_fraction = own and classes[index].kind in HOMES and _is_fraction(own)
    if not (_is_fraction(usual) or is_own_fraction):
        return None
    if own and (is_own_fraction or 1 / _MAX_LEVEL_GAP < own.factor / usual.factor < _MAX_LEVEL_GAP):
        level = f"Its prior values are at {1 / own.factor:.0%} of market, and are brought up to it."
        share = round(1 / own.factor, 4)
        return PriorLevel(share, f"{level} {own.basis}") if share < 1 else None
    basis = (
        f"The prior values of {leader} are at {1 / usual.factor:.0%} of market. This class's own "
        "sales cannot show its level, so its prior values are brought up by as much. Check that "
        "the two are assessed at the same level."
    )
    return PriorLevel(round(1 / usual.factor, 4), basis, is_borrowed=True)


def _is_fraction(measured: TrendFactor) -> bool:
    return 1 / measured.factor < _FRACTION_LEVEL and 1 / measured.low < _FRACTION_LIMIT
