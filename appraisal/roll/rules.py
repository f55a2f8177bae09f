"""A roll's second stage: the office's rules and overrides, each recorded as the dollars it adds."""

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.roll.buildings import (
    apply_building_rule,
    find_main_rows,
    in_classes,
    is_secondary,
    parcel_keys,
)
from appraisal.roll.final_figures import final_columns, final_land
from appraisal.roll.office_rules import BuildingRule, RollRules, format_share
from appraisal.roll.plan import RollPlan
from appraisal.roll.schema import NO_CLASS
from appraisal.roll.worksheet import RuleCause, Worksheet
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.text import factorize_text, join_text
from appraisal.valuation.amounts import round_to_dollars, to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.ids import is_repeated
from appraisal.valuation.outcomes import ValueStatus, has_status
from appraisal.valuation.parcel_rows import parcel_priors, sum_by_parcel

_MAX_EQUALIZING_CHANGE = 0.1  # a unit that moves further than this needs review


def apply_rules(entries: pa.Table, plan: RollPlan) -> pa.Table:
    """Return the entries with their final values, statuses and adjustments.

    They must include all the rows of each parcel, and all of each set of identical units.
    """
    is_current = not plan.rules.from_version_1
    building_rule = plan.rules.building_rule
    outcomes = pa.table({name: entries[f"model_{name}"] for name in ("status", "reason", "cause")})
    sheet = Worksheet(to_floats(entries["model_value"]), to_floats(entries["model_land"]), outcomes)
    priors = round_to_dollars(to_floats(entries["prior"]))
    has_prior = priors >= 0 if is_current else priors > 0
    keeps_prior = np.asarray(entries["carried"]).copy()

    # Several buildings
    shared = is_repeated(parcel_keys(entries, plan))
    main = find_main_rows(entries, plan, shared)
    is_stated = in_classes(entries, plan, lambda c: c.stated)
    will_keep_prior = keeps_prior & has_prior & (is_current and not building_rule.merges_rows)
    merged = apply_building_rule(sheet, entries, plan, main, is_stated | will_keep_prior)
    secondary = is_secondary(main) & (building_rule is not BuildingRule.EVERY_ROW)
    classes = _parcel_classes(entries, plan, main)
    rule_masks = _rule_masks(plan, classes)

    # Prior values and identical units
    keeps_prior[main[keeps_prior & merged]] = True
    keeps_prior &= np.isnan(sheet.value) & has_prior & ~merged
    keeps_own_land = is_stated | _keep_prior_values(sheet, entries, keeps_prior, priors)
    if any(rules.identical_columns for rules in rule_masks):
        _equalize_identical_units(sheet, entries, ~shared & ~keeps_prior & ~is_stated)

    # Factors, rounding and the minimum. A kept value and a value of zero stay as they are.
    factors, set_values = to_floats(entries["factor"]), to_floats(entries["fixed"])
    is_kept = in_classes(entries, plan, lambda c: c.stated and c.stated.factor == 1)
    is_kept |= (keeps_prior | (sheet.value == 0)) & is_current
    if (factored := (factors != 1) & ~(is_kept & (sheet.value == 0))).any():
        sheet.adjust("by_factor", factored, np.maximum(round_to_dollars(sheet.value * factors), 1))
        sheet.land = round_to_dollars(sheet.land * factors)
    for rules, mask in rule_masks.items():
        if rules.tiers:
            rounded = round_by_tiers(sheet.value, rules)
            sheet.adjust("by_rounding", mask & ~keeps_prior & ~is_kept, rounded)
        too_low = mask & ~secondary & ~is_kept & (sheet.value < rules.minimum)
        sheet.adjust("by_minimum", too_low, rules.minimum)

    # Values set by an appraiser, and changes that need one's review
    is_set = ~np.isnan(set_values) & ~merged
    repeats = _repeated_overrides(entries, main, is_set & shared & is_current)
    sheet.adjust("by_override", is_set, np.where(repeats, np.nan, set_values))
    merged |= repeats
    _warn_of_large_changes(sheet, entries, main, rule_masks)
    for rules, mask in rule_masks.items():
        if rules.review_all:
            sheet.warn(mask & (sheet.value > 0), RuleCause.APPROACH_IN_DOUBT)
    valued = ~np.isnan(sheet.value)
    reviewed = is_set | np.asarray(entries["accepted"])
    sheet.set(valued & reviewed, status=ValueStatus.OK, reason=None, cause=None)
    main_rows = np.asarray(entries["row"])[main]
    if merged.any():
        numbers = pa.array(main_rows, mask=~merged).cast(pa.string())
        reasons = join_text("The parcel's value is in its main row, ", numbers)
        sheet.set(merged & valued[main], status=ValueStatus.OK, reason=reasons, cause=None)
        is_unvalued = has_status(sheet.outcomes["status"], ValueStatus.UNVALUED)
        sheet.mark_unvalued(merged & ~valued[main] & ~is_unvalued, RuleCause.BUILDING_UNVALUED)

    land, is_all_land = final_land(sheet, entries, plan, secondary, keeps_own_land)
    rounds_land = ~is_kept & ~is_all_land
    assessed = sheet.value
    for rules, mask in rule_masks.items():
        land = np.where(mask & rounds_land, round_by_tiers(land, rules), land)
        assessed = np.where(mask, assessed_values(sheet.value, rules), assessed)
    return set_columns(
        entries,
        shared=shared,
        main_row=main_rows,
        parcel_class=classes,
        whole=valued & (is_stated | keeps_prior | is_set),
        **final_columns(sheet, entries, np.minimum(land, sheet.value), assessed),
    )


