"""A calibrated market model, and how it values a parcel:

    value = base value × exp((1 + equity exponent) × Σ effects other than time + time effect)

The effects come from the tables, the map and the comparable sales. Each one is a line item.
"""

import datetime as dt
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated

import numpy as np

from appraisal import formatting
from appraisal.approaches.market.comparables import (
    SURROUNDINGS_COLUMN,
    ComparableSales,
    KrigingResult,
    build_points,
)
from appraisal.approaches.market.location import LocationSurface, SurfaceLookup, finest_neighborhood
from appraisal.approaches.market.parcel_keys import parcel_keys
from appraisal.approaches.market.prediction_intervals import NORMAL_95, PredictionLimits
from appraisal.approaches.market.residual_model import relative_noise
from appraisal.approaches.market.tables import OneWayTable, TwoWayTable
from appraisal.approaches.market.variables import (
    DERIVED_FROM,
    LOCATION_ROLES,
    TableLookup,
    TableRole,
)
from appraisal.approaches.protocol import (
    INTERACTION_PART,
    EquationClause,
    LevelRate,
    LineItemArray,
    ValueEstimate,
    WeightedComparable,
)
from appraisal.approaches.sales_used import SalesBasis
from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Node
from appraisal.formula.terms import MAX_TERM_LEVELS, broadcast_ones
from appraisal.geo.market_areas import MarketAreas
from appraisal.serialization import stored_as
from appraisal.specification import MAX_TERMS, Specification

_MAX_EXTRAPOLATION_SD = 0.5
_ROLE_DESCRIPTIONS = {
    TableRole.TIME: "for a date that many months before the valuation date",
    TableRole.PRICE_LEVEL: "for its price level: the product of its location factors",
    TableRole.SUBTOTAL: "for its subtotal: the product of the factors for its characteristics",
}


@dataclass
class ParcelEffects:
    """The effects of some parcels, filled in as the model looks them up."""

    n_parcels: int
    lookups: dict[int, TableLookup] = field(default_factory=dict)  # by the table's index
    one_way: dict[int, FloatArray] = field(default_factory=dict)
    two_way: dict[int, FloatArray] = field(default_factory=dict)
    spatial: dict[str, FloatArray] = field(default_factory=dict)  # by the line item's title
    surface: SurfaceLookup | None = None
    kriging: KrigingResult | None = None


