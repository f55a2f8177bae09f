"""Why each parcel's value differs between two rolls."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray
from appraisal.errors import error_context
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.estimates import Valuer
from appraisal.roll.plan import Rules
from appraisal.roll.valuation import OpenRoll
from appraisal.sales.roles import Roles
from appraisal.serialization import from_data
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.text import distinct
from appraisal.valuation.cells import dollars, floats
from appraisal.valuation.values import repeated

CAUSES = {
    "data": "The parcel's data changed",
    "market": "Time passed: the market moved, and buildings aged",
    "model": "The model changed",
    "office": "Roll rules and overrides changed",
}


@dataclass(frozen=True)
class Bridge:
    """From one roll's total to the other's, to the dollar."""

    before: int
    gone: int  # the value of rows that the later roll lacks or does not value
    causes: dict[str, int]
    moved: dict[str, int]  # the parcels that each cause moves
    new: int
    after: int
    parcels: int  # valued in both
    parcels_gone: int
    parcels_new: int


def attribute(
    earlier: OpenRoll, later: OpenRoll, progress: Progress = no_progress
) -> tuple[pa.Table, Bridge]:
    """One thing changes at a time: first the data, then the model, then the valuation date."""
    old, new = _valued(earlier), _valued(later)
    then, now = _matched(old, new)
    first, last = floats(then["model_value"]), floats(now["model_value"])
    between = np.array([first, last])
    with error_context("valuing the later parcels the earlier way"):
        if not (_same_parcels(earlier, later) and then["row"].equals(now["row"])):
            between[0] = _values(
                _earlier_way(earlier, later), later, now, stage_progress(progress, 0, 0.5)
            )
        if later.valuer.valuation_date != earlier.valuer.valuation_date:
            old_date = replace(later.valuer, as_of=earlier.valuer.valuation_date)
            between[1] = _values(old_date, later, now, stage_progress(progress, 0.5, 1))
    # Where a step has no value, the step before it takes both changes.
    third = np.where(np.isnan(between[1]), last, between[1])
    second = np.where(np.isnan(between[0]), third, between[0])
    data, model, market = np.where(
        np.isnan(first + last), 0, np.diff([first, second, third, last], axis=0)
    )
    before, after = floats(then["value"]), floats(now["value"])
    split = {"data": data, "market": market, "model": model}
    split["office"] = after - before - data - market - model
    amounts = {"before": before, **split, "after": after}
    about = {name: now[name] for name in ("row", "parcel", "neighbourhood")}
    totals = [int(floats(side["value"]).sum()) for side in (old, new)]
    return pa.table(about | {name: dollars(each) for name, each in amounts.items()}), Bridge(
        totals[0],
        int(before.sum()) - totals[0],
        {name: int(each.sum()) for name, each in split.items()},
        {name: int(np.count_nonzero(each)) for name, each in split.items()},
        totals[1] - int(after.sum()),
        totals[1],
        len(now),
        len(old) - len(now),
        len(new) - len(now),
    )


def _matched(old: pa.Table, new: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The first row of each parcel that is in both."""
    if repeated(new["parcel"]).any():
        new = new.filter(is_first(group_codes(distinct(new["parcel"])[0])))
    if old["parcel"].equals(new["parcel"]):
        return old, new
    at = pc.index_in(new["parcel"], old["parcel"].combine_chunks())
    return old.take(at.drop_null()), new.filter(at.is_valid())


def _same_parcels(one: OpenRoll, other: OpenRoll) -> bool:
    alike = one.changes.equals(other.changes) and one.plan.aliases == other.plan.aliases
    return (
        bool(one.name) and one.name == other.name and alike and one.plan.roles == other.plan.roles
    )


def _earlier_way(earlier: OpenRoll, later: OpenRoll) -> Valuer:
    """Without the roles and rules that name columns, which the later file may lack."""
    plan, columns = earlier.plan, later.first_records()
    aliases = {n: own for n, own in plan.aliases.items() if columns.find(own)} | later.plan.aliases
    filling = {
        rule: "typical" for rule in ("blank", "unseen") if getattr(plan.rules, rule) == "typical"
    }
    roles, rules = Roles(id=later.plan.roles.id), from_data(Rules, filling)
    return replace(earlier.valuer, plan=replace(plan, aliases=aliases, roles=roles, rules=rules))


def _values(valuer: Valuer, roll: OpenRoll, entries: pa.Table, progress: Progress) -> FloatArray:
    """What the valuer makes of those entries' records. A broken row keeps its own figure."""
    parcels, values = roll.parcels(), floats(entries["model_value"]).copy()
    parcels = parcels.take(np.flatnonzero(np.isin(parcels.row_numbers, entries["row"])))
    found = valuer.estimates(parcels, progress)["model_value"]
    values[np.searchsorted(entries["row"], parcels.row_numbers)] = floats(found)
    return values


def _valued(roll: OpenRoll) -> pa.Table:
    entries = roll.ledger.table(["row", "parcel", "neighbourhood", "value", "model_value"])
    return entries.filter(entries["value"].is_valid()) if entries["value"].null_count else entries


def largest_moves(split: pa.Table, cause: str = "", most: int = 50) -> pa.Table:
    size = pc.abs(split[cause] if cause else pc.subtract(split["after"], split["before"]))
    found = pc.top_k_unstable(size, most)
    return split.take(found.filter(pc.greater(size.take(found), 0)))
