"""A calibrated market model, and the ladder from the typical property to a parcel's value."""

import datetime as dt
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from appraisal.approaches.basis import Basis
from appraisal.approaches.market.comparables import Bank, Weighing, parcel_keys, points_of
from appraisal.approaches.market.location import Site, Surface, finest_neighbourhood
from appraisal.approaches.market.prediction_intervals import NORMAL_95, Limits
from appraisal.approaches.market.tables import OneWay, TwoWay
from appraisal.approaches.market.variables import Reading
from appraisal.approaches.market.wording import in_words
from appraisal.approaches.protocol import Clause, Comparable, Estimate, Line
from appraisal.arrays import FloatArray
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node
from appraisal.formula.terms import MAX_LEVELS, ones
from appraisal.geo.market_areas import MarketAreas
from appraisal.specification import MAX_TERMS, Specification

MADE_OF = {"price level": ("neighbourhood", "area"), "subtotal": ("property",)}


@dataclass
class Working:
    """Some parcels on their way through the tables. Effects are logs of factors."""

    size: int
    readings: dict[int, Reading] = field(default_factory=dict)  # by one-way table
    one_way: dict[int, FloatArray] = field(default_factory=dict)
    two_way: dict[int, FloatArray] = field(default_factory=dict)
    on_map: dict[str, FloatArray] = field(default_factory=dict)  # by the line's title
    site: Site | None = None
    weighing: Weighing | None = None


