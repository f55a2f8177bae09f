"""A roll's totals: keep them right under amendments, and find the classes that moved far."""

from dataclasses import dataclass

import pyarrow as pa

from appraisal import formatting
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.roll.ledger import Ledger, LedgerRevision
from appraisal.roll.plan import RollPlan
from appraisal.tables.table import Table
from appraisal.valuation.parcel_rows import PARCEL_COLUMNS
from appraisal.valuation.totals import ValuationTotals, compute_totals

MAX_DISTRICTS = 500


@dataclass(frozen=True)
class ClassMove:
    """A large move in the total of a class's parcels that have a prior value."""

    index: int  # the class's position in the plan, or NO_CLASS
    name: str
    prior: int
    value: int
    change: float | None  # as a share; None if the prior total is zero
    lost_parcels: int  # they had a value, and are now unvalued

    def describe(self) -> str:
        move = "rose" if self.value > self.prior else "fell"
        if self.change is not None:
            move += f" {abs(self.change):.1%},"
        prior, value = formatting.dollars(self.prior), formatting.dollars(self.value)
        sentence = f"{self.name}: the total {move} from {prior} to {value}."
        if self.lost_parcels:
            lost = formatting.pluralize(self.lost_parcels, "unvalued parcel")
            sentence += f" That counts {lost} at $0."
        return sentence


def find_large_moves(
    totals: ValuationTotals, plan: RollPlan, threshold: float | None = None
) -> list[ClassMove]:
    """Return the classes whose total moved by more than a share, by default their own rules'."""
    moves = []
    for index, in_class in totals.by_class.items():
        limit = plan.class_rules[index].max_class_change if threshold is None else threshold
        prior, value = in_class.prior_total, in_class.sums["all_with_prior"]
        if limit is not None and abs(value - prior) > limit * prior:
            name, lost = plan.class_name(index), in_class.sums["lost_parcels"]
            moves.append(ClassMove(index, name, prior, value, in_class.total_change, lost))
    return moves


def parcel_columns(ledger: Ledger) -> pa.Table:
    """Return the ledger's columns from which its rows are combined into parcels."""
    return pa.table({n: ledger.column(n) for n in PARCEL_COLUMNS if n in ledger.column_names})


def ledger_totals(ledger: Ledger) -> ValuationTotals:
    """Total a whole ledger. The stored totals of a version 1 roll are not by class."""
    return compute_totals(ledger.table(parcel_columns(ledger).column_names))


def revise_totals(
    totals: ValuationTotals, ledger: Ledger, revision: LedgerRevision
) -> ValuationTotals:
    """Return the totals after a revision, given the totals and the ledger before it."""
    if not totals.by_class:
        totals = ledger_totals(ledger)
    return totals - compute_totals(revision.before) + compute_totals(revision.after)


def suggest_district(parcels: Table, dictionary: DataDictionary) -> str:
    """Return the district column with the fewest codes, or else the neighborhood, or else ""."""
    for meaning in (Meaning.DISTRICT, Meaning.NEIGHBORHOOD):
        names = filter(parcels.find, dictionary.find_all(meaning))
        counts = {name: parcels.column(name).levels().counts() for name in names}
        if usable := [name for name in counts if _divides_parcels(counts[name], len(parcels))]:
            return min(usable, key=lambda name: len(counts[name]))
    return ""


def _divides_parcels(counts: dict[str, int], parcels: int) -> bool:
    """A town's name with a few misspellings does not, nor does a mostly blank column."""
    is_varied = max(counts.values(), default=0) < 0.95 * sum(counts.values())
    return is_varied and len(counts) <= MAX_DISTRICTS and sum(counts.values()) > parcels / 2
