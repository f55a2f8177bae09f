"""One parcel's value, dollar by dollar."""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from appraisal import formatting
from appraisal.approaches.protocol import Estimate
from appraisal.formula.flags import EXTRAPOLATION_CODES
from appraisal.roll.plan import Rules
from appraisal.roll.rules import STEPS
from appraisal.tables.table import Table
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.values import whole_dollars


@dataclass(frozen=True)
class LineItem:
    term: str
    level: str
    quantity: float  # NaN, like the rate and the amount, where the term has no result
    rate: float
    amount: float  # in whole dollars
    part: str = ""
    factor: bool = False  # the rate multiplies the lines before it
    inner: tuple["LineItem", ...] = ()  # those that it stands for


@dataclass(frozen=True)
class Breakdown:
    items: list[LineItem]
    mean_low: float  # the 90% limits for the mean price of properties just like it
    mean_high: float
    extrapolated: bool


def break_down(appraisal: Appraisal, parcels: Table, position: int) -> Breakdown:
    return itemise(appraisal.estimate(appraisal.prepare(parcels)[0].take(np.array([position]))))


def itemise(estimate: Estimate, at: int = 0) -> Breakdown:
    """The amounts total the value exactly: a last line carries what rounding each one left."""
    items = []
    for line in estimate.lines:
        known = not np.isnan(line.quantity[at])
        named = line.levels and line.slot is not None and known
        items.append(
            LineItem(
                line.term,
                line.levels[line.slot[at]] if named and line.slot is not None else "",
                float(line.quantity[at]),
                float(line.rate[at]) if known else np.nan,
                float(whole_dollars(line.amount[at : at + 1])[0]),
                line.part,
                line.factor,
            )
        )
    rounding = float(whole_dollars(estimate.total)[at]) - sum(item.amount for item in items)
    if abs(rounding) > 0:
        items.append(LineItem("Rounding", "", np.nan, np.nan, rounding))
    low, high = (float(estimate.columns[end][at]) for end in ("mean_low", "mean_high"))
    beyond = any(flag.code in EXTRAPOLATION_CODES and at in flag.rows for flag in estimate.flags)
    return Breakdown(items, max(low, 0), high, beyond)


def folded(items: list[LineItem]) -> list[LineItem]:
    """Dozens of small two-way factors read better as one line."""
    found: list[LineItem] = []
    for together, run in groupby(items, lambda item: item.factor and item.part == "together"):
        inner = tuple(run)
        if together and len(inner) > 1:
            rate, amount = math.prod(i.rate for i in inner), sum(i.amount for i in inner)
            title = "Its characteristics in combination"
            inner = (LineItem(title, "", np.nan, rate, amount, factor=True, inner=inner),)
        found += inner
    return found


def rule_items(entry: dict[str, Any], rules: Rules) -> list[LineItem]:
    """From the model's value to the roll's. A rule that moved nothing has no line."""
    before_rounding = (entry["model_value"] or 0) + sum(
        entry[step] for step in STEPS[: STEPS.index("by_rounding")]
    )
    step = next((t.step for t in reversed(rules.tiers) if t.start <= before_rounding), 1)
    others = (
        f"The {rules.size} of its other buildings, added to this one's"
        if rules.add_area
        else "Its other buildings, without their land"
    )
    titles = {
        "by_buildings": others
        if entry["by_buildings"] > 0
        else "Land, which is counted on the main card"
        if rules.buildings == "cards"
        else "Left out, since only its main row is valued"
        if rules.for_buildings == "main"
        else "Valued with the parcel as a whole",
        "by_prior": "Its prior value, kept",
        "by_identical": "To equal its identical units",
        "by_factor": "Appraiser's factor",
        "by_rounding": f"Rounded {'down ' * rules.round_down}to {formatting.dollars(step)}",
        "by_minimum": f"Raised to the minimum of {formatting.dollars(rules.minimum)}",
        "by_override": "Appraiser's override",
    }
    return [
        LineItem(
            titles[name],
            "",
            np.nan,
            entry["factor"] if name == "by_factor" else np.nan,
            entry[name],
            factor=name == "by_factor",
        )
        for name in STEPS
        if entry[name]
    ]
