"""A market model with no comparables, as tables and as formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.model import MADE_OF, MarketModel
from appraisal.approaches.market.priors import spread_over
from appraisal.approaches.market.tables import OneWay, Side
from appraisal.approaches.market.variables import Variable, number_in
from appraisal.errors import AppraisalError
from appraisal.exports.dialect import Put
from appraisal.exports.translation import Translator
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Name, Node
from appraisal.tables.column import Column, no_values
from appraisal.tables.numbers import plain_number

ON_MAP, AREA = "Location factor", "Location area"


@dataclass(frozen=True)
class MarketTables:
    model: MarketModel
    places: int | None = None  # of the factors

    @classmethod
    def of(cls, model: MarketModel) -> "MarketTables":
        if model.bank:
            raise AppraisalError(
                "This market model adjusts each value by its comparable sales, which no table or "
                'formula can hold. Refine it with one of the "Tables only" choices of location, '
                "value a roll with that, and export it."
            )
        return cls(model)

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> "MarketTables":
        base = self.model.base if dollar_places is None else round(self.model.base, dollar_places)
        return MarketTables(replace(self.model, base=base), factor_places)

    def factors(self, effects: object) -> np.ndarray:
        factors: np.ndarray = np.exp(np.asarray(effects, np.float64))
        return (
            factors if self.places is None else factors.round(self.places).clip(10.0**-self.places)
        )

    def supplied(self, scope: Scope) -> list[Column]:
        """What the map gives each parcel, which the other system must be handed."""
        model = self.model
        if model.surface:
            return [
                Column(ON_MAP, "number", self.factors(sum(model.work_out(scope).on_map.values())))
            ]
        if model.areas and any(table.variable.role == "area" for table in model.tables):
            codes = model.areas.levels(scope).codes
            names = pa.array(model.areas.names).take(pa.array(codes, mask=codes < 0))
            return [Column(AREA, "text", no_values(len(codes)), names)]
        return []

    def work_out(self, translator: Translator, put: Put) -> str:
        """Effects are logs of factors, as they are in the model."""
        model, dialect = self.model, translator.dialect
        numbers: dict[int, str] = {}
        one_way: dict[int, str] = {}
        two_way: dict[int, str] = {}
        on_map = (
            [put("Place on the map", f"LN({translator.number(Name(ON_MAP))})")]
            if model.surface
            else []
        )

        def of(*roles: str) -> list[str]:
            return [each for at, each in one_way.items() if model.tables[at].variable.role in roles]

        def side(own: Side) -> str:
            variable = model.tables[own.table].variable
            return put(
                f"{variable.title}: place",
                _place(translator, variable, own, numbers.get(own.table)),
            )

        for at, table in enumerate(model.tables):
            variable = table.variable
            if roles := MADE_OF.get(variable.role):
                more = two_way.values() if "property" in roles else on_map
                numbers[at] = put(variable.title, " + ".join([*of(*roles), *more]) or "0")
            elif variable.knots:
                numbers[at] = put(variable.title, _number(translator, variable))
            one_way[at] = put(
                f"{variable.title}: effect", self._effect(translator, table, numbers.get(at))
            )
            for number, pair in enumerate(model.two_ways):
                if at == max(pair.rows.table, pair.columns.table):
                    title, factors = pair.title(model.tables), self.factors(pair.effects).tolist()
                    found = dialect.grid(title, side(pair.rows), side(pair.columns), factors)
                    two_way[number] = put(f"{title}: effect", found)
        timeless = [each for each in one_way.values() if each not in of("time")]
        power = f"(1 + {dialect.rate('Vertical equity power', model.stretch)})"
        total = f"{power} * ({' + '.join([*timeless, *two_way.values(), *on_map])})"
        base = dialect.rate("The typical property", model.base)
        return f"{base} * EXP({' + '.join([total, *of('time')])})"

    def _effect(self, translator: Translator, table: OneWay, number: str | None) -> str:
        variable, dialect = table.variable, translator.dialect
        *factors, blank, unseen = self.factors(table.effects).tolist()
        if number is None:
            return (
                f"LN({_by_level(translator, variable, variable.title, [*factors, blank, unseen])})"
            )
        curve = dialect.curve(variable.title, number, variable.knots, factors, logged=True)
        return dialect.say(
            "first", curve, f"LN({dialect.rate(f'{variable.title} (blank)', blank)})"
        )

    def rate_table(self, spell: Callable[[float], object]) -> pa.Table:
        model = self.model
        rows = [
            ("The typical property", "", "", model.base),
            ("Vertical equity power", "", "", model.stretch),
        ]
        for table in model.tables:
            names = _slot_names(table.variable)
            rows += [
                (table.variable.title, name, "", factor)
                for name, factor in zip(names, self.factors(table.effects).tolist(), strict=False)
            ]
        for pair in model.two_ways:
            down, across = map(_slot_names, pair.variables(model.tables))
            rows += [
                (pair.title(model.tables), down[row], across[column], factor)
                for row, factors in zip(
                    pair.rows.slots, self.factors(pair.effects).tolist(), strict=True
                )
                for column, factor in zip(pair.columns.slots, factors, strict=True)
            ]
        titles, first, second, figures = zip(*rows, strict=True)
        return pa.table(
            {"Table": titles, "At": first, "And at": second, "Factor": [*map(spell, figures)]}
        )

    def steps(self) -> list[str]:
        return [
            "Look up a factor in each table. Between two lines, the logarithm of the factor runs "
            "straight. Beyond the first or last line, the factor stays level.",
            "The price level is the logarithm of the location factors' product. The subtotal "
            "is that of the factors for the characteristics, with the two-way tables.",
            "In a two-way table, a blank or an unlisted level counts as the typical one.",
            "Multiply all the factors but that for time, and raise the product to 1 plus the "
            "vertical equity power. Multiply that by the typical property, and by the factor "
            "for time.",
        ]


def _node(variable: Variable) -> Node:
    return variable.node if variable.text else Name(AREA)


def _slot_names(variable: Variable) -> list[str]:
    """With the knots in full, since a rounded knot is another table."""
    knots = [plain_number(knot) for knot in variable.knots]
    if knots and variable.levels:
        knots = [
            name if name == at else f"{name} (rank {at})"
            for name, at in zip(variable.levels, knots, strict=True)
        ]
    return [*knots, "(blank)"] if knots else list(variable.slot_names)


def _number(translator: Translator, variable: Variable) -> str:
    """A grade's number is its rank."""
    if not variable.levels or all(number_in(n) == rank for n, rank in variable.scale.items()):
        return translator.number(variable.node)
    ranks = {name: rank for name, rank in variable.scale.items() if rank == rank}
    return translator.choice(f"The ranks of {variable.title}", variable.node, ranks)


def _by_level(translator: Translator, variable: Variable, title: str, figures: list[float]) -> str:
    *known, blank, unseen = figures
    node, rate = _node(variable), translator.dialect.rate
    otherwise = rate(f"{title} (blank)", blank), rate(f"{title} (no sales)", unseen)
    return translator.say(
        "first",
        translator.choice(title, node, dict(zip(variable.levels, known, strict=True))),
        translator.say("if", translator.blank(node), *otherwise),
    )


def _place(translator: Translator, variable: Variable, side: Side, number: str | None) -> str:
    """Along one side of a two-way table, counted from 0."""
    dialect, title = translator.dialect, f"{variable.title}: place in a two-way table"
    places = spread_over(variable, side.slots) @ np.arange(len(side.slots))
    if number is None:
        return _by_level(translator, variable, title, places.tolist())
    knots = [variable.knots[slot] for slot in side.slots]
    found = dialect.curve(title, number, knots, range(len(knots)))
    return dialect.say("first", found, dialect.number(places[variable.blank]))
