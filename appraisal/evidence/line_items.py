"""The line items that add up to one parcel's value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.approaches.protocol import (
    EQUATION_FOR,
    INTERACTION_PART,
    ValuationModel,
    ValueEstimate,
)
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level, label_sentence, label_term
from appraisal.errors import AppraisalError
from appraisal.formula.flags import EXTRAPOLATION_CODES
from appraisal.roll.office_rules import BuildingRule, RollRules
from appraisal.roll.schema import ADJUSTMENT_COLUMNS, LedgerEntry
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table
from appraisal.valuation.amounts import round_to_dollars
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.outcomes import ValueStatus
from appraisal.valuation.values import estimator_for_file, value


@dataclass(frozen=True)
class LineItem:
    """One term's or rule's share of a value. A figure that does not apply is NaN."""

    term: str
    level: str = ""
    quantity: float = np.nan
    rate: float = np.nan
    amount: float = np.nan  # in whole dollars
    part: str = ""
    factor: bool = False  # whether the rate multiplies the lines before it
    components: tuple["LineItem", ...] = ()  # the lines that this one combines


@dataclass(frozen=True)
class ValueBreakdown:
    """An approach's line items for one parcel."""

    items: list[LineItem]
    mean_low: float  # the 90% confidence interval for the mean price of identical properties
    mean_high: float
    extrapolated: bool

    def combine_interactions(self) -> list[LineItem]:
        """Return the items with one line for each run of interactions, as there can be dozens."""
        combined: list[LineItem] = []
        for is_interaction, run in groupby(self.items, lambda item: item.part == INTERACTION_PART):
            lines = tuple(run)
            if is_interaction and len(lines) > 1:
                rate = math.prod(line.rate for line in lines)
                amount = sum(line.amount for line in lines)
                total = LineItem("Its characteristics in combination", rate=rate, amount=amount)
                lines = (replace(total, factor=True, components=lines),)
            combined.extend(lines)
        return combined


def label_line_items(items: Sequence[LineItem], dictionary: DataDictionary) -> list[LineItem]:
    """Return a model's line items for display, with labels, units and the labels of levels."""
    labeled = []
    for item in items:
        if item.term in dictionary:
            term = dictionary.label_with_unit(item.term)
        else:
            term = label_term(item.term, dictionary)
        category = item.term.rpartition(" by ")[2]  # as in "area by grade"
        level = label_level(category, item.level, dictionary)
        if item.level.startswith(EQUATION_FOR):
            level = label_sentence(item.level, dictionary)
        components = tuple(label_line_items(item.components, dictionary))
        labeled.append(replace(item, term=term, level=level, components=components))
    return labeled


def explain(
    model: ValuationModel,
    parcels: Table | pd.DataFrame,
    position: int = 0,
    dictionary: DataDictionary = NO_DICTIONARY,
) -> pd.DataFrame:
    """Return the line items of the parcel at that position in the frame that `value` returns.

    The amounts add up to its value exactly. `dictionary` is that of the parcels, as for `value`.
    """
    table = as_table(parcels)
    rows = np.sort(np.r_[table.row_numbers, [row.row for row in table.set_aside if row.broken]])
    if not 0 <= position < len(rows):
        raise AppraisalError(f"There is no position {position} among {len(rows):,} parcels.")
    parcel = table.take(np.flatnonzero(table.row_numbers == rows[position]))
    if not len(parcel):
        raise AppraisalError(f"Row {rows[position]:.0f} is broken, so it has no value.")
    result = value(model, parcel, dictionary=dictionary).iloc[0]
    if result["status"] == ValueStatus.UNVALUED:
        raise AppraisalError(f"That parcel has no value: {result['reason']}.")
    estimator = estimator_for_file(model, parcel, at_sale_date=False, dictionary=dictionary)
    items = itemize_parcel(estimator, parcel, 0).items
    columns = ["term", "level", "quantity", "rate", "amount", "factor"]
    return pd.DataFrame(map(vars, items), columns=columns)


def itemize_parcel(estimator: ParcelEstimator, parcels: Table, position: int) -> ValueBreakdown:
    """Value the parcel at that position, and return its line items."""
    prepared = estimator.prepare(parcels)[0]
    return itemize_estimate(estimator.estimate(prepared.take(np.array([position]))))


def itemize_estimate(estimate: ValueEstimate) -> ValueBreakdown:
    """Return the line items of a one-parcel estimate. A rounding line makes them add up exactly."""
    items = []
    for line in estimate.line_items:
        quantity = float(line.quantity[0])
        level, rate = "", np.nan  # for a blank
        if not math.isnan(quantity):
            rate = float(line.rate[0])
            if line.levels and line.level_index is not None:
                level = line.levels[line.level_index[0]]
        amount = float(round_to_dollars(line.amount)[0])
        items.append(LineItem(line.term, level, quantity, rate, amount, line.part, line.is_factor))
    rounding = float(round_to_dollars(estimate.total)[0]) - sum(item.amount for item in items)
    if abs(rounding) > 0:
        items.append(LineItem("Rounding", amount=rounding))
    no_range = np.full(1, np.nan)
    low, high = (float(estimate.columns.get(end, no_range)[0]) for end in ("mean_low", "mean_high"))
    extrapolated = any(len(f.rows) for f in estimate.flags if f.code in EXTRAPOLATION_CODES)
    return ValueBreakdown(items, max(low, 0), high, extrapolated)


def itemize_rules(entry: LedgerEntry, rules: RollRules) -> list[LineItem]:
    """Return a line for each rule or override that changed a ledger entry's model value."""
    earlier_steps = ADJUSTMENT_COLUMNS[: ADJUSTMENT_COLUMNS.index("by_rounding")]
    unrounded = (entry.model_value or 0) + sum(getattr(entry, step) for step in earlier_steps)
    unit = next((tier.step for tier in reversed(rules.tiers) if tier.start <= unrounded), 1)
    rounded = "Rounded down" if rules.round_down else "Rounded"
    titles = {
        "by_buildings": _buildings_title(entry, rules),
        "by_prior": "Its prior value, kept",
        "by_identical": "To equal its identical units",
        "by_factor": "Appraiser's factor",
        "by_rounding": f"{rounded} to {formatting.dollars(unit)}",
        "by_minimum": f"Raised to the minimum of {formatting.dollars(rules.minimum)}",
        "by_override": "Appraiser's override",
    }
    items = []
    for step in ADJUSTMENT_COLUMNS:
        if amount := getattr(entry, step):
            is_factor = step == "by_factor"
            rate = entry.factor if is_factor else np.nan
            items.append(LineItem(titles[step], rate=rate, amount=amount, factor=is_factor))
    return items


def _buildings_title(entry: LedgerEntry, rules: RollRules) -> str:
    amount = entry.by_buildings
    if amount > 0 and rules.building_rule is BuildingRule.ADD_AREA:
        return f"The {rules.size_column} of its other buildings, added to this one's"
    if amount > 0:
        return "Its other buildings, without their land"
    if rules.building_rule is BuildingRule.EACH_CARD and amount != -(entry.model_value or 0):
        return "Land, which is counted on the main card"
    if rules.building_rule is BuildingRule.LARGEST_ONLY:
        return "Left out, since only its main row is valued"
    return "Valued with the parcel as a whole"
