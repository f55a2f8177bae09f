"""Control totals of a valuation."""

from dataclasses import dataclass

import pyarrow.compute as pc

from appraisal.valuation.values import STATUSES, Valuation


@dataclass(frozen=True)
class Cause:
    status: str
    cause: str
    parcels: int


@dataclass(frozen=True)
class Totals:
    parcels: int
    counts: dict[str, int]  # by status
    total_value: int
    median_value: float | None
    causes: tuple[Cause, ...]  # each parcel under its first reason; the unvalued come first


def totals_of(valuation: Valuation) -> Totals:
    outcomes = valuation.outcomes
    groups = outcomes.group_by(["status", "cause"]).aggregate([([], "count_all")]).to_pylist()
    causes = [Cause(g["status"], g["cause"], g["count_all"]) for g in groups]
    counts = {status: sum(c.parcels for c in causes if c.status == status) for status in STATUSES}
    causes.sort(key=lambda c: (c.status != "unvalued", -c.parcels, c.cause or ""))
    return Totals(
        parcels=len(outcomes),
        counts=counts,
        total_value=pc.sum(outcomes["value"]).as_py() or 0,
        median_value=pc.quantile(outcomes["value"], 0.5)[0].as_py(),
        causes=tuple(cause for cause in causes if cause.status != "ok"),
    )