@dataclass(frozen=True)
class MarketModel:
    specification: Specification
    valuation_date: dt.date | None
    basis: Basis
    base: float  # the typical property's value on the valuation date
    tables: tuple[OneWay, ...]  # those of the price level and the subtotal come last
    two_ways: tuple[TwoWay, ...]
    surface: Surface | None
    areas: MarketAreas | None
    bank: Bank | None
    noise: float  # the variance of the log of the typical property's price
    stretch: float = 0  # see equity.py
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        traits = sum(bool(table.likeness) for table in self.tables)
        sizes = [[each.size for each in pair.variables(self.tables)] for pair in self.two_ways]
        if (
            sum(table.variable.size for table in self.tables) > 2 * MAX_LEVELS
            or len(sizes) > MAX_TERMS
            or sum(down * across for down, across in sizes) > MAX_LEVELS**2
            or not all(np.isfinite([self.base, self.stretch, self.noise, *map(np.sum, self.grids)]))
            or self.tables[-1].variable.role != "subtotal"
            or (self.bank and self.bank.dimensions != traits + 3)
        ):
            raise ValueError("the tables do not fit together")

    @cached_property
    def grids(self) -> list[FloatArray]:
        return [table.grid(self.tables) for table in self.two_ways]

    def nodes(self) -> list[Node]:
        nodes = [table.variable.node for table in self.tables if table.variable.text]
        by_area = any(table.variable.role == "area" for table in self.tables)
        if mapped := self.surface or (self.areas if by_area else None):
            nodes += mapped.plane.nodes
        # A parcel's id is read to keep its own sale out of its comparables.
        return nodes + [parse_expression(text) for text in self.specification.id if self.bank]

    def equation(self, group: str = "") -> list[Clause]:
        return in_words(
            self.base, self.tables, self.two_ways, bool(self.surface), bool(self.bank), self.stretch
        )

    def work_out(self, scope: Scope) -> Working:
        working, variables = Working(len(scope.table)), [table.variable for table in self.tables]
        for at, variable in enumerate(variables):
            if variable.text:
                self._enter(working, at, variable.read(scope))
            elif variable.role == "area" and self.areas:
                levels = self.areas.levels(scope)
                lost = Flag(
                    Severity.WARNING, FlagCode.NO_LOCATION, np.flatnonzero(levels.codes < 0)
                )
                self._enter(working, at, variable.of_levels(levels, [lost]))
        finest = finest_neighbourhood(variables)
        neighbourhood = None if finest is None else working.readings[finest].position
        if self.surface:
            working.site = self.surface.site(scope, neighbourhood)
            working.on_map["Place on the map"] = working.site.position.look(self.surface.effects)
        if self.bank is None:
            self._derive(working)
            return working
        pools = self.bank.pools
        parcels = pools.parcels_of(parcel_keys(scope.table, self.specification.id))
        places = working.site.points / self.bank.unit if working.site else None
        if places is not None and (setting := pools.setting(places, parcels)) is not None:
            working.on_map["The properties around it"] = setting
        self._derive(working)
        traits = [
            working.readings[at].position.look(table.likeness)
            for at, table in enumerate(self.tables)
            if table.likeness
        ]
        points = points_of(places, neighbourhood, [*traits, np.zeros(working.size)])
        subtotal = working.readings[len(variables) - 1].position
        working.weighing = pools.weigh(points, parcels, subtotal, np.array(variables[-1].knots))
        return working

    def _enter(self, working: Working, at: int, reading: Reading) -> None:
        """Looks up its table, and each two-way table whose other side is already known."""
        working.readings[at] = reading
        working.one_way[at] = reading.position.look(self.tables[at].effects)
        for number, table in enumerate(self.two_ways):
            sides = table.rows.table, table.columns.table
            if at in sides and all(side in working.readings for side in sides):
                down, across = (working.readings[side].position for side in sides)
                working.two_way[number] = down.look_with(across, self.grids[number])

    def _derive(self, working: Working) -> None:
        """The price level and the subtotal, which further tables are looked up by."""
        for at, table in enumerate(self.tables):
            if roles := MADE_OF.get(table.variable.role):
                more = working.two_way if "property" in roles else working.on_map
                own = (
                    effect
                    for of, effect in working.one_way.items()
                    if self.tables[of].variable.role in roles
                )
                total = sum([*own, *more.values()], np.zeros(working.size))
                position = table.variable.among_knots(total)
                self._enter(working, at, Reading(position, [], np.exp(total), None, None))

    def estimate(self, scope: Scope, ranges: bool = True) -> Estimate:
        working = self.work_out(scope)
        size, lines = working.size, []
        value = ones(size) * self.base
        lines.append(Line("The typical property", (), None, ones(size), value, value))
        comparables = None
        for line in self._steps(working):
            if working.weighing and line.amount is working.weighing.effect:
                comparables = partial(self._comparables, working, value)
            factor = np.exp(line.amount)
            lines.append(replace(line, rate=factor, amount=value * (factor - 1)))
            value = value + lines[-1].amount
        flags = [flag for reading in working.readings.values() for flag in reading.flags]
        flags += working.site.flags if working.site else []
        columns = {}
        if ranges:
            doubt, spread = np.sqrt(self._variances(working))
            low, high = self.limits.at(value)
            reaches = {
                "low": spread * low,
                "high": spread * high,
                "mean_low": -NORMAL_95 * doubt,
                "mean_high": NORMAL_95 * doubt,
            }
            columns = {name: value * np.exp(reach) for name, reach in reaches.items()}
        return Estimate(lines, flags, columns, comparables)

    def _steps(self, working: Working) -> list[Line]:
        """The ladder's lines, each with its effect in place of its amount."""
        every = ones(working.size)

        def step(title: str, effect: FloatArray, part: str) -> Line:
            return Line(title, (), None, every, every, effect, part, factor=True)

        def steps_of(*roles: str, part: str) -> list[Line]:
            return [
                _with_reading(
                    step(table.variable.title, working.one_way[at], part), working.readings[at]
                )
                for at, table in enumerate(self.tables)
                if table.variable.role in roles
            ]

        steps = steps_of("property", part="")
        steps += [
            step(table.title(self.tables), working.two_way[at], "together")
            for at, table in enumerate(self.two_ways)
        ]
        steps += steps_of("subtotal", part="together")
        steps += steps_of("neighbourhood", "area", part="location")
        steps += [step(title, effect, "location") for title, effect in working.on_map.items()]
        steps += steps_of("price level", part="location")
        if working.weighing:
            steps.append(step("Comparable sales", working.weighing.effect, ""))
        if self.stretch:
            total = sum((line.amount for line in steps), np.zeros(working.size))
            steps.append(step("Vertical equity", self.stretch * total, ""))
        return steps + [replace(line, quantity=every) for line in steps_of("time", part="")]

    def _variances(self, working: Working) -> FloatArray:
        """Of the mean price of parcels just like each; and of one's own price."""
        doubt, noise = np.zeros((2, working.size))
        for at, reading in working.readings.items():
            table = self.tables[at]
            doubt += reading.position.look(table.doubts)
            if table.noise:
                noise += reading.position.look(table.noise)
            if reading.beyond is not None and reading.beyond.any():
                span = np.ptp(table.variable.knots) or 1
                doubt += np.minimum(np.ptp(table.effects) * reading.beyond / span, 0.5) ** 2
        if working.site and self.surface:
            doubt += working.site.doubtful * np.var(self.surface.effects)
        if working.weighing:
            doubt += working.weighing.variance
        return np.array([doubt, doubt + self.noise * np.exp(noise.clip(-4, 4))])

    def _comparables(self, working: Working, before: FloatArray, row: int) -> list[Comparable]:
        assert self.bank and working.weighing
        weighing, pools = working.weighing, self.bank.pools
        used = np.argsort(-np.abs(weighing.weights[row]), kind="stable")[
            : np.count_nonzero(weighing.weights[row])
        ]
        sales, weights = weighing.sales[row, used], weighing.weights[row, used].astype(np.float64)
        effect = weighing.effect[row]
        amounts = (
            before[row]
            * (np.expm1(effect) / effect if effect else 1)
            * weights
            * pools.misses[sales]
        )
        miles: list[float | None] = [None] * len(sales)
        if working.site and self.surface and self.surface.plane.degrees:
            miles = np.hypot(
                *(pools.points[:2, sales].T * self.bank.unit - working.site.points[row]).T
            ).tolist()
        return [
            Comparable(
                sale["parcel"],
                sale["date"],
                sale["price"],
                sale["price"] / float(np.exp(sale["miss"])),
                distance,
                weight,
                amount,
            )
            for sale, distance, weight, amount in zip(
                pools.sales.take(sales).to_pylist(),
                miles,
                weights.tolist(),
                amounts.tolist(),
                strict=True,
            )
        ]


def _with_reading(line: Line, reading: Reading) -> Line:
    if levels := reading.levels:
        names = (*levels.labels, "(blank)")
        return replace(line, levels=names, slot=levels.codes % len(names))
    assert reading.numbers is not None
    blank = np.isnan(reading.numbers)
    quantity = np.where(blank, 1, reading.numbers)
    return replace(line, quantity=quantity, levels=("", "(blank)"), slot=blank.astype(np.int8))
