"""Control totals of a valuation or a roll."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, TypeVar

import numpy as np
import pyarrow as pa

from appraisal.serialization import stored_as
from appraisal.tables.groups import BLANK_GROUP
from appraisal.valuation.amounts import change_from_prior, nan_to_zero, round_to_dollars, to_floats
from appraisal.valuation.cells import set_columns
from appraisal.valuation.outcomes import ValueStatus
from appraisal.valuation.parcel_rows import AMOUNT_COLUMNS, combine_rows

_Key = TypeVar("_Key", int, str)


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
    total of the valued rows that share a parcel id. "all_prior" and "all_with_prior" are the two
    totals of every parcel with a prior value, and "lost_parcels" counts those now unvalued.
    """

    by_cause: Annotated[tuple[CauseCount, ...], stored_as("tallies")] = ()  # unvalued first
    sums: dict[str, int] = field(default_factory=dict)
    # A roll's own: by the class's position in the plan (-1 for none), and by the plan's district.
    by_class: dict[int, "ValuationTotals"] = field(default_factory=dict)
    by_district: dict[str, "ValuationTotals"] = field(default_factory=dict)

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

    @property
    def prior_total(self) -> int:
        """The total of the prior values, including those of parcels that are now unvalued."""
        return self.sums.get("all_prior", 0)

    @property
    def total_change(self) -> float | None:
        """The change from `prior_total`, in which an unvalued parcel has lost all of its value."""
        prior = self.prior_total
        return float(change_from_prior(self.sums["all_with_prior"], prior)) if prior else None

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
        by_class = _combine_groups(self.by_class, other.by_class, sign)
        by_district = _combine_groups(self.by_district, other.by_district, sign)
        return ValuationTotals(tuple(counts), self.sums | sums, by_class, by_district)


def _combine_groups(
    first: dict[_Key, ValuationTotals], second: dict[_Key, ValuationTotals], sign: int
) -> dict[_Key, ValuationTotals]:
    """Add or subtract each group's totals. A group that is left with no parcels is dropped."""
    groups = dict(first)
    for key, totals in second.items():
        groups[key] = groups.get(key, ValuationTotals())._combine(totals, sign)
    return {key: groups[key] for key in sorted(groups) if groups[key].by_cause}


def compute_totals(outcomes: pa.Table) -> ValuationTotals:
    """Total a table of outcomes, or of ledger entries that include all of each parcel's rows."""
    if "prior" not in outcomes.column_names:
        names = [name for name in AMOUNT_COLUMNS if name in outcomes.column_names]
        return _total(_aggregate(outcomes, ["status", "cause"], names))
    parcels = combine_rows(outcomes)
    values, priors = to_floats(parcels["value"]), round_to_dollars(to_floats(parcels["prior"]))
    has_prior = priors >= 0
    comparable = (priors > 0) & ~np.isnan(values) & np.asarray(parcels["whole"])
    amounts = {
        "with_prior": np.where(comparable, values, 0),
        "prior": np.where(comparable, priors, 0),
        "all_prior": np.where(has_prior, priors, 0),
        "all_with_prior": np.where(has_prior, nan_to_zero(values), 0),
        "lost_parcels": (priors > 0) & np.isnan(values),
    }
    parcels = set_columns(parcels, **{n: amount.astype(np.int64) for n, amount in amounts.items()})
    names = [*AMOUNT_COLUMNS, "shared_value", "shared_rows", *amounts]
    groups = _aggregate(parcels, ["parcel_class", "status", "cause"], names)
    by_district = {}
    if "district" in parcels.column_names:  # without causes, since there can be hundreds
        by_district = _total_by("district", _aggregate(parcels, ["district", "status"], names))
    by_class = _total_by("parcel_class", groups)
    return replace(_total(groups), by_class=by_class, by_district=by_district)


def _aggregate(parcels: pa.Table, keys: list[str], amounts: list[str]) -> list[dict[str, Any]]:
    aggregates = [([], "count_all"), *((name, "sum") for name in amounts)]
    grouped = parcels.select([*keys, *amounts]).group_by(keys, use_threads=False)
    return list(grouped.aggregate(aggregates).to_pylist())


def _total(groups: list[dict[str, Any]]) -> ValuationTotals:
    counts = []
    sums: Counter[str] = Counter()
    for group in groups:
        status, cause = ValueStatus(group["status"]), group.get("cause") or ""
        counts.append(CauseCount(status, cause, group["count_all"]))
        sums.update({n.removesuffix("_sum"): group[n] or 0 for n in group if n.endswith("_sum")})
    return ValuationTotals() + ValuationTotals(tuple(counts), dict(sums))  # adding sorts the counts


def _total_by(key: str, groups: list[dict[str, Any]]) -> dict[Any, ValuationTotals]:
    members = defaultdict(list)
    for group in groups:
        members[BLANK_GROUP if group[key] is None else group[key]].append(group)
    return {name: _total(members[name]) for name in sorted(members)}
