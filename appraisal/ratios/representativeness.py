"""Whether the sales are representative of all the parcels."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import special

from appraisal.arrays import IntArray
from appraisal.dictionary.meanings import CHARACTERISTICS, VALUES
from appraisal.preparation.representation import Representation, compare_columns
from appraisal.ratios.groupings import RowGrouping, group_by_level, group_by_value_decile
from appraisal.ratios.population import ParcelMatch
from appraisal.ratios.sources import ROLL_VALUE
from appraisal.ratios.study import RatioStudy
from appraisal.tables.table import Table, map_in_threads

MAX_SHARE_RATIO = 1.5  # between a group's share of the sales and its share of the parcels
_SIGNIFICANCE = 0.01
_MAX_COLUMNS = 40


class Proportionality(StrEnum):
    """How a group's share of the sales compares with its share of the parcels."""

    IN_PROPORTION = "In proportion"
    NO_SALES = "No sales"
    OVER = "Over-represented"
    UNDER = "Under-represented"


@dataclass(frozen=True)
class GroupShare:
    """A group's parcels and sold parcels, as counts and as shares of all the groups'."""

    name: str
    parcels: int
    sold: int
    parcel_share: float
    sold_share: float
    proportionality: Proportionality

    @property
    def is_skewed(self) -> bool:
        return self.proportionality is not Proportionality.IN_PROPORTION


@dataclass(frozen=True)
class Representativeness:
    """A comparison of a study's sold parcels with the population."""

    study: RatioStudy
    match: ParcelMatch

    @cached_property
    def parcels(self) -> Table:
        """The population, with one row for each parcel."""
        table, rows = self.match.population.table, self.match.population.parcel_rows
        if len(rows) == len(table):
            return table
        row_numbers = table.row_numbers[rows]
        return Table(table.names, row_numbers, lambda name: table.column_uncached(name).take(rows))

    @cached_property
    def sold_rows(self) -> IntArray:
        """The positions in `parcels` of those that sold."""
        is_sold = self.match.is_sold(self.study.pairs.sales)
        return np.flatnonzero(is_sold[self.match.population.parcel_rows])

    def groupings(self) -> list[RowGrouping]:
        """Group the parcels by neighborhood and by value decile, where those are known."""
        population = self.match.population
        groupings = []
        neighborhood = population.roles.neighborhood or self.study.dictionary.roles.neighborhood
        if self.parcels.find(neighborhood):
            column = self.parcels.column(neighborhood)
            groupings.append(group_by_level(column, population.dictionary))
        values = population.values[population.parcel_rows]
        if np.any(values > 0):
            groupings.append(group_by_value_decile(np.where(values > 0, values, np.nan)))
        return groupings

    def shares(self, grouping: RowGrouping) -> list[GroupShare]:
        """Return each group's shares. A disproportion must be large, and pass a binomial test."""
        parcels = np.bincount(grouping.codes)
        sold = np.bincount(grouping.codes[self.sold_rows], minlength=len(parcels))
        expected, observed = parcels / parcels.sum(), sold / sold.sum()
        is_over = observed > expected * MAX_SHARE_RATIO
        is_over &= special.bdtrc(sold - 1, len(self.sold_rows), expected) < _SIGNIFICANCE
        is_under = observed < expected / MAX_SHARE_RATIO
        is_under &= special.bdtr(sold, len(self.sold_rows), expected) < _SIGNIFICANCE
        verdicts = np.select(
            [sold == 0, is_over, is_under],
            [Proportionality.NO_SALES, Proportionality.OVER, Proportionality.UNDER],
            Proportionality.IN_PROPORTION,
        )
        columns = [column.tolist() for column in (parcels, sold, expected, observed)]
        rows = zip(grouping.labels, *columns, map(Proportionality, verdicts), strict=True)
        return [GroupShare(*row) for row in rows]

    def reweighted_median(self, grouping: RowGrouping) -> float:
        """Return the median ratio, weighting each sale by its group's parcels per sale."""
        population, pairs = self.match.population, self.study.pairs
        row_codes = np.full(len(population.table) + 3, -1)  # unmatched sales index the last three
        row_codes[population.parcel_rows] = grouping.codes
        codes = row_codes[self.match.rows[pairs.sales.positions]]
        ratios, codes = pairs.ratios[codes >= 0], codes[codes >= 0]
        weights = np.bincount(grouping.codes)[codes] / np.bincount(codes)[codes]
        order = np.argsort(ratios)
        cumulative = np.cumsum(weights[order]) / weights.sum()
        return float(ratios[order[cumulative.searchsorted([0.5 - 1e-9, 0.5 + 1e-9])]].mean())

    def compare_columns(self) -> list[Representation]:
        """Compare sold parcels with all in each characteristic, the most different first."""
        main_columns = self.study.characteristics.values()
        compared = {
            *self.match.population.dictionary.find_all(CHARACTERISTICS | VALUES),
            ROLL_VALUE,
        }
        names = [name for name in self.parcels.names if name in compared]
        names.sort(key=lambda name: name not in main_columns)

        def compare(name: str) -> Representation | None:
            column = self.parcels.column_uncached(name)
            return compare_columns(column.take(self.sold_rows), column)

        comparisons = filter(None, map_in_threads(compare, names[:_MAX_COLUMNS]))
        return sorted(comparisons, key=lambda result: (not result.is_notable, -result.gap))
