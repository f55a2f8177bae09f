"""The tables as they are settled, each measured from the typical property."""

from dataclasses import replace

import numpy as np

from appraisal.approaches.market.characteristics import Characteristic
from appraisal.approaches.market.posterior import Part
from appraisal.approaches.market.priors import side_slots
from appraisal.approaches.market.tables import OneWay, Side, TwoWay
from appraisal.arrays import FloatArray

_UNKNOWN = 0.05**2  # a level never seen may matter, even where those seen do not


class Ladder:
    def __init__(self, constant: float, sales: int) -> None:
        self.constant, self.sales = constant, sales
        self.effects: dict[Characteristic, FloatArray] = {}
        self.typical: dict[Characteristic, int] = {}
        self.grids: dict[tuple[Characteristic, Characteristic], FloatArray] = {}
        self.on_map: dict[Part, FloatArray] = {}
        self._mapped = np.zeros(sales)

    def add(self, each: Characteristic, effects: FloatArray) -> None:
        typical = effects[self.typical.setdefault(each, each.variable.typical)]
        self.constant += typical
        self.effects[each] = self.effects.get(each, 0) + effects - typical

    def add_place(self, each: Characteristic, effects: FloatArray) -> None:
        """The typical neighbourhood is the middle one in price, unless the appraiser chose."""
        if not each.stated and not each.based:
            order = np.argsort(effects, kind="stable")
            sales = np.cumsum(np.array(each.variable.sales)[order])
            self.typical[each] = int(order[np.searchsorted(sales, sales[-1] / 2)])
        self.add(each, effects)

    def add_on_map(self, part: Part, effects: FloatArray) -> None:
        middle = float(np.median(part.position.look(effects)))
        self.constant += middle
        self.on_map[part] = effects - middle
        self._mapped += part.position.look(self.on_map[part])

    def add_two_way(self, first: Characteristic, second: Characteristic, grid: FloatArray) -> None:
        """What it gives where one side is typical belongs in the other side's own table."""
        down, across = grid[:, self.typical[second]], grid[self.typical[first]]
        corner = down[self.typical[first]]
        self.add(first, down)
        self.add(second, across - corner)
        self.grids[first, second] = grid - down[:, None] - across + corner

    def hold(self, directions: dict[Characteristic, int]) -> None:
        """Makes up what rounding left of any step's shortfall, so that directions hold exactly."""
        for each, sign in directions.items():
            if sign and each in self.effects:
                knots = each.variable.blank
                grids = [
                    grid if pair[0] is each else grid.T
                    for pair, grid in self.grids.items()
                    if each in pair
                ]
                rises = sign * np.diff(self.effects[each][:knots])
                rises += sum((sign * np.diff(grid[:knots], axis=0)).min(axis=1) for grid in grids)
                self.add(each, sign * np.cumsum([0, *np.maximum(-rises, 0), 0, 0]))

    def _sum(self, *roles: str) -> FloatArray:
        chosen = (each for each in self.effects if not roles or each.variable.role in roles)
        return sum(
            (each.position.look(self.effects[each]) for each in chosen), np.zeros(self.sales)
        )

    def _crossed(self) -> FloatArray:
        found = (
            one.position.look_with(other.position, grid)
            for (one, other), grid in self.grids.items()
        )
        return sum(found, np.zeros(self.sales))

    def price_level(self) -> FloatArray:
        return self._sum("neighbourhood", "area") + self._mapped

    def subtotal(self) -> FloatArray:
        return self._sum("property") + self._crossed()

    def time(self) -> FloatArray:
        return self._sum("time")

    def total(self) -> FloatArray:
        return self.constant + self._sum() + self._crossed() + self._mapped

    def by_cause(self) -> dict[str, FloatArray]:
        """Each sale's effects, with location as one, and a two-way table shared by its sides."""
        found = {"Location": self._mapped}

        def credit(each: Characteristic, effects: FloatArray) -> None:
            if (role := each.variable.role) != "subtotal":
                title = each.variable.title if role in ("property", "time") else "Location"
                found[title] = found.get(title, 0) + effects

        for each, effects in self.effects.items():
            credit(each, each.position.look(effects))
        for pair, grid in self.grids.items():
            for each in pair:
                credit(each, pair[0].position.look_with(pair[1].position, grid) / 2)
        return found

    def tables(
        self,
        variance: float,
        directions: dict[Characteristic, int],
        noise: dict[Characteristic, FloatArray],
        likeness: dict[Characteristic, FloatArray],
    ) -> tuple[tuple[OneWay, ...], tuple[TwoWay, ...]]:
        """In the order of `directions`, which is the specification's."""
        order = list(directions)
        one_way = tuple(
            OneWay(
                replace(each.variable, typical=self.typical[each], direction=directions[each]),
                tuple(self.effects[each].tolist()),
                tuple(self._doubts(each, variance).tolist()),
                *(
                    tuple(given[each].tolist()) if each in given else ()
                    for given in (noise, likeness)
                ),
            )
            for each in order
        )
        two_way = []
        for pair, grid in self.grids.items():
            rows, columns = (Side(order.index(each), side_slots(each.variable)) for each in pair)
            effects = grid[np.ix_(rows.slots, columns.slots)]
            two_way.append(TwoWay(rows, columns, tuple(map(tuple, effects.tolist()))))
        return one_way, tuple(two_way)

    def _doubts(self, each: Characteristic, variance: float) -> FloatArray:
        """A line with no sales is as uncertain as the table's lines differ; sales narrow that."""
        sales, effects = np.array(each.variable.sales), self.effects[each]
        sales[each.variable.blank] *= each.variable.blank_is_priced
        spread = np.full(
            len(sales), max(float(np.cov(effects, aweights=sales + 1e-9, ddof=0)), 1e-6)
        )
        if each.variable.knots:  # a knot's neighbours speak for it
            spread[: each.variable.blank] /= each.variable.blank
        doubts: FloatArray = 1 / (sales / variance + 1 / spread)
        doubts[each.variable.blank :] += _UNKNOWN * (sales[each.variable.blank :] == 0)
        return doubts
