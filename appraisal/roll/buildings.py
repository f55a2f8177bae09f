"""The rules for a parcel that has a row for each of several buildings.

Its main row is its largest building, and its other rows are secondary. Throughout, `main` holds
the position of each row's main row, which for most rows is their own.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.parcel_id import describe_id_cost
from appraisal.roll.office_rules import BuildingRule, RollRules
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.roll.schema import NO_CLASS
from appraisal.roll.worksheet import RuleCause, Worksheet
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import to_floats
from appraisal.valuation.ids import describe_repeated_id, is_repeated, join_id_parts
from appraisal.valuation.outcomes import ValueStatus, has_status


def suggest_building_rule(parcels: Table, dictionary: DataDictionary) -> BuildingRule:
    """Return the rule that suits what the file's repeated ids stand for."""
    if describe_id_cost(dictionary):  # rows that share only an address may be two parcels
        return BuildingRule.EVERY_ROW
    dates = dictionary.find_all({Meaning.SALE_DATE, Meaning.SALE_YEAR, Meaning.SALE_MONTH})
    if not dates or not dictionary.roles.id:
        return BuildingRule.ADD_AREA
    ids = group_codes(*(parcels.column(name).equality_keys() for name in dictionary.roles.id))
    repeats = ~is_first_in_group(ids)
    sales = group_codes(ids, *(parcels.column(name).equality_keys() for name in dates))
    # A parcel's buildings share its last sale. Rows with different dates are its resales.
    if repeats.any() and is_first_in_group(sales)[repeats].mean() > 0.5:
        return BuildingRule.LARGEST_ONLY
    return BuildingRule.ADD_AREA


def parcel_keys(entries: pa.Table, plan: RollPlan) -> TextArray:
    """Return a key that all of a parcel's rows share: the id, without any card number."""
    names = plan.id_columns
    if plan.rules.building_rule is BuildingRule.EACH_CARD:
        names = names[:-1]
    return join_id_parts([entries[name] for name in names or ["parcel"]])


def in_classes(entries: pa.Table, plan: RollPlan, test: Callable[[ClassPlan], object]) -> BoolArray:
    """Return a mask of the rows whose class passes the test."""
    passes = np.array([*(bool(test(c)) for c in plan.classes), False])  # NO_CLASS indexes the last
    return np.asarray(passes[np.asarray(entries["part"])])


def _find_counted_in_main(
    entries: pa.Table, plan: RollPlan, main: IntArray, is_stated: BoolArray
) -> BoolArray:
    """Return the secondary rows that add nothing, since a stated value is the whole parcel's.

    The exception is a card with an amount of its own, which differs from its main card's.
    """
    counted = is_secondary(main) & (is_stated | is_stated[main])
    if plan.rules.building_rule is BuildingRule.EACH_CARD:
        values, priors = to_floats(entries["model_value"]), to_floats(entries["prior"])
        amounts_are_stated = is_stated & is_stated[main] & ~np.isnan(values + values[main])
        counted &= np.where(amounts_are_stated, values == values[main], priors == priors[main])
    return counted


def apply_building_rule(
    sheet: Worksheet, entries: pa.Table, plan: RollPlan, main: IntArray, is_stated: BoolArray
) -> BoolArray:
    """Apply the plan's rule to the rows that share a parcel. Return those that it merges away."""
    rule = plan.rules.building_rule
    if not is_secondary(main).any():
        return np.zeros(len(main), bool)
    counted_in_main = _find_counted_in_main(entries, plan, main, is_stated)
    _warn_of_rows_left_out(sheet, entries, plan, main, counted_in_main)
    buildings = np.where(counted_in_main | is_stated, np.arange(len(main)), main)
    if rule.merges_rows:
        _merge_buildings(sheet, entries, plan.rules, buildings)
        sheet.adjust("by_buildings", counted_in_main, np.nan)
        return is_secondary(main)
    id_parts = [entries[name] for name in plan.id_columns]
    repeats = is_repeated(join_id_parts(id_parts))
    merged = counted_in_main
    if rule is BuildingRule.EACH_CARD:
        _remove_land_from_cards(sheet, is_secondary(buildings))
        merged = counted_in_main & repeats
        # A card has an id of its own, so it stays in the export, at nothing.
        empty_cards = counted_in_main & ~merged & (is_stated | ~np.isnan(sheet.value))
        sheet.adjust("by_buildings", empty_cards, 0)
        sheet.land = np.where(empty_cards, 0, sheet.land)
        sheet.set(empty_cards, status=ValueStatus.OK, reason=None, cause=None)
    sheet.adjust("by_buildings", merged, np.nan)
    still_counted = np.bincount(main, ~merged, len(main))[main]
    sheet.warn(repeats & (still_counted > 1), describe_repeated_id(plan.roles.id))
    return merged


def _warn_of_rows_left_out(
    sheet: Worksheet, entries: pa.Table, plan: RollPlan, main: IntArray, left_out: BoolArray
) -> None:
    """Mark a parcel for review if its rows disagree about its class or its stated value."""
    if plan.rules.from_version_1:
        return
    classes, values = np.asarray(entries["part"]), to_floats(entries["model_value"])
    same_class = classes == classes[main]
    has_class = (classes != NO_CLASS) & (classes[main] != NO_CLASS)
    other_value = same_class & (np.abs(values - values[main]) > 0)
    warnings = {
        RuleCause.ROWS_DIFFER_IN_CLASS: has_class & ~same_class,
        RuleCause.ROWS_DIFFER_IN_VALUE: left_out & other_value,
        RuleCause.ROW_NOT_COUNTED: left_out & np.isnan(values) & ~np.isnan(values[main]),
    }
    for cause, mask in warnings.items():
        sheet.warn(np.bincount(main[mask], minlength=len(main)) > 0, cause)


