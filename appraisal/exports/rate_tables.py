"""A schedule as tables to key into a CAMA system."""

from collections.abc import Sequence

import pyarrow as pa

from appraisal import formatting
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.schedule import Formula, Rate, Schedule
from appraisal.formula.syntax import label
from appraisal.preparation.edits import Correction, Edit
from appraisal.roll.plan import Rules
from appraisal.tables.numbers import plain_number

_POOLED = "(all others)"


def rate_table(schedule: Schedule, as_text: bool = False) -> pa.Table:
    """As text, a small rate is not written with an exponent."""
    spell = plain_number if as_text else float
    if isinstance(schedule.pooled, MarketTables):
        return schedule.pooled.rate_table(spell)
    rows = [
        {
            "Group": group or _POOLED,
            "Part": rate.part,
            "Term": rate.title,
            "Level": level,
            "Rate": spell(figure),
            "Use": "only where the quantity is 0" if level in rate.idle else _use(rate),
        }
        for group, formula in ({"": schedule.pooled} | schedule.groups).items()
        for rate in formula.rates
        for level, figure in rate.rates.items()
    ]
    return pa.Table.from_pylist(rows).drop_columns(["Group"] * (not schedule.groups))


def _use(rate: Rate) -> str:
    if rate.quantity is None:
        return "add the rate" if rate.kind == "amount" else "multiply by the rate"
    quantity, centre = label(rate.quantity), plain_number(rate.centre)
    if rate.kind == "amount":
        return f"add rate × ({quantity})"
    if rate.kind == "exponent":
        return f"multiply by (({quantity}) ÷ {centre}) ^ rate"
    return f"multiply by rate ^ ({quantity}{f' − {centre}' * bool(rate.centre)})"


def how_to_apply(schedule: Schedule, edits: Sequence[Edit], rules: Rules) -> list[str]:
    steps = [f"First: {e.describe()}." for e in edits if not isinstance(e, Correction)]
    last = ["Round to the nearest dollar.", *(f"{rule}." for rule in rules.on_values())]
    if isinstance(schedule.pooled, MarketTables):
        return [*steps, *schedule.pooled.steps(), *last]
    if schedule.group_by:
        steps.append(
            f"Use the group for the parcel's {label(schedule.group_by)}. If there is none, or it "
            f"lacks one of the parcel's levels, use {_POOLED}."
        )
    steps += _steps(schedule.pooled)
    steps += [
        f"Multiply by the level of {plain_number(formula.level)}"
        + f" for {group or _POOLED}" * bool(schedule.groups)
        + "."
        for group, formula in ({"": schedule.pooled} | schedule.groups).items()
        if formula.level != 1
    ]
    return [*steps, *last]


def _steps(formula: Formula) -> list[str]:
    parts = {rate.part for rate in formula.rates}
    sides = [
        f"the {side} amounts" + f" × the {side} factors" * (f"{side} factor" in parts)
        for side in ("building", "land", "other")
        if side in parts
    ]
    steps = [f"Add up {formatting.comma_list(sides)}."]
    steps += ["Multiply by the general factors."] * ("general factor" in parts)
    undoing = {
        "ln": "Raise e to that power.",
        "^": "Raise it to the power 1 ÷ {}.",
        "/": "Multiply by {}.",
        "*": "Divide by {}.",
    }
    return steps + [undoing[sign].format(label(n)) for sign, n in reversed(formula.response.steps)]
