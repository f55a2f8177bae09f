"""Before and after: two sets of values on the same sales, and how the tax base moves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError
from appraisal.ratios import groupings
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.measures import Estimate
from appraisal.ratios.pairs import Pairs, Values
from appraisal.ratios.population import Population
from appraisal.ratios.statistics import worth_of
from appraisal.ratios.strata import Strata
from appraisal.ratios.study import TRIMMED, Study
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.table import Table


def on_the_same_sales(study: Study, earlier: Values) -> tuple[Study, Study]:
    """Before, then after, both at market value. A sale trimmed from either leaves both."""
    after = study.every.without(study.every.lacking(earlier))
    if trim := study.trim:
        extreme = trim.outliers(after.ratios) | trim.outliers(replace(after, source=earlier).ratios)
        after = after.without({TRIMMED: extreme})

    def at_market(values: Values) -> Study:
        full = replace(values, amounts=values.amounts / values.level, level=1)
        return replace(study, every=replace(after, source=full), trim=None)

    return at_market(earlier), at_market(after.source)


def progress(before: Estimate, after: Estimate, ideal: float) -> str:
    """Only intervals that do not overlap show a change."""
    if not (before.high < after.low or after.high < before.low):
        return "No clear change"
    return "Better" if abs(after.figure - ideal) < abs(before.figure - ideal) else "Worse"


@dataclass(frozen=True)
class Shift:
    name: str
    parcels: int
    before: float
    after: float
    share_before: float
    share_after: float
    median_change: float  # of a parcel's value
    paying_more: float  # the share of its parcels whose part of the base grows

    @property
    def tax_change(self) -> float:
        """If the same total is raised."""
        return self.share_after / self.share_before - 1


@dataclass(frozen=True)
class TaxBase:
    """Parcels that have a value both before and after, each at market value."""

    table: Table
    before: FloatArray
    after: FloatArray
    sold: BoolArray
    left_out: int  # rows without both values, or that repeat a parcel

    @classmethod
    def of_parcels(cls, before: Population, after: Population, sold: BoolArray) -> "TaxBase":
        rows = after.parcels
        same = before.labels is after.labels and len(rows) == len(after.table)
        found = rows if same else before.rows_for(after.labels.take(rows))
        old = np.where(found < 0, np.nan, before.values[np.maximum(found, 0)]) / before.level
        new = after.values[rows] / after.level
        both = (old > 0) & (new > 0)
        if not both.any():
            raise AppraisalError(f"No parcel has both {before.value_name} and {after.value_name}.")
        rows = rows[both]
        table = after.table.take(rows)
        return cls(table, old[both], new[both], sold[rows], len(after.table) - len(rows))

    @classmethod
    def of_sales(cls, before: Pairs, after: Pairs) -> "TaxBase":
        """Where only the sold parcels have values. One that sold twice counts at its last sale."""
        sales = after.sales
        latest = np.argsort(-np.nan_to_num(sales.days), kind="stable")
        rows = latest[is_first(group_codes(sales.transfers.parcels[sales.positions][latest]))]
        moved = sales.factors if after.source.at_sale_date and sales.factors is not None else 1
        old, new = before.values / before.source.level, after.values * moved / after.source.level
        return cls(sales.table.take(rows), old[rows], new[rows], np.ones(len(rows), bool), 0)

    @cached_property
    def growth(self) -> FloatArray:
        return self.after / self.before

    def deciles(self) -> Grouping:
        """By both values, since parcels ranked by the old alone drift to the middle by chance."""
        median = float(np.median(1 / self.growth))
        return groupings.by_worth(worth_of(self.before, self.after, median))

    def shifts(self, grouping: Grouping | None = None) -> list[Shift]:
        grouping = grouping or Grouping("", np.zeros(len(self.after), np.intp), ("All",))
        strata, order = Strata.gather(grouping.codes)
        before, after = strata.sum(self.before[order]), strata.sum(self.after[order])
        growth, overall = self.growth[order], after.sum() / before.sum()
        columns = (
            *(strata.sizes, before, after, before / before.sum(), after / after.sum()),
            *(strata.median(growth) - 1, strata.mean(growth > overall * (1 + 1e-9))),
        )
        return [
            Shift(*row) for row in zip(grouping.names, *(c.tolist() for c in columns), strict=True)
        ]