def find_main_rows(entries: pa.Table, plan: RollPlan, shared: BoolArray) -> IntArray:
    """Return `main`. Of equally large buildings, the main one is the most valuable."""
    main = np.arange(len(entries))
    rows = np.flatnonzero(shared)
    if not len(rows):
        return main
    parcels, _ = factorize_text(parcel_keys(entries.select(plan.id_columns).take(rows), plan))
    ranked_by = ["model_value", "size"] if plan.rules.size_column else ["model_value"]
    descending = [-np.nan_to_num(to_floats(entries[name])[rows]) for name in ranked_by]
    order = np.lexsort((rows, *descending, parcels))  # the last key is the primary one
    rows, parcels = rows[order], group_codes(parcels[order])
    main[rows] = rows[is_first_in_group(parcels)][parcels]
    return main


def is_secondary(main: IntArray) -> BoolArray:
    return np.asarray(main != np.arange(len(main)))


def combined_sizes(entries: pa.Table, plan: RollPlan) -> tuple[IntArray, FloatArray]:
    """Return the main positions of the parcels with several rows, and their total sizes."""
    if not plan.rules.size_column or not (shared := is_repeated(parcel_keys(entries, plan))).any():
        return np.empty(0, np.intp), np.empty(0)
    main = find_main_rows(entries, plan, shared)
    ignored = np.any(list(_find_false_buildings(entries, plan.rules, main).values()), axis=0)
    is_stated = in_classes(entries, plan, lambda c: c.stated)
    ignored |= is_stated
    sizes = np.bincount(main, np.where(shared & ~ignored, to_floats(entries["size"]), 0))
    positions = np.unique(main[shared & ~is_stated[main]])
    return positions, sizes[positions].astype(np.float64)


def _remove_land_from_cards(sheet: Worksheet, secondary: BoolArray) -> None:
    """Leave only improvements on the secondary cards, so that the land counts once."""
    improvements = sheet.value - sheet.land
    land_unknown = secondary & np.isnan(improvements) & ~np.isnan(sheet.value)
    sheet.adjust("by_buildings", secondary, improvements)
    sheet.mark_unvalued(land_unknown, RuleCause.CARD_WITHOUT_LAND)
    sheet.land = np.where(secondary, 0, sheet.land)


def _merge_buildings(sheet: Worksheet, entries: pa.Table, rules: RollRules, main: IntArray) -> None:
    """Put each parcel's whole value in its main row, and leave its other rows with none."""

    def parcel_sums(amounts: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(main, amounts, len(main))[main].astype(np.float64)

    secondary = is_secondary(main)
    warnings: dict[str, BoolArray] = {RuleCause.MAIN_ROW_ONLY: secondary}
    totals = sheet.value[main]
    if rules.building_rule is BuildingRule.ADD_VALUES:
        warnings = _find_false_buildings(entries, rules, main)
        added = secondary & ~np.any(list(warnings.values()), axis=0)
        totals = totals + parcel_sums(np.where(added, sheet.value - sheet.land, 0))
        needs_review = has_status(sheet.outcomes["status"], ValueStatus.REVIEW)
        warnings[RuleCause.BUILDING_NEEDS_REVIEW] = added & needs_review
    elif rules.building_rule is BuildingRule.ADD_AREA:
        with_area = to_floats(entries["model_whole"])
        totals = np.where(np.isnan(totals), totals, np.fmax(totals, with_area))
        added = secondary & (totals > sheet.value[main])[main]
        warnings = {RuleCause.AREA_ADDED: added, RuleCause.MAIN_ROW_ONLY: secondary & ~added}
    shared = parcel_sums(secondary) > 0
    newly_unvalued = shared & np.isnan(totals) & ~np.isnan(sheet.value)
    sheet.adjust("by_buildings", shared, np.where(secondary, np.nan, totals))
    for cause, mask in warnings.items():
        sheet.warn((parcel_sums(mask) > 0) & (sheet.value > 0), cause)
    sheet.mark_unvalued(newly_unvalued, RuleCause.BUILDING_UNVALUED)


def _find_false_buildings(
    entries: pa.Table, rules: RollRules, main: IntArray
) -> dict[str, BoolArray]:
    """Return, by cause, masks of the secondary rows that seem to be empty or duplicate records."""
    secondary = is_secondary(main)
    # Main rows come first, so that none of them is taken for the duplicate.
    rows = np.append(np.unique(main[secondary]), np.flatnonzero(secondary))

    def duplicates_in(*names: str) -> BoolArray:
        columns = [to_floats(entries[name])[rows] for name in names]
        mask = np.zeros(len(main), bool)
        mask[rows] = ~is_first_in_group(group_codes(main[rows], *columns))
        return mask

    if not rules.size_column:
        same_value = duplicates_in("model_value", "model_low", "model_high")
        return {RuleCause.ROW_WITH_SAME_VALUE: same_value}
    empty = secondary & ~(to_floats(entries["size"]) > 0)
    return {
        RuleCause.ROW_WITHOUT_SIZE.format(size=rules.size_column): empty,
        RuleCause.ROW_WITH_SAME_SIZE.format(size=rules.size_column): duplicates_in("size") & ~empty,
    }