@dataclass(frozen=True)
class MarketModel:
    """Everything that was estimated from the sales, as the model file stores it."""

    specification: Specification
    valuation_date: dt.date | None
    basis: SalesBasis
    base_value: Annotated[float, stored_as("base")]  # of the typical property, at valuation_date
    tables: tuple[OneWayTable, ...]  # those of the price level and the subtotal come last
    two_way_tables: Annotated[tuple[TwoWayTable, ...], stored_as("two_ways")]
    surface: LocationSurface | None
    areas: MarketAreas | None  # only suggested, unless the model has a table for them
    comparables: Annotated[ComparableSales | None, stored_as("bank")]
    noise_variance: Annotated[float, stored_as("noise")]  # see ResidualModel.noise_variance
    equity_exponent: Annotated[float, stored_as("stretch")] = 0  # see equity.py
    limits: PredictionLimits = field(default_factory=PredictionLimits)

    def __post_init__(self) -> None:
        # A point has east, north, the similarity scores and the subtotal.
        dimensions = 3 + sum(bool(table.similarity_scores) for table in self.tables)
        scalars = [self.base_value, self.equity_exponent, self.noise_variance]
        pairs = [table.variables(self.tables) for table in self.two_way_tables]
        if (
            sum(table.variable.size for table in self.tables) > 2 * MAX_TERM_LEVELS
            or len(pairs) > MAX_TERMS
            or sum(first.size * second.size for first, second in pairs) > MAX_TERM_LEVELS**2
            or not np.isfinite([*scalars, *map(np.sum, self.grids)]).all()
            or self.tables[-1].variable.role is not TableRole.SUBTOTAL
            or (self.comparables and self.comparables.dimensions != dimensions)
        ):
            raise ValueError("the tables do not fit together")

    @cached_property
    def grids(self) -> list[FloatArray]:
        return [table.full_grid(self.tables) for table in self.two_way_tables]

    def table_indices(self, *roles: TableRole) -> list[int]:
        return [index for index, table in enumerate(self.tables) if table.variable.role in roles]

    def nodes(self) -> list[Node]:
        """Return the expressions that the model evaluates for a parcel."""
        nodes = [table.variable.node for table in self.tables if table.variable.expression]
        if self.surface:
            nodes += self.surface.plane.nodes
        elif self.areas and self.table_indices(TableRole.AREA):
            nodes += self.areas.plane.nodes
        if self.comparables:  # the id keeps a parcel's own sale out of its comparables
            nodes += map(parse_expression, self.specification.id)
        return nodes

    def labeled(self, dictionary: DataDictionary) -> "MarketModel":
        """Return a copy for display only, whose tables have labels. It cannot value a parcel."""
        tables = [replace(t, variable=t.variable.labeled(dictionary)) for t in self.tables]
        return replace(self, tables=tuple(tables))

    def label_driver(self, name: str, dictionary: DataDictionary) -> str:
        """Return the label of one of its value drivers, which are tables, or else "Location"."""
        variables = (table.variable for table in self.tables)
        return next((v.label(dictionary) for v in variables if v.title == name), name)

    def equation(
        self, group: str = "", dictionary: DataDictionary = NO_DICTIONARY
    ) -> list[EquationClause]:
        """Return the model in words."""
        tables = self.labeled(dictionary).tables
        clauses = [EquationClause(formatting.dollars(self.base_value), "for the typical property")]
        times_a_factor = partial(EquationClause, "× a factor")
        for table in tables:
            variable, names = table.variable, table.variable.slot_names
            levels = []
            for slot in variable.displayed_slots:
                factor = f"× {np.exp(table.effects[slot]):.4f}"
                levels.append(LevelRate(names[slot], factor, round(variable.sale_counts[slot])))
            words = _ROLE_DESCRIPTIONS.get(variable.role, f"for its {variable.title}")
            clauses.append(times_a_factor(words, "", tuple(levels)))
        if titles := [table.title(tables) for table in self.two_way_tables]:
            listed = formatting.comma_list(titles, len(titles))
            clauses.append(times_a_factor(f"from each two-way table: {listed}"))
        if self.surface:
            clauses.append(times_a_factor("for its place on the map"))
        if self.comparables:
            clauses.append(times_a_factor("from the weighted residuals of its comparable sales"))
        if self.equity_exponent:
            power = f"all the factors except time, to the power {self.equity_exponent:.3f}"
            clauses.append(times_a_factor(f"for vertical equity: {power}"))
        return clauses

    def look_up(self, evaluator: Evaluator) -> ParcelEffects:
        """Return every effect of every parcel."""
        effects = ParcelEffects(len(evaluator.table))
        variables = [table.variable for table in self.tables]
        for index, variable in enumerate(variables):
            if variable.expression:
                self._add_lookup(effects, index, variable.look_up(evaluator))
            elif variable.role is TableRole.AREA and self.areas:
                areas = self.areas.levels(evaluator)
                flag = Flag(Severity.WARNING, FlagCode.NO_LOCATION, np.flatnonzero(areas.codes < 0))
                self._add_lookup(effects, index, variable.look_up_levels(areas, [flag]))
        finest = finest_neighborhood(variables)
        neighborhoods = None if finest is None else effects.lookups[finest].slot_weights
        if self.surface:
            effects.surface = self.surface.look_up(evaluator, neighborhoods)
            weights = effects.surface.slot_weights
            effects.spatial["Place on the map"] = weights.interpolate(self.surface.effects)
        if self.comparables is None:
            self._add_derived_tables(effects)
            return effects
        pools = self.comparables.pools
        keys = parcel_keys(evaluator.table, self.specification.id, self.comparables.key_columns)
        parcels = pools.parcel_codes(keys)
        places = None
        if effects.surface:
            places = effects.surface.points / self.comparables.distance_unit
            if SURROUNDINGS_COLUMN in pools.sales.column_names:
                weights = pools.surroundings.weights(places, parcels)
                by_sale = pools.sales[SURROUNDINGS_COLUMN]
                effects.spatial["The properties around it"] = weights.interpolate(by_sale)
        self._add_derived_tables(effects)
        scores = [
            effects.lookups[index].slot_weights.interpolate(table.similarity_scores)
            for index, table in enumerate(self.tables)
            if table.similarity_scores
        ]
        # The last dimension is a placeholder: kriging takes the subtotal from its knots.
        points = build_points(places, neighborhoods, [*scores, np.zeros(effects.n_parcels)])
        subtotals = effects.lookups[len(variables) - 1].slot_weights
        effects.kriging = pools.krige(points, parcels, subtotals, np.array(variables[-1].knots))
        return effects

    def _add_lookup(self, effects: ParcelEffects, index: int, lookup: TableLookup) -> None:
        """Add a table's effect, and that of each two-way table whose other margin is known."""
        effects.lookups[index] = lookup
        effects.one_way[index] = lookup.slot_weights.interpolate(self.tables[index].effects)
        for number, table in enumerate(self.two_way_tables):
            margins = {table.rows.table, table.columns.table}
            if index in margins and margins <= effects.lookups.keys():
                rows = effects.lookups[table.rows.table].slot_weights
                columns = effects.lookups[table.columns.table].slot_weights
                effects.two_way[number] = rows.interpolate_grid(columns, self.grids[number])

    def _add_derived_tables(self, effects: ParcelEffects) -> None:
        """Sum the effects so far into the price level and the subtotal, and look those up."""
        for index in self.table_indices(*DERIVED_FROM):
            variable = self.tables[index].variable
            terms = [effects.one_way[i] for i in self.table_indices(*DERIVED_FROM[variable.role])]
            others = effects.two_way if variable.role is TableRole.SUBTOTAL else effects.spatial
            total = sum([*terms, *others.values()], np.zeros(effects.n_parcels))
            lookup = TableLookup(variable.locate_numbers(total), [], np.exp(total))
            self._add_lookup(effects, index, lookup)

    def estimate(self, evaluator: Evaluator, ranges: bool = True) -> ValueEstimate:
        """Return the parcels' line items, which run from the typical property to their values."""
        effects = self.look_up(evaluator)
        ones = broadcast_ones(effects.n_parcels)
        value = ones * self.base_value
        lines = [LineItemArray("The typical property", (), None, ones, value, value)]
        comparables = None
        for line in self._effect_lines(effects):
            if effects.kriging and line.amount is effects.kriging.effect:  # the comparables' line
                comparables = partial(self._list_comparables, effects, value)
            factor = np.exp(line.amount)
            lines.append(replace(line, rate=factor, amount=value * (factor - 1)))
            value = value + lines[-1].amount
        flags = [flag for lookup in effects.lookups.values() for flag in lookup.flags]
        if effects.surface:
            flags += effects.surface.flags
        intervals = self._ranges(effects, value) if ranges else {}
        return ValueEstimate(lines, flags, intervals, comparables)

    def _effect_lines(self, effects: ParcelEffects) -> list[LineItemArray]:
        """Return the line items in order, each with its effect in place of its dollar amount."""
        ones = broadcast_ones(effects.n_parcels)

        def line(title: str, effect: FloatArray, part: str = "") -> LineItemArray:
            return LineItemArray(title, (), None, ones, ones, effect, part, is_factor=True)

        def table_lines(*roles: TableRole, part: str = "") -> list[LineItemArray]:
            items = []
            for index in self.table_indices(*roles):
                item = line(self.tables[index].variable.title, effects.one_way[index], part)
                items.append(_with_values(item, effects.lookups[index]))
            return items

        lines = table_lines(TableRole.PROPERTY)
        for number, table in enumerate(self.two_way_tables):
            lines.append(line(table.title(self.tables), effects.two_way[number], INTERACTION_PART))
        lines += table_lines(TableRole.SUBTOTAL, part=INTERACTION_PART)
        lines += table_lines(*LOCATION_ROLES, part="location")
        lines += [line(title, effect, "location") for title, effect in effects.spatial.items()]
        lines += table_lines(TableRole.PRICE_LEVEL, part="location")
        if effects.kriging:
            lines.append(line("Comparable sales", effects.kriging.effect))
        if self.equity_exponent:
            total = sum((item.amount for item in lines), np.zeros(effects.n_parcels))
            lines.append(line("Vertical equity", self.equity_exponent * total))
        return lines + [replace(item, quantity=ones) for item in table_lines(TableRole.TIME)]

    def _ranges(self, effects: ParcelEffects, value: FloatArray) -> dict[str, FloatArray]:
        """Return the 90% prediction interval for a price, and the confidence interval of the mean.

        The mean's log variance adds those of the one-way tables, extrapolation, an unknown place
        and the kriging, as if independent. The two-way tables and the surface count as exact.
        """
        mean_variance, log_noise = np.zeros((2, effects.n_parcels))
        for index, lookup in effects.lookups.items():
            table = self.tables[index]
            mean_variance += lookup.slot_weights.interpolate(table.posterior_variances)
            if table.log_noise:
                log_noise += lookup.slot_weights.interpolate(table.log_noise)
            if lookup.extrapolation is not None and lookup.extrapolation.any():
                # The table is flat out there, but might have continued at its average slope.
                span = np.ptp(table.variable.knots) or 1
                error = np.ptp(table.effects) * lookup.extrapolation / span
                mean_variance += np.minimum(error, _MAX_EXTRAPOLATION_SD) ** 2
        if effects.surface and self.surface:
            mean_variance += effects.surface.uncertainty * np.var(self.surface.effects)
        if effects.kriging:
            mean_variance += effects.kriging.variance
        price_sd = np.sqrt(mean_variance + self.noise_variance * relative_noise(log_noise))
        low, high = self.limits.interpolate(value)
        return {
            "low": value * np.exp(price_sd * low),
            "high": value * np.exp(price_sd * high),
            "mean_low": value * np.exp(-NORMAL_95 * np.sqrt(mean_variance)),
            "mean_high": value * np.exp(NORMAL_95 * np.sqrt(mean_variance)),
        }

    def _list_comparables(
        self, effects: ParcelEffects, table_values: FloatArray, row: int
    ) -> list[WeightedComparable]:
        """Return a parcel's comparables, heaviest first, with its line item split among them."""
        assert self.comparables and effects.kriging
        kriging, pools = effects.kriging, self.comparables.pools
        order = np.argsort(-np.abs(kriging.weights[row]), kind="stable")
        used = order[: np.count_nonzero(kriging.weights[row])]
        sales = kriging.sales[row, used]
        weights = kriging.weights[row, used].astype(np.float64)
        effect = kriging.effect[row]
        dollars_per_effect = table_values[row] * (np.expm1(effect) / effect if effect else 1)
        amounts = (dollars_per_effect * weights * pools.residuals[sales]).tolist()
        miles: list[float | None] = [None] * len(sales)
        if effects.surface and self.surface and self.surface.plane.degrees:
            places = pools.points[:2, sales].T * self.comparables.distance_unit
            miles = np.hypot(*(places - effects.surface.points[row]).T).tolist()
        comparables = []
        for i, sale in enumerate(pools.sales.take(sales).to_pylist()):
            table_value = sale["price"] / float(np.exp(pools.residuals[sales[i]]))
            facts = (sale["parcel"], sale["date"], sale["price"], table_value, miles[i])
            comparables.append(WeightedComparable(*facts, float(weights[i]), amounts[i]))
        return comparables


def _with_values(line: LineItemArray, lookup: TableLookup) -> LineItemArray:
    """Return the line item with each parcel's level or number, to show beside its factor."""
    if lookup.levels:
        names = (*lookup.levels.labels, "(blank)")
        return replace(line, levels=names, level_index=lookup.levels.codes % len(names))
    assert lookup.numbers is not None
    blank = np.isnan(lookup.numbers)
    quantity = np.where(blank, 1, lookup.numbers)
    level_index = blank.astype(np.int8)
    return replace(line, quantity=quantity, levels=("", "(blank)"), level_index=level_index)
