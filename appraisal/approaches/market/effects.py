"""The effects fitted so far, in reference coding: each is 0 for the typical property."""

from dataclasses import replace

import numpy as np

from appraisal.approaches.market.features import MarketFeature
from appraisal.approaches.market.posterior import SmoothTerm
from appraisal.approaches.market.priors import margin_slots
from appraisal.approaches.market.tables import OneWayTable, TableMargin, TwoWayTable
from appraisal.approaches.market.variables import LOCATION_ROLES, TableRole
from appraisal.arrays import FloatArray

_UNSEEN_VARIANCE = 0.05**2  # a level with no sales may matter, even if the others do not


class FittedEffects:
    """Accumulates each stage's effects. The typical property's share moves into the constant."""

    def __init__(self, constant: float, n_sales: int) -> None:
        self.constant = constant
        self.one_way: dict[MarketFeature, FloatArray] = {}
        self.two_way: dict[tuple[MarketFeature, MarketFeature], FloatArray] = {}
        self.spatial: dict[SmoothTerm, FloatArray] = {}
        self._typical_slots: dict[MarketFeature, int] = {}
        self._n_sales = n_sales
        self._spatial_by_sale = np.zeros(n_sales)

    def add(self, feature: MarketFeature, effects: FloatArray) -> None:
        typical = effects[self._typical_slots.setdefault(feature, feature.variable.typical_slot)]
        self.constant += typical
        self.one_way[feature] = self.one_way.get(feature, 0) + effects - typical

    def add_neighborhoods(self, feature: MarketFeature, effects: FloatArray) -> None:
        """Add a location table. Unless stated, its typical level has the sales' median effect."""
        if not feature.has_stated_factors and not feature.has_stated_base:
            order = np.argsort(effects, kind="stable")
            counts = np.cumsum(np.array(feature.variable.sale_counts)[order])
            self._typical_slots[feature] = int(order[np.searchsorted(counts, counts[-1] / 2)])
        self.add(feature, effects)

    def add_spatial(self, term: SmoothTerm, effects: FloatArray) -> None:
        median = float(np.median(term.by_sale(effects)))
        self.constant += median
        self.spatial[term] = effects - median
        self._spatial_by_sale += term.by_sale(self.spatial[term])

    def add_two_way(self, first: MarketFeature, second: MarketFeature, grid: FloatArray) -> None:
        """Add an interaction. Its typical row and column move into the one-way tables."""
        typical_column = grid[:, self._typical_slots[second]]
        typical_row = grid[self._typical_slots[first]]
        corner = typical_column[self._typical_slots[first]]
        self.add(first, typical_column)
        self.add(second, typical_row - corner)
        self.two_way[first, second] = grid - typical_column[:, None] - typical_row + corner

    def enforce_directions(self, directions: dict[MarketFeature, int]) -> None:
        """Make up any step that the solver's tolerance left short, so that directions are exact."""
        for feature, sign in directions.items():
            if not sign or feature not in self.one_way:
                continue
            n_knots = len(feature.variable.knots)
            grids = [
                grid if pair[0] is feature else grid.T
                for pair, grid in self.two_way.items()
                if feature in pair
            ]
            steps = sign * np.diff(self.one_way[feature][:n_knots])
            steps += sum((sign * np.diff(grid[:n_knots], axis=0)).min(axis=1) for grid in grids)
            self.add(feature, sign * np.cumsum([0, *np.maximum(-steps, 0), 0, 0]))

    def one_way_total(self, *roles: TableRole) -> FloatArray:
        """Return each sale's sum of the one-way effects that have these roles."""
        total = np.zeros(self._n_sales)
        for feature, effects in self.one_way.items():
            if feature.variable.role in roles:
                total += feature.by_sale(effects)
        return total

    def _two_way_total(self) -> FloatArray:
        total = np.zeros(self._n_sales)
        for (first, second), grid in self.two_way.items():
            total += first.slot_weights.interpolate_grid(second.slot_weights, grid)
        return total

    def price_levels(self) -> FloatArray:
        return self.one_way_total(*LOCATION_ROLES) + self._spatial_by_sale

    def subtotals(self) -> FloatArray:
        return self.one_way_total(TableRole.PROPERTY) + self._two_way_total()

    def fitted_values(self) -> FloatArray:
        one_way = self.one_way_total(*TableRole)
        return self.constant + one_way + self._two_way_total() + self._spatial_by_sale

    def contributions(self) -> dict[str, FloatArray]:
        """Return the sales' effects by title, with location as one and interactions halved."""
        shares = [(feature, feature.by_sale(effects)) for feature, effects in self.one_way.items()]
        for (first, second), grid in self.two_way.items():
            half = first.slot_weights.interpolate_grid(second.slot_weights, grid) / 2
            shares += [(first, half), (second, half)]
        totals = {"Location": self._spatial_by_sale}
        for feature, effects in shares:
            role = feature.variable.role
            if role is not TableRole.SUBTOTAL:
                is_location = role not in (TableRole.PROPERTY, TableRole.TIME)
                title = "Location" if is_location else feature.variable.title
                totals[title] = totals.get(title, 0) + effects
        return totals

    def to_tables(
        self,
        noise_variance: float,
        directions: dict[MarketFeature, int],
        log_noise: dict[MarketFeature, FloatArray],
        similarity: dict[MarketFeature, FloatArray],
    ) -> tuple[tuple[OneWayTable, ...], tuple[TwoWayTable, ...]]:
        """Return the one-way tables, in the order of `directions`, and the two-way tables."""
        one_way = []
        for feature, direction in directions.items():
            typical_slot = self._typical_slots[feature]
            variable = replace(feature.variable, typical_slot=typical_slot, direction=direction)
            figures = [self.one_way[feature], self._posterior_variances(feature, noise_variance)]
            figures += [log_noise.get(feature, np.empty(0)), similarity.get(feature, np.empty(0))]
            one_way.append(OneWayTable(variable, *(tuple(array.tolist()) for array in figures)))
        two_way = []
        for (first, second), grid in self.two_way.items():
            rows = TableMargin(list(directions).index(first), margin_slots(first.variable))
            columns = TableMargin(list(directions).index(second), margin_slots(second.variable))
            effects = grid[np.ix_(rows.slots, columns.slots)]
            two_way.append(TwoWayTable(rows, columns, tuple(map(tuple, effects.tolist()))))
        return tuple(one_way), tuple(two_way)

    def _posterior_variances(self, feature: MarketFeature, noise_variance: float) -> FloatArray:
        """Approximate each effect's variance as 1 / (counts / noise_variance + 1 / prior).

        The prior is the sales-weighted variance of the table's effects, as for a random effect.
        """
        variable, blank = feature.variable, feature.variable.blank_slot
        counts = np.array(variable.sale_counts)
        if not variable.blank_is_fitted:
            counts[blank] = 0
        table_variance = float(np.cov(self.one_way[feature], aweights=counts + 1e-9, ddof=0))
        prior = np.full(len(counts), max(table_variance, 1e-6))
        if variable.knots:  # a knot borrows strength from the others
            prior[:blank] /= len(variable.knots)
        variances: FloatArray = 1 / (counts / noise_variance + 1 / prior)
        variances[blank:] += np.where(counts[blank:] == 0, _UNSEEN_VARIANCE, 0)
        variances[blank] = max(variances[blank], feature.blank_variance(self.one_way[feature]))
        return variances
