"""Control totals of a valuation."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray
from appraisal.valuation.cells import floats
from appraisal.valuation.values import STATUSES

SUMMED = ("value", "land", "building", "assessed")
OF_BUILDINGS = ("shared", "by_buildings", "model_whole")  # a ledger may lack the last


@dataclass(frozen=True)
class Cause:
    status: str
    cause: str
    parcels: int


@dataclass(frozen=True)
class Totals:
    """They add and subtract, so a change to a few parcels need not look at the rest."""

    tallies: tuple[Cause, ...] = ()  # each parcel under its first reason; the unvalued come first
    sums: dict[str, int] = field(default_factory=dict)

    @property
    def parcels(self) -> int:
        return sum(each.parcels for each in self.tallies)

    @property
    def counts(self) -> dict[str, int]:
        return {s: sum(each.parcels for each in self.tallies if each.status == s) for s in STATUSES}

    @property
    def causes(self) -> list[Cause]:
        return [each for each in self.tallies if each.status != "ok"]

    @property
    def total_value(self) -> int:
        return self.sums.get("value", 0)

    @property
    def change(self) -> float | None:
        """In the total of the parcels that have both a value and a prior value."""
        prior = self.sums.get("prior")
        return self.sums["with_prior"] / prior - 1 if prior else None

    def __add__(self, other: "Totals") -> "Totals":
        return self._with(other, 1)

    def __sub__(self, other: "Totals") -> "Totals":
        return self._with(other, -1)

    def _with(self, other: "Totals", sign: int) -> "Totals":
        tallies, sums = Counter({(c.status, c.cause): c.parcels for c in self.tallies}), self.sums
        for each in other.tallies:
            tallies[each.status, each.cause] += sign * each.parcels
        causes = [Cause(status, cause, n) for (status, cause), n in tallies.items() if n]
        causes.sort(key=lambda c: (c.status != "unvalued", -c.parcels, c.cause, c.status))
        sums = sums | {name: sums.get(name, 0) + sign * n for name, n in other.sums.items()}
        return Totals(tuple(causes), sums)


def is_whole(entries: pa.Table) -> BoolArray:
    """Whether each row's value is all of its parcel's, and so compares with the prior value."""
    whole = pc.or_(pc.invert(entries["shared"]), pc.greater(entries["by_buildings"], 0))
    if "model_whole" in entries.column_names:
        whole = pc.or_(whole, entries["model_whole"].is_valid())
    return np.asarray(whole)


def is_merged(entries: pa.Table) -> BoolArray:
    """Whether each row's parcel has its value in another row. Such a row counts as no parcel."""
    return np.asarray(pc.and_(entries["value"].is_null(), pc.equal(entries["status"], "ok")))


def totals_of(outcomes: pa.Table) -> Totals:
    parcels = outcomes.select(["status", "cause"]).filter(~is_merged(outcomes))
    groups = parcels.group_by(["status", "cause"]).aggregate([([], "count_all")]).to_pylist()
    causes = tuple(Cause(g["status"], g["cause"] or "", g["count_all"]) for g in groups)
    amounts = {name: outcomes[name] for name in SUMMED if name in outcomes.column_names}
    if "prior" in outcomes.column_names:
        value, prior = floats(outcomes["value"]), floats(outcomes["prior"])
        both = (prior > 0) & ~np.isnan(value) & is_whole(outcomes)
        amounts |= {"with_prior": value[both], "prior": np.round(prior[both])}
        repeats = outcomes["value"].filter(outcomes["shared"])
        amounts |= {"shared_value": repeats, "shared_rows": repeats.is_valid().cast(pa.int8())}
    sums = {name: int(pc.sum(column).as_py() or 0) for name, column in amounts.items()}
    return Totals() + Totals(causes, sums)
