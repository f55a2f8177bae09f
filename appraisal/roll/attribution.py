"""Split each parcel's change between two rolls into data, model, market and rules."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray
from appraisal.dictionary.roles import Roles
from appraisal.errors import error_context
from appraisal.formula.syntax import columns_in
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.estimates import RollEstimator
from appraisal.roll.office_rules import RollRules
from appraisal.roll.plan import ClassPlan
from appraisal.roll.schema import NEIGHBORHOOD
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import to_dollar_column, to_floats
from appraisal.valuation.ids import is_repeated

CHANGE_SOURCES = {
    "data": "The parcel's data changed",
    "market": "Time passed: the market moved, and buildings aged",
    "model": "The model changed",
    "office": "Roll rules and overrides changed",
}


@dataclass(frozen=True)
class RollComparison:
    """Reconciles two rolls' totals to the dollar: before + gone + causes + new = after."""

    before: int
    gone: int  # negative: the value of the rows that the later roll lacks or does not value
    causes: dict[str, int]  # the dollars from each of CHANGE_SOURCES
    moved: dict[str, int]  # the number of parcels that each of them moves
    new: int
    after: int
    parcels: int  # valued in both
    parcels_gone: int
    parcels_new: int


def compare_rolls(
    earlier: OpenRoll, later: OpenRoll, progress: Progress = no_progress
) -> tuple[pa.Table, RollComparison]:
    """Return each parcel's change by source, and the totals.

    One thing changes at a time: first the data, then the model, then the valuation date.
    """
    all_old, all_new = _valued_entries(earlier), _valued_entries(later)
    old, new = _match_parcels(all_old, all_new)
    old_values, new_values = to_floats(old["model_value"]), to_floats(new["model_value"])
    with_new_data, with_new_model = old_values, new_values
    with error_context("valuing the later parcels as the earlier roll did"):
        if not (_have_same_data(earlier, later) and old["row"].equals(new["row"])):
            estimator = _earlier_estimator(earlier, later)
            with_new_data = _estimate(estimator, later, new, stage_progress(progress, 0, 0.5))
        if later.estimator.valuation_date != earlier.estimator.valuation_date:
            estimator = replace(later.estimator, as_of=earlier.estimator.valuation_date)
            with_new_model = _estimate(estimator, later, new, stage_progress(progress, 0.5, 1))
    # Where a step gives no value, it takes the next step's change as well as its own.
    with_new_model = np.where(np.isnan(with_new_model), new_values, with_new_model)
    with_new_data = np.where(np.isnan(with_new_data), with_new_model, with_new_data)
    steps = np.diff([old_values, with_new_data, with_new_model, new_values], axis=0)
    data, model, market = np.where(np.isnan(old_values + new_values), 0, steps)

    before, after = to_floats(old["value"]), to_floats(new["value"])
    office = after - before - data - market - model
    by_source = {"data": data, "market": market, "model": model, "office": office}
    columns = {name: new[name] for name in ("row", "parcel", NEIGHBORHOOD)}
    for name, amounts in {"before": before, **by_source, "after": after}.items():
        columns[name] = to_dollar_column(amounts)
    old_total = int(to_floats(all_old["value"]).sum())
    new_total = int(to_floats(all_new["value"]).sum())
    return pa.table(columns), RollComparison(
        before=old_total,
        gone=int(before.sum()) - old_total,
        causes={name: int(amounts.sum()) for name, amounts in by_source.items()},
        moved={name: int(np.count_nonzero(amounts)) for name, amounts in by_source.items()},
        new=new_total - int(after.sum()),
        after=new_total,
        parcels=len(new),
        parcels_gone=len(all_old) - len(new),
        parcels_new=len(all_new) - len(new),
    )


def largest_changes(changes: pa.Table, source: str = "", count: int = 50) -> pa.Table:
    """Return the rows of a comparison that changed most, from one source or in all."""
    sizes = pc.abs(changes[source] if source else pc.subtract(changes["after"], changes["before"]))
    largest = pc.top_k_unstable(sizes, count)
    return changes.take(largest.filter(pc.greater(sizes.take(largest), 0)))


def _valued_entries(roll: OpenRoll) -> pa.Table:
    entries = roll.ledger.table(["row", "parcel", NEIGHBORHOOD, "value", "model_value"])
    return entries.filter(entries["value"].is_valid()) if entries["value"].null_count else entries


def _match_parcels(old: pa.Table, new: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Return the first row of each parcel that is in both tables, in the same order."""
    if is_repeated(new["parcel"]).any():
        new = new.filter(is_first_in_group(group_codes(factorize_text(new["parcel"])[0])))
    if old["parcel"].equals(new["parcel"]):
        return old, new
    matches = pc.index_in(new["parcel"], old["parcel"].combine_chunks())
    return old.take(matches.drop_null()), new.filter(matches.is_valid())


def _have_same_data(earlier: OpenRoll, later: OpenRoll) -> bool:
    same_file = bool(earlier.cache_key) and earlier.cache_key == later.cache_key
    old, new = earlier.plan, later.plan
    same_columns = (old.aliases, old.roles, old.columns) == (new.aliases, new.roles, new.columns)
    return same_file and same_columns and earlier.changes.equals(later.changes)


def _earlier_estimator(earlier: OpenRoll, later: OpenRoll) -> RollEstimator:
    """Return the earlier estimator, as it would read the later file."""
    plan, later_file = earlier.plan, later.first_records()
    aliases = {name: column for name, column in plan.aliases.items() if later_file.find(column)}
    aliases |= later.plan.aliases
    plan = replace(
        plan,
        classes=tuple(_earlier_class(c, later_file) for c in plan.classes),
        aliases=aliases,
        roles=Roles(id=later.plan.roles.id),
        rules=_estimating_rules(plan.rules),
        columns=later.plan.columns,
        district="",
    )
    return replace(earlier.estimator, plan=plan)


def _estimating_rules(rules: RollRules) -> RollRules:
    """Return only the rules that affect an approach's own value."""
    return RollRules(
        if_blank="typical" if rules.if_blank == "typical" else "unvalued",
        if_unknown_level="typical" if rules.if_unknown_level == "typical" else "unvalued",
        if_not_covered=rules.if_not_covered,
        prior_level=rules.prior_level,
    )


def _earlier_class(property_class: ClassPlan, later_file: Table) -> ClassPlan:
    """Return an earlier class, with no stated values if the later file lacks their columns."""
    stated, rules = property_class.stated, property_class.rules
    names = [name for node in (stated.nodes() if stated else ()) for name in columns_in(node)]
    if not all(map(later_file.find, names)):
        stated = None
    return replace(property_class, stated=stated, rules=rules and _estimating_rules(rules))


def _estimate(
    estimator: RollEstimator, roll: OpenRoll, entries: pa.Table, progress: Progress
) -> FloatArray:
    """Return the estimator's values for the entries' records. A broken row keeps its value."""
    parcels = roll.parcels()
    parcels = parcels.take(np.flatnonzero(np.isin(parcels.row_numbers, entries["row"])))
    values = to_floats(entries["model_value"]).copy()
    estimates = estimator.estimate_entries(parcels, progress)["model_value"]
    values[np.searchsorted(entries["row"], parcels.row_numbers)] = to_floats(estimates)
    return values
