"""A sensible first try at each method of finding the trend."""

from collections.abc import Sequence

from appraisal.tables.levels import MOST_LEVELS
from appraisal.tables.names import best_named, suggests
from appraisal.tables.profile import ColumnProfile
from appraisal.trends.adjustment import TimeAdjustment


def usual_controls(columns: Sequence[ColumnProfile], neighborhood: str) -> tuple[str, ...]:
    """The characteristics that most change the mix of what sells."""
    usable = [c.name for c in columns if c.type == "number" or 1 < c.distinct <= MOST_LEVELS]
    sizes = [name for name in usable if suggests(name, "size")]
    picks = [
        best_named([name for name in sizes if not suggests(name, "land")], "living area"),
        best_named(sizes, "land"),
        best_named(usable, "year built") or best_named(usable, "age"),
        best_named(usable, "grade"),
        best_named(usable, "property class"),
        neighborhood if neighborhood in usable else None,
    ]
    return tuple(dict.fromkeys(filter(None, picks)))


def rival_methods(
    chosen: TimeAdjustment, controls: tuple[str, ...], prior_value: str
) -> list[TimeAdjustment]:
    """The estimated methods other than the chosen one, in its shape, to check it against."""
    rivals = [
        TimeAdjustment(method="regression", shape=chosen.shape, columns=controls),
        *(
            [TimeAdjustment(method="ratio", shape=chosen.shape, value=prior_value)]
            if prior_value
            else []
        ),
        TimeAdjustment(method="resales", shape=chosen.shape),
    ]
    return [rival for rival in rivals if rival.method != chosen.method]
