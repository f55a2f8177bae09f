"""A roll's second stage: the office's rules and overrides, each kept as the dollars it adds."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.roll.plan import Plan, Rules
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.text import distinct, joined
from appraisal.valuation.cells import dollars, floats, or_zero
from appraisal.valuation.values import (
    id_keys,
    repeat_of,
    repeated,
    whole_dollars,
    with_columns,
    with_doubt,
)

# In the order that they apply. With the model's value they total the parcel's.
STEPS = (
    "by_buildings",
    "by_prior",
    "by_identical",
    "by_factor",
    "by_rounding",
    "by_minimum",
    "by_override",
)
MAIN_ONLY = "It has several rows, and only the main one is valued"
AREA_ADDED = "It has several buildings, and is valued as the largest with their floor area added"
_FAR_FROM_ITS_TWINS = 0.1


@dataclass
class _Books:
    """The values as they stand, NaN where there is none, and how they got there."""

    value: FloatArray
    land: FloatArray
    notes: pa.Table  # status, reason and cause
    steps: dict[str, IntArray] = field(default_factory=dict)

    def move(self, step: str, rows: BoolArray, to: FloatArray | float) -> None:
        if rows.any():
            after = np.where(rows, to, self.value)
            self.steps[step] = (or_zero(after) - or_zero(self.value)).astype(np.int64)
            self.value = after

    def doubt(self, rows: BoolArray, cause: str) -> None:
        self.notes = with_doubt(self.notes, rows, cause)

    def fail(self, rows: BoolArray, cause: str) -> None:
        """The reason that it has no value comes before any doubt."""
        both = pc.coalesce(pc.binary_join_element_wise(cause, self.notes["reason"], "; "), cause)
        self.mark(rows, status="unvalued", reason=both, cause=cause)

    def mark(self, rows: BoolArray, **texts: TextArray | str | None) -> None:
        if rows.any():
            given = {n: pa.scalar(None, pa.string()) if t is None else t for n, t in texts.items()}
            changed = {n: pc.if_else(rows, text, self.notes[n]) for n, text in given.items()}
            self.notes = with_columns(self.notes, **changed)


def property_keys(entries: pa.Table, plan: Plan) -> TextArray:
    """The same for all the buildings on one parcel."""
    names = plan.id_columns[:-1] if plan.rules.buildings == "cards" else plan.id_columns
    return id_keys([entries[name] for name in names or ["parcel"]])


def settle(entries: pa.Table, plan: Plan) -> pa.Table:
    """The entries must hold all the rows of each parcel, and all of each set of identical units."""
    rules, size = plan.rules, len(entries)
    notes = pa.table({name: entries[f"model_{name}"] for name in ("status", "reason", "cause")})
    books = _Books(floats(entries["model_value"]), floats(entries["model_land"]), notes)
    shared, carried = repeated(property_keys(entries, plan)), np.asarray(entries["carried"]).copy()
    main = np.arange(size)  # the position of each row's main building
    if rules.buildings != "review" and shared.any():
        main = _main_buildings(entries, plan, shared)
        if rules.buildings == "cards":
            _as_cards(books, main != np.arange(size))
        else:
            _together(books, entries, rules, main)
            carried[main[carried]] = True
    if rules.buildings != "together" and shared.any():
        twice = repeated(id_keys([entries[name] for name in plan.id_columns]))
        books.doubt(twice, repeat_of(plan.roles.id))
    lesser = main != np.arange(size)
    merged = lesser & (rules.buildings == "together")

    prior = whole_dollars(floats(entries["prior"]))
    carried &= np.isnan(books.value) & (prior > 0) & ~merged
    books.move("by_prior", carried, prior)
    books.mark(carried, status="review")
    books.doubt(carried, "it keeps its prior value")
    if rules.identical:
        _equalise(books, entries, ~shared & ~carried)

    factor, fixed = floats(entries["factor"]), floats(entries["fixed"])
    if (factored := factor != 1).any():
        books.move("by_factor", factored, np.maximum(whole_dollars(books.value * factor), 1))
        books.land = whole_dollars(books.land * factor)
    if rules.tiers:
        books.move("by_rounding", ~carried, rounded(books.value, rules))
    books.move("by_minimum", ~lesser & (books.value < rules.minimum), rules.minimum)
    overridden = ~np.isnan(fixed) & ~merged
    books.move("by_override", overridden, fixed)

    valued = ~np.isnan(books.value)
    books.mark(valued & (overridden | np.asarray(entries["accepted"])), **_SETTLED)
    if merged.any():
        rows = pa.array(np.asarray(entries["row"])[main], mask=~merged).cast(pa.string())
        with_main = joined("The parcel's value is in its main row, ", rows)
        books.mark(merged & valued[main], status="ok", reason=with_main, cause=None)
    return with_columns(entries, shared=shared, **_finals(books, entries, plan, lesser))


_SETTLED = {"status": "ok", "reason": None, "cause": None}


def rounded(values: FloatArray, rules: Rules) -> FloatArray:
    """Nothing that has a value is rounded to nothing."""
    if not rules.tiers:
        return values
    tier = np.searchsorted([tier.start for tier in rules.tiers], values, "right")
    step = np.array([1, *(tier.step for tier in rules.tiers)])[tier]
    result = np.floor(values / step + (0 if rules.round_down else 0.5)) * step
    return np.where(result > 0, result, values)


def _main_buildings(entries: pa.Table, plan: Plan, shared: BoolArray) -> IntArray:
    """The position of each row's: the largest, and of those the most valuable."""
    rows, main = np.flatnonzero(shared), np.arange(len(entries))
    codes = distinct(property_keys(entries.select(plan.id_columns).take(rows), plan))[0]
    merits = floats(entries["model_value"]), *([floats(entries["size"])] if plan.rules.size else [])
    order = np.lexsort((rows, *(-np.nan_to_num(each[rows]) for each in merits), codes))
    rows, codes = rows[order], group_codes(codes[order])
    main[rows] = rows[is_first(codes)][codes]
    return main


