"""Whether the sales stand for the parcels that did not sell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from appraisal.arrays import FloatArray, IntArray
from appraisal.preparation.representation import Representation, representation
from appraisal.ratios import groupings
from appraisal.ratios.groupings import Grouping
from appraisal.ratios.population import Match
from appraisal.ratios.stored import PRIOR_VALUE
from appraisal.ratios.study import Study
from appraisal.tables.names import suggests
from appraisal.tables.table import Table, in_parallel

_NOTABLE, _CHANCE = 1.5, 0.01
_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Share:
    name: str
    parcels: int
    sold: int
    of_parcels: float
    of_sold: float
    standing: str  # empty where it is in proportion


@dataclass(frozen=True)
class Coverage:
    study: Study
    match: Match

    @cached_property
    def table(self) -> Table:
        table, rows = self.match.population.table, self.match.population.parcels
        if len(rows) == len(table):
            return table
        return Table(table.names, table.row_numbers[rows], lambda n: table.glance(n).take(rows))

    @cached_property
    def sold(self) -> IntArray:
        """Places in the table."""
        return np.flatnonzero(
            self.match.sold(self.study.pairs.sales)[self.match.population.parcels]
        )

    def groupings(self) -> list[Grouping]:
        population = self.match.population
        area = population.roles.neighborhood or self.study.roles.neighborhood
        found = [groupings.by_level(self.table.column(area))] if self.table.find(area) else []
        values = population.values[population.parcels]
        if np.any(values > 0):
            found.append(groupings.by_worth(np.where(values > 0, values, np.nan)))
        return found

    def shares(self, grouping: Grouping) -> list[Share]:
        """Out of proportion is half as much again either way, and beyond chance."""
        parcels = np.bincount(grouping.codes)
        sold = np.bincount(grouping.codes[self.sold], minlength=len(parcels))
        of_parcels, of_sold, n = parcels / parcels.sum(), sold / sold.sum(), len(self.sold)
        many = (of_sold > of_parcels * _NOTABLE) & (
            special.bdtrc(sold - 1, n, of_parcels) < _CHANCE
        )
        few = (of_sold < of_parcels / _NOTABLE) & (special.bdtr(sold, n, of_parcels) < _CHANCE)
        standing = np.select(
            [sold == 0, many, few], ["No sales", "Over-represented", "Under-represented"], ""
        )
        columns = (c.tolist() for c in (parcels, sold, of_parcels, of_sold, standing))
        return [Share(*row) for row in zip(grouping.names, *columns, strict=True)]

    def reweighted_median(self, grouping: Grouping) -> float:
        """The median ratio, had each group sold in proportion to its parcels."""
        population, pairs = self.match.population, self.study.pairs
        group_of_row = np.full(len(population.table) + 2, -1)  # the spare places are for no match
        group_of_row[population.parcels] = grouping.codes
        codes = group_of_row[self.match.rows[pairs.sales.positions]]
        ratios, codes = pairs.ratios[codes >= 0], codes[codes >= 0]
        return _weighted_median(
            ratios, np.bincount(grouping.codes)[codes] / np.bincount(codes)[codes]
        )

    def characteristics(self) -> list[Representation]:
        """Those that differ most come first."""
        roles, traits = self.match.population.roles, self.study.traits.values()
        others = (*roles.id, roles.latitude, roles.longitude, PRIOR_VALUE)
        names = [
            name
            for name in sorted(self.table.names, key=lambda name: name not in traits)
            if name not in others
            and not any(suggests(name, m) for m in ("id", "record number", "about the sale"))
        ]

        def compare(name: str) -> Representation | None:
            column = self.table.glance(name)
            return representation(column.take(self.sold), column)

        found = filter(None, in_parallel(compare, names[:_MOST_COLUMNS]))
        return sorted(found, key=lambda each: (not each.notable, -each.gap))


def _weighted_median(x: FloatArray, weights: FloatArray) -> float:
    order = np.argsort(x)
    below = np.cumsum(weights[order]) / weights.sum()
    return float(x[order[below.searchsorted([0.5 - 1e-9, 0.5 + 1e-9])]].mean())
