"""A model's rates as a table to key into a CAMA system, with instructions for applying them."""

from collections.abc import Sequence

import pyarrow as pa

from appraisal import formatting
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.rate_model import AMOUNT_PARTS, RateEquation, RateModel, RateTerm
from appraisal.formula.syntax import node_label
from appraisal.preparation.edits import CellCorrection, Edit
from appraisal.roll.plan import RollRules
from appraisal.tables.numbers import format_plain_number

_POOLED_GROUP = "(all others)"
_INVERSE_STEPS = {
    "ln": "Raise e to that power.",
    "^": "Raise it to the power 1 ÷ {}.",
    "/": "Multiply by {}.",
    "*": "Divide by {}.",
}


def build_rate_table(model: RateModel, as_text: bool = False) -> pa.Table:
    """Return a row for each rate. `as_text` keeps small rates out of scientific notation."""
    convert = format_plain_number if as_text else float
    if isinstance(model.pooled, MarketTables):
        return model.pooled.rate_table(convert)
    rows = [
        {
            "Group": group or _POOLED_GROUP,
            "Part": term.part,
            "Term": term.title,
            "Level": level,
            "Rate": convert(rate),
            "Use": _describe_use(term, level),
        }
        for group, equation in ({"": model.pooled} | model.groups).items()
        for term in equation.terms
        for level, rate in term.rates.items()
    ]
    table = pa.Table.from_pylist(rows)
    return table if model.groups else table.drop_columns("Group")


def _describe_use(term: RateTerm, level: str) -> str:
    if level in term.zero_only_levels:
        return "only where the quantity is 0"
    if term.quantity is None:
        return "add the rate" if term.kind == "amount" else "multiply by the rate"
    quantity, center = node_label(term.quantity), format_plain_number(term.center)
    if term.kind == "amount":
        return f"add rate × ({quantity})"
    if term.kind == "exponent":
        return f"multiply by (({quantity}) ÷ {center}) ^ rate"
    exponent = f"{quantity} − {center}" if term.center else quantity
    return f"multiply by rate ^ ({exponent})"


def rate_instructions(model: RateModel, edits: Sequence[Edit], rules: RollRules) -> list[str]:
    """Return the steps from a parcel's characteristics to its value, as sentences."""
    steps = [f"First: {edit.describe()}." for edit in edits if not isinstance(edit, CellCorrection)]
    if isinstance(model.pooled, MarketTables):
        steps += model.pooled.instructions()
    else:
        if model.group_by:
            steps.append(
                f"Use the group for the parcel's {node_label(model.group_by)}. If there is none, "
                f"or it lacks one of the parcel's levels, use {_POOLED_GROUP}."
            )
        steps += _equation_steps(model.pooled)
        for group, equation in ({"": model.pooled} | model.groups).items():
            if equation.level != 1:
                for_group = f" for {group or _POOLED_GROUP}" if model.groups else ""
                steps.append(
                    f"Multiply by the level of {format_plain_number(equation.level)}{for_group}."
                )
    return [
        *steps,
        "Round to the nearest dollar.",
        *(f"{rule}." for rule in rules.describe_value_rules()),
    ]


def _equation_steps(equation: RateEquation) -> list[str]:
    parts = {term.part for term in equation.terms}
    subtotals = [
        f"the {part} amounts" + (f" × the {part} factors" if f"{part} factor" in parts else "")
        for part in AMOUNT_PARTS
        if part in parts
    ]
    steps = [f"Add up {formatting.comma_list(subtotals)}."]
    if "general factor" in parts:
        steps.append("Multiply by the general factors.")
    for operation, node in reversed(equation.response.steps):
        steps.append(_INVERSE_STEPS[operation].format(node_label(node)))
    return steps
