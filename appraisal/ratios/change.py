"""Before and after: two sets of values on the same sales, and the shift in the tax base."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Self

import numpy as np

from appraisal.arrays import BoolArray, FloatArray
from appraisal.errors import AppraisalError
from appraisal.ratios.estimates import IntervalEstimate
from appraisal.ratios.groupings import RowGrouping, group_by_value_decile
from appraisal.ratios.pairs import SaleValues, ValuePricePairs
from appraisal.ratios.population import ParcelPopulation
from appraisal.ratios.statistics import value_proxy
from appraisal.ratios.strata import Strata
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.trimming import TRIMMED
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table


def studies_on_same_sales(study: RatioStudy, earlier: SaleValues) -> tuple[RatioStudy, RatioStudy]:
    """Return studies before and after, at market value. A sale trimmed from either leaves both."""
    pairs = study.untrimmed_pairs.exclude_unvalued(earlier)
    if study.trim:
        earlier_outliers = study.trim.outliers(replace(pairs, source=earlier).ratios)
        pairs = pairs.exclude({TRIMMED: study.trim.outliers(pairs.ratios) | earlier_outliers})
    with_outliers = None
    if study.without_trimming:
        with_outliers = study.without_trimming.pairs.exclude_unvalued(earlier)

    def study_at_market(values: SaleValues) -> RatioStudy:
        at_market = replace(values, amounts=values.amounts / values.level, level=1)
        return replace(
            study,
            untrimmed_pairs=replace(pairs, source=at_market),
            pairs_with_outliers=with_outliers and replace(with_outliers, source=at_market),
            trim=None,
        )

    return study_at_market(earlier), study_at_market(pairs.source)


class EstimateChange(Enum):
    """How a statistic moved between two studies."""

    BETTER = auto()
    WORSE = auto()
    UNCLEAR = auto()


def classify_change(old: IntervalEstimate, new: IntervalEstimate, ideal: float) -> EstimateChange:
    """Compare two estimates. A change is clear only if their intervals do not overlap."""
    if not (old.high < new.low or new.high < old.low):
        return EstimateChange.UNCLEAR
    is_closer = abs(new.point - ideal) < abs(old.point - ideal)
    return EstimateChange.BETTER if is_closer else EstimateChange.WORSE


@dataclass(frozen=True)
class TaxShift:
    """One group's part of the tax base, before and after."""

    name: str
    parcels: int
    total_before: float
    total_after: float
    share_before: float
    share_after: float
    median_change: float  # in a parcel's value
    paying_more: float  # the share of its parcels whose value grew faster than the whole base

    @property
    def tax_change(self) -> float:
        """The relative change in the group's tax, if the levy stays the same."""
        return self.share_after / self.share_before - 1


@dataclass(frozen=True)
class TaxBase:
    """The parcels that have a value both before and after, at market value."""

    table: Table
    before: FloatArray
    after: FloatArray
    is_sold: BoolArray
    excluded_count: int  # of rows that lack either value, or that repeat a parcel

    @classmethod
    def from_parcels(cls, old: ParcelPopulation, new: ParcelPopulation, is_sold: BoolArray) -> Self:
        rows = new.parcel_rows
        same_rows = old.ids is new.ids and len(rows) == len(new.table)
        old_rows = rows if same_rows else old.find_rows(new.ids.take(rows))
        before = np.where(old_rows < 0, np.nan, old.values[np.maximum(old_rows, 0)]) / old.level
        after = new.values[rows] / new.level
        has_both = (before > 0) & (after > 0)
        if not has_both.any():
            raise AppraisalError(f"No parcel has both {old.value_name} and {new.value_name}.")
        rows = rows[has_both]
        excluded = len(new.table) - len(rows)
        return cls(new.table.take(rows), before[has_both], after[has_both], is_sold[rows], excluded)

    @classmethod
    def from_sales(cls, old: ValuePricePairs, new: ValuePricePairs) -> Self:
        """Use the sold parcels alone. One that sold twice is counted at its latest sale."""
        sales = new.sales
        latest_first = np.argsort(-np.nan_to_num(sales.days), kind="stable")
        parcels = sales.transfers.parcel_codes[sales.positions]
        rows = latest_first[is_first_in_group(group_codes(parcels[latest_first]))]
        before, after = old.values / old.source.level, new.values
        if new.source.at_sale_date and sales.time_factors is not None:
            after = after * sales.time_factors
        after = after / new.source.level
        return cls(sales.table.take(rows), before[rows], after[rows], np.ones(len(rows), bool), 0)

    @cached_property
    def growth(self) -> FloatArray:
        return self.after / self.before

    def deciles(self) -> RowGrouping:
        """Rank by both values, since parcels ranked by the old alone regress toward the mean."""
        median = float(np.median(1 / self.growth))
        return group_by_value_decile(value_proxy(self.before, self.after, median))

    def shifts(self, grouping: RowGrouping | None = None) -> list[TaxShift]:
        """Return the shift for each group, or a single one for all the parcels."""
        codes = grouping.codes if grouping else np.zeros(len(self.after), np.intp)
        strata, order = Strata.from_codes(codes)
        before, after = strata.sum(self.before[order]), strata.sum(self.after[order])
        growth = self.growth[order]
        rows = zip(
            grouping.labels if grouping else ["All"],
            strata.sizes.tolist(),
            before.tolist(),
            after.tolist(),
            (before / before.sum()).tolist(),
            (after / after.sum()).tolist(),
            (strata.median(growth) - 1).tolist(),
            strata.mean(growth > after.sum() / before.sum() * (1 + 1e-9)).tolist(),
            strict=True,
        )
        return [TaxShift(*row) for row in rows]
