"""Export a tables-only market model as rate tables, and as SQL or spreadsheet formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.priors import margin_interpolation
from appraisal.approaches.market.tables import OneWayTable, TableMargin
from appraisal.approaches.market.variables import (
    DERIVED_FROM,
    TableRole,
    TableVariable,
    parse_float,
)
from appraisal.errors import AppraisalError
from appraisal.exports.dialect import AddStep
from appraisal.exports.translation import ExpressionTranslator
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.syntax import Name
from appraisal.tables.column import Column, nan_values
from appraisal.tables.numbers import format_plain_number

_FACTOR_COLUMN = "Location factor"
_AREA_COLUMN = "Location area"


@dataclass(frozen=True)
class MarketTables:
    """A market model with no comparable sales, and the rounding of its exported factors."""

    model: MarketModel
    factor_places: int | None = None

    @classmethod
    def from_model(cls, model: MarketModel) -> Self:
        if model.comparables:
            raise AppraisalError(
                "This market model adjusts each value by its comparable sales, which no table or "
                'formula can hold. Refine it with one of the "Tables only" choices of location, '
                "value a roll with that, and export it."
            )
        return cls(model)

    def rounded(self, dollar_places: int | None, factor_places: int | None) -> "MarketTables":
        model = self.model
        if dollar_places is not None:
            model = replace(model, base_value=round(model.base_value, dollar_places))
        return MarketTables(model, factor_places)

    def _factors(self, effects: object) -> Any:
        factors = np.exp(np.asarray(effects, np.float64))
        if self.factor_places is None:
            return factors
        return factors.round(self.factor_places).clip(10.0**-self.factor_places)  # 0 has no log

    def location_columns(self, evaluator: Evaluator) -> list[Column]:
        """Return each parcel's location factor or area, which the other system cannot compute."""
        if self.model.surface:
            factors = self._factors(sum(self.model.look_up(evaluator).spatial.values()))
            return [Column(_FACTOR_COLUMN, "number", factors)]
        if self.model.areas and self.model.table_indices(TableRole.AREA):
            codes = self.model.areas.levels(evaluator).codes
            names = pa.array(self.model.areas.names).take(pa.array(codes, mask=codes < 0))
            return [Column(_AREA_COLUMN, "text", nan_values(len(codes)), names)]
        return []

    def value_formula(self, translator: ExpressionTranslator, add_step: AddStep) -> str:
        """Return the formula for the value, by the same steps as `MarketModel.look_up`.

        `add_step` takes the title and formula of an intermediate column, and returns its reference.
        """
        model, dialect = self.model, translator.dialect
        numbers: dict[int, str] = {}  # what each curve is looked up by
        one_way: dict[int, str] = {}
        two_way: list[str] = []
        spatial = []
        if model.surface:
            factor = translator.number(Name(_FACTOR_COLUMN))
            spatial.append(add_step("Place on the map", f"LN({factor})"))

        def position(margin: TableMargin) -> str:
            variable = model.tables[margin.table].variable
            formula = _position_formula(translator, variable, margin, numbers.get(margin.table))
            return add_step(f"{variable.title}: place", formula)

        for index, table in enumerate(model.tables):
            variable = table.variable
            if variable.role in DERIVED_FROM:
                terms = [one_way[i] for i in model.table_indices(*DERIVED_FROM[variable.role])]
                terms += two_way if variable.role is TableRole.SUBTOTAL else spatial
                numbers[index] = add_step(variable.title, " + ".join(terms) or "0")
            elif variable.knots:
                numbers[index] = add_step(variable.title, _number_formula(translator, variable))
            formula = self._effect_formula(translator, table, numbers.get(index))
            one_way[index] = add_step(f"{variable.title}: effect", formula)
            for pair in model.two_way_tables:
                if index == max(pair.rows.table, pair.columns.table):
                    title = pair.title(model.tables)
                    grid = self._factors(pair.effects).tolist()
                    row, column = position(pair.rows), position(pair.columns)
                    formula = dialect.two_way_table(title, row, column, grid)
                    two_way.append(add_step(f"{title}: effect", formula))
        time = [one_way.pop(index) for index in model.table_indices(TableRole.TIME)]
        power = f"(1 + {dialect.rate('Vertical equity power', model.equity_exponent)})"
        total = f"{power} * ({' + '.join([*one_way.values(), *two_way, *spatial])})"
        base = dialect.rate("The typical property", model.base_value)
        return f"{base} * EXP({' + '.join([total, *time])})"

    def _effect_formula(
        self, translator: ExpressionTranslator, table: OneWayTable, x: str | None
    ) -> str:
        variable, dialect = table.variable, translator.dialect
        factors = self._factors(table.effects).tolist()
        if x is None:
            return f"LN({_level_formula(translator, variable, variable.title, factors)})"
        curve = dialect.curve(variable.title, x, variable.knots, factors[:-2], logged=True)
        if_blank = dialect.rate(f"{variable.title} (blank)", factors[variable.blank_slot])
        return dialect.coalesce(curve, f"LN({if_blank})")

    def rate_table(self, format_number: Callable[[float], object]) -> pa.Table:
        """Return every factor, one to a row."""
        model = self.model
        rows = [("The typical property", "", "", model.base_value)]
        rows.append(("Vertical equity power", "", "", model.equity_exponent))
        for table in model.tables:
            factors = self._factors(table.effects).tolist()
            for slot, name in enumerate(_exact_slot_names(table.variable)):
                rows.append((table.variable.title, name, "", factors[slot]))
        for pair in model.two_way_tables:
            title = pair.title(model.tables)
            row_names, column_names = map(_exact_slot_names, pair.variables(model.tables))
            for (i, j), factor in np.ndenumerate(self._factors(pair.effects)):
                names = row_names[pair.rows.slots[i]], column_names[pair.columns.slots[j]]
                rows.append((title, *names, float(factor)))
        titles, first, second, numbers = zip(*rows, strict=True)
        formatted = [format_number(number) for number in numbers]
        return pa.table({"Table": titles, "At": first, "And at": second, "Factor": formatted})

    def instructions(self) -> list[str]:
        """Return instructions for applying the rate table by hand."""
        return [
            "Look up a factor in each table. Between two lines, interpolate the logarithm of the "
            "factor. Beyond the first or last line, use that line's factor.",
            "The price level is the logarithm of the product of the location factors. The subtotal "
            "is the same for the characteristics' factors, including the two-way tables.",
            "In a two-way table, a blank or a level that has no line counts as the typical one.",
            "Multiply all the factors except the time factor, and raise the product to 1 plus the "
            "vertical equity power. Multiply that by the typical property and the time factor.",
        ]


