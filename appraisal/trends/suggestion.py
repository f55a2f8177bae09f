"""Default settings for the methods of estimating a time trend."""

from collections.abc import Sequence

from appraisal.tables.levels import MAX_CATEGORY_LEVELS
from appraisal.tables.names import best_name_match, name_suggests
from appraisal.tables.profile import ColumnProfile
from appraisal.trends.adjustment import TimeAdjustment


def suggest_trend_controls(columns: Sequence[ColumnProfile], neighborhood: str) -> tuple[str, ...]:
    """Return the characteristics to hold constant: those that most change the mix of what sells."""
    usable = [
        c.name for c in columns if c.type == "number" or 1 < c.distinct <= MAX_CATEGORY_LEVELS
    ]
    sizes = [name for name in usable if name_suggests(name, "size")]
    controls = [
        best_name_match([name for name in sizes if not name_suggests(name, "land")], "living area"),
        best_name_match(sizes, "land"),
        best_name_match(usable, "year built") or best_name_match(usable, "age"),
        best_name_match(usable, "grade"),
        best_name_match(usable, "property class"),
        neighborhood if neighborhood in usable else None,
    ]
    return tuple(dict.fromkeys(filter(None, controls)))


def alternative_time_methods(
    chosen: TimeAdjustment, controls: tuple[str, ...], prior_value: str
) -> list[TimeAdjustment]:
    """Return the other estimated methods, with the same shape, to check the chosen one against."""
    methods = [TimeAdjustment(method="regression", shape=chosen.shape, columns=controls)]
    if prior_value:
        methods.append(TimeAdjustment(method="ratio", shape=chosen.shape, value=prior_value))
    methods.append(TimeAdjustment(method="resales", shape=chosen.shape))
    return [time for time in methods if time.method != chosen.method]
