"""Why each parcel's value differs between two rolls."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.errors import concerning
from appraisal.progress import Progress, part_of, unwatched
from appraisal.serial import from_data
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.text import distinct
from appraisal.valuation.cells import dollars, floats
from appraisal.valuation.plan import Rules
from appraisal.valuation.roll import OpenRoll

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
    earlier: OpenRoll, later: OpenRoll, progress: Progress = unwatched
) -> tuple[pa.Table, Bridge]:
    """One thing changes at a time: first the data, then the model, then the valuation date."""
    old, new = _valued(earlier), _valued(later)
    at = pc.index_in(new["parcel"], old["parcel"].combine_chunks())
    matched = np.asarray(at.is_valid()) & is_first(group_codes(distinct(new["parcel"])[0]))
    then, now = old.take(at.filter(matched)), new.filter(matched)
    parcels = later.parcels()
    parcels = parcels.take(np.flatnonzero(np.isin(parcels.row_numbers, now["row"])))
    aliases = {n: own for n, own in earlier.plan.aliases.items() if parcels.find(own)}
    # The later file need not have the columns that the earlier roles and rules name.
    rules = earlier.plan.rules
    filling = {rule: "typical" for rule in ("blank", "unseen") if getattr(rules, rule) == "typical"}
    plan = replace(
        earlier.plan,
        aliases=aliases | later.plan.aliases,
        roles=later.plan.roles,
        rules=from_data(Rules, filling),
    )
    old_model = replace(earlier.valuer, plan=plan)
    old_date = replace(later.valuer, as_of=earlier.valuer.valuation_date)
    first, last = floats(then["model_value"]), floats(now["model_value"])
    between = np.array([last, last])
    rows = np.searchsorted(now["row"], parcels.row_numbers)
    with concerning("valuing the later parcels the earlier way"):
        found = old_model.estimates(parcels, part_of(progress, 0, 0.5))
        between[0, rows] = floats(found["model_value"])
        if later.valuer.valuation_date != earlier.valuer.valuation_date:
            found = old_date.estimates(parcels, part_of(progress, 0.5, 1))
            between[1, rows] = floats(found["model_value"])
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


def _valued(roll: OpenRoll) -> pa.Table:
    entries = roll.ledger.table(["row", "parcel", "neighbourhood", "value", "model_value"])
    return entries.filter(entries["value"].is_valid())


def largest_moves(split: pa.Table, cause: str = "", most: int = 50) -> pa.Table:
    size = pc.abs(split[cause] if cause else pc.subtract(split["after"], split["before"]))
    found = pc.top_k_unstable(size, most)
    return split.take(found.filter(pc.greater(size.take(found), 0)))
