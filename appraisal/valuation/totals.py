"""Control totals of a valuation or a roll."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray
from appraisal.serialization import stored_as
from appraisal.valuation.amounts import change_from_prior, to_floats
from appraisal.valuation.outcomes import ValueStatus

AMOUNT_COLUMNS = ("value", "land", "building", "assessed")


@dataclass(frozen=True)
class CauseCount:
    status: ValueStatus
    cause: str
    parcels: int


@dataclass(frozen=True)
class ValuationTotals:
    """Counts and sums. They add and subtract, so a change to a few parcels need not read the rest.

    `sums` has the AMOUNT_COLUMNS. For a roll it also has "with_prior" and "prior", the two totals
    of the parcels that have both values, and "shared_rows" and "shared_value", the number and
    total of the valued rows that share a parcel id.
    """

    by_cause: Annotated[tuple[CauseCount, ...], stored_as("tallies")] = ()  # unvalued first
    sums: dict[str, int] = field(default_factory=dict)

    @property
    def parcels(self) -> int:
        return sum(count.parcels for count in self.by_cause)

    @property
    def counts(self) -> dict[str, int]:
        """The number of parcels with each status."""
        counts = {status.value: 0 for status in ValueStatus}
        for count in self.by_cause:
            counts[count.status] += count.parcels
        return counts

    @property
    def causes(self) -> list[CauseCount]:
        """The counts of the parcels that are unvalued or need review."""
        return [count for count in self.by_cause if count.status != ValueStatus.OK]

    @property
    def total_value(self) -> int:
        return self.sums.get("value", 0)

    @property
    def shared_rows(self) -> int:
        return self.sums.get("shared_rows", 0)  # the earliest stored totals lack it

    @property
    def change(self) -> float | None:
        """The change in the total of the parcels that have both a value and a prior value."""
        prior = self.sums.get("prior")
        return float(change_from_prior(self.sums["with_prior"], prior)) if prior else None

    def __add__(self, other: "ValuationTotals") -> "ValuationTotals":
        return self._combine(other, 1)

    def __sub__(self, other: "ValuationTotals") -> "ValuationTotals":
        return self._combine(other, -1)

    def _combine(self, other: "ValuationTotals", sign: int) -> "ValuationTotals":
        parcels = Counter({(count.status, count.cause): count.parcels for count in self.by_cause})
        for count in other.by_cause:
            parcels[count.status, count.cause] += sign * count.parcels
        counts = [CauseCount(*key, number) for key, number in parcels.items() if number]
        counts.sort(key=lambda c: (c.status != ValueStatus.UNVALUED, -c.parcels, c.cause, c.status))
        sums = {name: self.sums.get(name, 0) + sign * total for name, total in other.sums.items()}
        return ValuationTotals(tuple(counts), self.sums | sums)


def values_whole_parcel(entries: pa.Table) -> BoolArray:
    """Return a mask of the rows whose value is all of the parcel's, as its prior value is."""
    mask = pc.or_(pc.invert(entries["shared"]), pc.greater(entries["by_buildings"], 0))
    if "model_whole" in entries.column_names:
        mask = pc.or_(mask, entries["model_whole"].is_valid())
    return np.asarray(mask)


def is_merged(entries: pa.Table) -> BoolArray:
    """Return a mask of the rows whose parcel has its value in another row. They are not counted."""
    is_ok = pc.equal(entries["status"], ValueStatus.OK)
    return np.asarray(pc.and_(entries["value"].is_null(), is_ok))


def compute_totals(outcomes: pa.Table) -> ValuationTotals:
    """Total a table of outcomes, or of ledger entries."""
    parcels = outcomes.select(["status", "cause"]).filter(~is_merged(outcomes))
    groups = parcels.group_by(["status", "cause"]).aggregate([([], "count_all")]).to_pylist()
    counts = tuple(
        CauseCount(ValueStatus(g["status"]), g["cause"] or "", g["count_all"]) for g in groups
    )
    amounts = {name: outcomes[name] for name in AMOUNT_COLUMNS if name in outcomes.column_names}
    if "prior" in outcomes.column_names:
        values, priors = to_floats(outcomes["value"]), to_floats(outcomes["prior"])
        comparable = (priors > 0) & ~np.isnan(values) & values_whole_parcel(outcomes)
        amounts |= {"with_prior": values[comparable], "prior": np.round(priors[comparable])}
        shared = outcomes["value"].filter(outcomes["shared"])
        amounts |= {"shared_value": shared, "shared_rows": shared.is_valid().cast(pa.int8())}
    sums = {name: int(pc.sum(column).as_py() or 0) for name, column in amounts.items()}
    return ValuationTotals() + ValuationTotals(counts, sums)  # adding sorts the counts