def _parcel_classes(entries: pa.Table, plan: RollPlan, main: IntArray) -> IntArray:
    """Return the class of each row's parcel. One that cannot be told is with all the rest."""
    classes = np.asarray(entries["part"])[main]
    if not plan.classes[-1].where:
        classes[classes == NO_CLASS] = len(plan.classes) - 1
    return np.asarray(classes)


def _rule_masks(plan: RollPlan, classes: IntArray) -> dict[RollRules, BoolArray]:
    """Return a mask of the rows under each distinct set of rules."""
    by_class = plan.class_rules
    return {
        rules: np.array([own == rules for own in by_class])[classes]
        for rules in dict.fromkeys(by_class)
    }


def _keep_prior_values(
    sheet: Worksheet, entries: pa.Table, mask: BoolArray, priors: FloatArray
) -> BoolArray:
    """Give the masked rows their prior values, for review. Return those that keep their land."""
    sheet.adjust("by_prior", mask, priors)
    sheet.set(mask, status=ValueStatus.REVIEW)
    sheet.warn(mask, RuleCause.PRIOR_VALUE_KEPT)
    if "prior_land" not in entries.column_names:
        return np.zeros(len(mask), bool)
    land = round_to_dollars(to_floats(entries["prior_land"]))
    keeps_land = mask & ~np.isnan(land)
    sheet.land = np.where(keeps_land, land, sheet.land)
    return keeps_land


def _repeated_overrides(entries: pa.Table, main: IntArray, is_set: BoolArray) -> BoolArray:
    """Return the rows that repeat an id with a set value. It is the parcel's, so it counts once."""
    repeats = np.zeros(len(main), bool)
    rows = np.flatnonzero(is_set)
    if len(rows):
        rows = rows[np.argsort(main[rows] != rows, kind="stable")]  # main rows first
        ids, _ = factorize_text(entries["parcel"].take(rows))
        repeats[rows] = ~is_first_in_group(group_codes(ids))
    return repeats


def _warn_of_large_changes(
    sheet: Worksheet, entries: pa.Table, main: IntArray, rule_masks: dict[RollRules, BoolArray]
) -> None:
    """Mark the main row of each parcel that moved from its prior value beyond a threshold."""
    priors = round_to_dollars(parcel_priors(entries, main))
    changes = sum_by_parcel(sheet.value, main) - priors
    has_both = ~is_secondary(main) & ~np.isnan(sheet.value) & (priors >= 0)
    for rules, mask in rule_masks.items():
        is_material = mask & has_both & (np.abs(changes) >= rules.min_dollar_change)
        for cause, limit, moves in (
            (RuleCause.LARGE_RISE, rules.max_rise, changes),
            (RuleCause.LARGE_FALL, rules.max_fall, -changes),
        ):
            if limit is not None:
                is_large = is_material & (moves > np.round(limit * priors, 6))
                sheet.warn(is_large, cause.format(limit=format_share(limit)))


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
