"""A roll's second stage: the office's rules and overrides, each recorded as the dollars it adds."""

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.arrays import BoolArray, FloatArray
from appraisal.roll.buildings import apply_building_rule, is_secondary, parcel_keys
from appraisal.roll.office_rules import RollRules
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import ADJUSTMENT_COLUMNS
from appraisal.roll.worksheet import RuleCause, Worksheet
from appraisal.tables.groups import group_codes
from appraisal.tables.text import factorize_text, join_text
from appraisal.valuation.amounts import round_to_dollars, to_dollar_column, to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.ids import is_repeated
from appraisal.valuation.outcomes import ValueStatus

_MAX_EQUALIZING_CHANGE = 0.1  # a unit that moves further than this needs review


def apply_rules(entries: pa.Table, plan: RollPlan) -> pa.Table:
    """Return the entries with their final values, statuses and adjustments.

    They must include all the rows of each parcel, and all of each set of identical units.
    """
    rules = plan.rules
    outcomes = pa.table({name: entries[f"model_{name}"] for name in ("status", "reason", "cause")})
    sheet = Worksheet(to_floats(entries["model_value"]), to_floats(entries["model_land"]), outcomes)

    # Several buildings
    shared = is_repeated(parcel_keys(entries, plan))
    main = apply_building_rule(sheet, entries, plan, shared)
    secondary = is_secondary(main)
    merged = secondary & rules.building_rule.merges_rows

    # Prior values and identical units
    keeps_prior = np.asarray(entries["carried"]).copy()
    keeps_prior[main[keeps_prior & merged]] = True
    priors = round_to_dollars(to_floats(entries["prior"]))
    keeps_prior &= np.isnan(sheet.value) & (priors > 0) & ~merged
    sheet.adjust("by_prior", keeps_prior, priors)
    sheet.set(keeps_prior, status=ValueStatus.REVIEW)
    sheet.warn(keeps_prior, RuleCause.PRIOR_VALUE_KEPT)
    if rules.identical_columns:
        _equalize_identical_units(sheet, entries, ~shared & ~keeps_prior)

    # Factors, rounding, the minimum, and values set by an appraiser
    factors, set_values = to_floats(entries["factor"]), to_floats(entries["fixed"])
    if (factored := factors != 1).any():
        sheet.adjust("by_factor", factored, np.maximum(round_to_dollars(sheet.value * factors), 1))
        sheet.land = round_to_dollars(sheet.land * factors)
    if rules.tiers:
        sheet.adjust("by_rounding", ~keeps_prior, round_by_tiers(sheet.value, rules))
    sheet.adjust("by_minimum", ~secondary & (sheet.value < rules.minimum), rules.minimum)
    is_set = ~np.isnan(set_values) & ~merged
    sheet.adjust("by_override", is_set, set_values)

    valued = ~np.isnan(sheet.value)
    reviewed = is_set | np.asarray(entries["accepted"])
    sheet.set(valued & reviewed, status=ValueStatus.OK, reason=None, cause=None)
    if merged.any():
        main_rows = pa.array(np.asarray(entries["row"])[main], mask=~merged).cast(pa.string())
        reasons = join_text("The parcel's value is in its main row, ", main_rows)
        sheet.set(merged & valued[main], status=ValueStatus.OK, reason=reasons, cause=None)
    return set_columns(entries, shared=shared, **_final_columns(sheet, entries, plan, secondary))


def round_by_tiers(values: FloatArray, rules: RollRules) -> FloatArray:
    """Round each value to its tier's step, unless that would make it zero."""
    if not rules.tiers:
        return values
    tiers = np.searchsorted([tier.start for tier in rules.tiers], values, "right")
    steps = np.array([1, *(tier.step for tier in rules.tiers)])[tiers]
    rounded = np.floor(values / steps + (0 if rules.round_down else 0.5)) * steps
    return np.where(rounded > 0, rounded, values)


def assessed_values(values: FloatArray, rules: RollRules) -> FloatArray:
    """Apply the assessment level, in whole millionths so that half a dollar is exactly half."""
    level = rules.assessment_level
    return np.floor((values * round(level * 1e6) + 5e5) / 1e6) if level else values


def _equalize_identical_units(sheet: Worksheet, entries: pa.Table, eligible: BoolArray) -> None:
    """Give each set of identical units in a class its median value and median land value."""
    units, _ = factorize_text(entries["unit"])
    mask = eligible & (units >= 0) & ~np.isnan(sheet.value)
    groups = group_codes(units[mask], np.asarray(entries["part"])[mask])
    amounts = np.column_stack([sheet.value, sheet.land])
    medians = pd.DataFrame(amounts[mask]).groupby(groups).transform("median")
    amounts[mask] = round_to_dollars(medians.to_numpy())
    values, sheet.land = amounts.T
    moved_far = np.abs(values / sheet.value.clip(1) - 1) > _MAX_EQUALIZING_CHANGE
    sheet.adjust("by_identical", mask, values)
    sheet.warn(mask & moved_far, RuleCause.FAR_FROM_IDENTICAL_UNITS)


def _final_columns(
    sheet: Worksheet, entries: pa.Table, plan: RollPlan, secondary: BoolArray
) -> dict[str, pa.Array]:
    """Return the final columns. Improvements take what the land leaves, so the two add up."""
    values, model_values = sheet.value, to_floats(entries["model_value"])
    no_adjustments = dict.fromkeys(ADJUSTMENT_COLUMNS, np.zeros(len(values), np.int64))
    adjustments = no_adjustments | sheet.adjustments
    from_model = ~np.isnan(values) & (adjustments["by_prior"] == 0)
    other_buildings = np.where(from_model & ~np.isnan(model_values), adjustments["by_buildings"], 0)

    # Other buildings add no land, so a stated land share applies only to the main building's
    # part of the final value: value * model value / (model value + other buildings).
    has_others = other_buildings > 0
    combined = model_values + other_buildings
    main_values = np.divide(values * model_values, combined, values.copy(), where=has_others)
    # The last share, NaN, is the one that NO_CLASS indexes.
    class_shares = np.array([*(c.land_share for c in plan.classes), None], np.float64)
    shares = np.where(secondary, np.nan, class_shares[np.asarray(entries["part"])])
    land = np.where(np.isnan(shares), sheet.land, round_to_dollars(main_values * shares))
    land = np.where(shares == 1, values, np.minimum(round_by_tiers(land, plan.rules), values))

    amounts = {"value": values}
    for end in ("low", "high"):
        limits = (to_floats(entries[f"model_{end}"]) + other_buildings).clip(0)
        amounts[end] = np.where(from_model, limits, np.nan)
    amounts |= {"land": land, "building": values - land}
    amounts["assessed"] = assessed_values(values, plan.rules)
    columns = {name: to_dollar_column(column) for name, column in amounts.items()}
    outcomes = {name: sheet.outcomes[name] for name in sheet.outcomes.column_names}
    return columns | outcomes | adjustments
