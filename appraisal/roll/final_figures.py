"""The last step of a roll's rules: each value's land, improvements and range."""

import numpy as np
import pyarrow as pa

from appraisal.arrays import BoolArray, FloatArray
from appraisal.roll.buildings import in_classes
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import ADJUSTMENT_COLUMNS
from appraisal.roll.worksheet import Worksheet
from appraisal.valuation.amounts import round_to_dollars, to_dollar_column, to_floats


def _other_buildings(sheet: Worksheet, entries: pa.Table) -> tuple[BoolArray, FloatArray]:
    """Return the rows whose value is from the approach, and what their other buildings add."""
    from_model = ~np.isnan(sheet.value) & (sheet.adjustments.get("by_prior", 0) == 0)
    has_estimate = from_model & np.asarray(entries["model_value"].is_valid())
    return from_model, np.where(has_estimate, sheet.adjustments.get("by_buildings", 0), 0.0)


def final_land(
    sheet: Worksheet, entries: pa.Table, plan: RollPlan, secondary: BoolArray, has_own: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """Return the unrounded land, and the rows that are all land. A share skips `has_own` rows."""
    values, model_values = sheet.value, to_floats(entries["model_value"])
    _, other_buildings = _other_buildings(sheet, entries)
    # Other buildings add no land, so a stated land share applies only to the main building's
    # part of the final value: value * model value / (model value + other buildings).
    has_others = other_buildings > 0
    combined = model_values + other_buildings
    main_values = np.divide(values * model_values, combined, values.copy(), where=has_others)
    # The last share, NaN, is the one that NO_CLASS indexes.
    class_shares = np.array([*(c.land_share for c in plan.classes), None], np.float64)
    shares = np.where(secondary | has_own, np.nan, class_shares[np.asarray(entries["part"])])
    land = np.where(np.isnan(shares), sheet.land, round_to_dollars(main_values * shares))
    # A parcel that was all land stays so, whatever the rules and overrides make of its value.
    split_by_file = in_classes(entries, plan, lambda c: c.stated or c.land_from_prior) & ~secondary
    was_all_land = split_by_file & (to_floats(entries["model_land"]) == model_values)
    is_all_land = (shares == 1) | (was_all_land & (model_values > 0))
    return np.where(is_all_land, values, land), is_all_land


def final_columns(
    sheet: Worksheet, entries: pa.Table, land: FloatArray, assessed: FloatArray
) -> dict[str, pa.Array]:
    """Return the final columns. Improvements take what the land leaves, so the two add up."""
    from_model, other_buildings = _other_buildings(sheet, entries)
    amounts = {"value": sheet.value}
    for end in ("low", "high"):
        limits = (to_floats(entries[f"model_{end}"]) + other_buildings).clip(0)
        amounts[end] = np.where(from_model, limits, np.nan)
    amounts |= {"land": land, "building": sheet.value - land, "assessed": assessed}
    columns = {name: to_dollar_column(column) for name, column in amounts.items()}
    outcomes = {name: sheet.outcomes[name] for name in sheet.outcomes.column_names}
    no_adjustments = dict.fromkeys(ADJUSTMENT_COLUMNS, np.zeros(len(land), np.int64))
    return columns | outcomes | no_adjustments | sheet.adjustments