def _exact_slot_names(variable: TableVariable) -> list[str]:
    """Return the slots' names with unrounded knots, since rounding one would change the table."""
    if not variable.knots:
        return list(variable.slot_names)
    names = [format_plain_number(knot) for knot in variable.knots]
    for slot, grade in enumerate(variable.levels):
        if grade != names[slot]:
            names[slot] = f"{grade} (rank {names[slot]})"
    return [*names, "(blank)"]


def _number_formula(translator: ExpressionTranslator, variable: TableVariable) -> str:
    """Return the formula for a curve's variable. For a grade, that is its rank."""
    scale = variable.scale
    if not variable.levels or all(parse_float(name) == rank for name, rank in scale.items()):
        return translator.number(variable.node)
    ranks = {name: rank for name, rank in scale.items() if not np.isnan(rank)}
    return translator.lookup_level(f"The ranks of {variable.title}", variable.node, ranks)


def _level_formula(
    translator: ExpressionTranslator, variable: TableVariable, title: str, by_slot: list[float]
) -> str:
    """Return the formula that picks a category's figure from those for its slots."""
    *by_level, blank, unseen = by_slot
    node = variable.node if variable.expression else Name(_AREA_COLUMN)
    if_blank = translator.dialect.rate(f"{title} (blank)", blank)
    if_unseen = translator.dialect.rate(f"{title} (no sales)", unseen)
    choice = translator.lookup_level(title, node, dict(zip(variable.levels, by_level, strict=True)))
    otherwise = translator.dialect.if_else(translator.is_blank(node), if_blank, if_unseen)
    return translator.dialect.coalesce(choice, otherwise)


def _position_formula(
    translator: ExpressionTranslator, variable: TableVariable, margin: TableMargin, x: str | None
) -> str:
    """Return the formula for the position along one margin of a two-way table, counted from 0."""
    dialect = translator.dialect
    title = f"{variable.title}: place in a two-way table"
    positions = margin_interpolation(variable, margin.slots) @ np.arange(len(margin.slots))
    if x is None:
        return _level_formula(translator, variable, title, positions.tolist())
    knots = [variable.knots[slot] for slot in margin.slots]
    curve = dialect.curve(title, x, knots, range(len(knots)))
    return dialect.coalesce(curve, dialect.number(positions[variable.blank_slot]))