def whole_sizes(entries: pa.Table, plan: Plan) -> tuple[IntArray, FloatArray]:
    """The positions of the main rows of parcels with several, and each one's size in all."""
    if not plan.rules.size or not (shared := repeated(property_keys(entries, plan))).any():
        return np.empty(0, np.intp), np.empty(0)
    main = _main_buildings(entries, plan, shared)
    counted = shared & ~np.any(list(_no_buildings(entries, plan.rules, main).values()), axis=0)
    mains = np.unique(main[shared])
    sizes = np.bincount(main, np.where(counted, floats(entries["size"]), 0))
    return mains, sizes[mains].astype(np.float64)


def _as_cards(books: _Books, lesser: BoolArray) -> None:
    """The main card alone carries the land."""
    building = books.value - books.land
    unknown = lesser & np.isnan(building) & ~np.isnan(books.value)
    books.move("by_buildings", lesser, building)
    books.fail(unknown, "Its land has no value to leave out")
    books.land = np.where(lesser, 0, books.land)


def _together(books: _Books, entries: pa.Table, rules: Rules, main: IntArray) -> None:
    """The main building's row takes the parcel's whole value, and the others have none."""
    lesser = main != np.arange(len(main))

    def over_the_parcel(amounts: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(main, amounts, len(main))[main].astype(np.float64)

    shared = over_the_parcel(lesser) > 0
    left_out = {MAIN_ONLY: lesser} if rules.main_only else _no_buildings(entries, rules, main)
    added = lesser & ~np.any(list(left_out.values()), axis=0)
    doubted = added & np.asarray(pc.equal(books.notes["status"], "review"))
    total = books.value[main] + over_the_parcel(np.where(added, books.value - books.land, 0))
    if rules.add_area:
        total = np.where(np.isnan(total), total, np.fmax(total, floats(entries["model_whole"])))
        grown = lesser & (total > books.value[main])[main]
        left_out = {AREA_ADDED: grown, MAIN_ONLY: lesser & ~grown}
    lacking = shared & np.isnan(total) & ~np.isnan(books.value)
    books.move("by_buildings", shared, np.where(lesser, np.nan, total))
    doubts = left_out | {"There is a doubt about another of its buildings": doubted}
    for cause, rows in doubts.items():
        books.doubt((over_the_parcel(rows) > 0) & (books.value > 0), cause)
    books.fail(lacking, "Another building on its parcel, or its land, is unvalued")


def _no_buildings(entries: pa.Table, rules: Rules, main: IntArray) -> dict[str, BoolArray]:
    """By cause, the lesser rows that seem to be empty records or to repeat another."""
    lesser = main != np.arange(len(main))
    rows = np.r_[np.unique(main[lesser]), np.flatnonzero(lesser)]  # so that no main one is a repeat

    def repeating(*names: str) -> BoolArray:
        again = np.zeros(len(main), bool)
        again[rows] = ~is_first(group_codes(main[rows], *(floats(entries[n])[rows] for n in names)))
        return again

    if not rules.size:
        same = repeating("model_value", "model_low", "model_high")
        return {"Another of its rows has the very same value, and is not counted again": same}
    empty = lesser & ~(floats(entries["size"]) > 0)
    same = repeating("size") & ~empty
    return {
        f"Another of its rows has no {rules.size}, and is not counted": empty,
        f"Another of its rows has the same {rules.size}, and is not counted again": same,
    }


def _equalise(books: _Books, entries: pa.Table, eligible: BoolArray) -> None:
    units = distinct(entries["unit"])[0]
    rows = eligible & (units >= 0) & ~np.isnan(books.value)
    sets = group_codes(units[rows], np.asarray(entries["part"])[rows])
    both = np.c_[books.value, books.land]
    both[rows] = whole_dollars(pd.DataFrame(both[rows]).groupby(sets).transform("median").values)
    far = np.abs(both[:, 0] / books.value.clip(1) - 1) > _FAR_FROM_ITS_TWINS
    books.move("by_identical", rows, both[:, 0])
    books.land = both[:, 1]
    books.doubt(rows & far, "It moved by over 10% to equal its identical units")


def _finals(books: _Books, entries: pa.Table, plan: Plan, lesser: BoolArray) -> dict[str, pa.Array]:
    """The building takes what the land leaves, so the two always total the value."""
    value, rules = books.value, plan.rules
    steps = dict.fromkeys(STEPS, np.zeros(len(value), np.int64)) | books.steps
    modelled = floats(entries["model_value"])
    others = np.where(
        np.isnan(modelled + value) | (steps["by_prior"] != 0), 0, steps["by_buildings"]
    )
    # Other buildings add no land. They keep their proportion of a value that is set by hand.
    main = np.divide(value * modelled, modelled + others, value.copy(), where=others > 0)
    shares = np.array([*(part.land_share for part in plan.parts), None], np.float64)
    share = np.where(lesser, np.nan, shares[np.asarray(entries["part"])])
    land = np.where(np.isnan(share), books.land, whole_dollars(main * share))
    land = np.where(share == 1, value, np.minimum(rounded(land, rules), value))
    ranged = ~np.isnan(value) & (steps["by_prior"] == 0)
    amounts = {
        "value": value,
        **{
            end: np.where(ranged, (floats(entries[f"model_{end}"]) + others).clip(0), np.nan)
            for end in ("low", "high")
        },
        "land": land,
        "building": value - land,
        "assessed": assessed(value, rules),
    }
    notes = {name: books.notes[name] for name in books.notes.column_names}
    return {name: dollars(each) for name, each in amounts.items()} | notes | steps


def assessed(values: FloatArray, rules: Rules) -> FloatArray:
    """The level counts to a millionth, so that half a dollar is exactly half."""
    return np.floor((values * round(rules.level * 1e6) + 5e5) / 1e6) if rules.level else values
