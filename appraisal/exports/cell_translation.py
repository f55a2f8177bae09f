"""Read the parcels' cells in SQL or spreadsheet formulas, as their dictionaries say."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.dictionary.applying import CONVERSION_SCALE, marker_numbers
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.exports.dialect import FormulaDialect
from appraisal.exports.model_inputs import ExportInputs
from appraisal.tables.column import Column
from appraisal.tables.levels import BOOLEAN_WORDS, Levels
from appraisal.tables.text import factorize_text

_MAX_LOOKUP_TEXTS = 200  # a text column with more is parsed as numbers, not looked up


@dataclass(frozen=True)
class LeafConversion:
    """Turns each kind of leaf into a number: its own value, its rate, or whether it is blank."""

    from_literal: Callable[[str], float | None]
    from_column: Callable[[Column, str], str]  # takes the column and the reference to its cell
    from_formula: Callable[[str], str]
    is_identity: bool = False  # a number converts to itself, so only a blank gives null
    as_written: bool = False  # it reads an unknown cell, as a recode does, and not a blank


@dataclass(frozen=True)
class CellTranslator:
    """Writes the formulas that read one input column. ExpressionTranslator builds on it."""

    dialect: FormulaDialect
    inputs: ExportInputs

    def _input_column(self, name: str, convert: LeafConversion) -> str:
        """Read a cell as `conform_table` does: in the model's unit, and as a blank if unknown."""
        dialect, source = self.dialect, self.inputs.source(name)
        column, (file_class, model_class) = self.inputs.column(name), self.inputs.class_columns
        cell = dialect.column(column.name)
        formula = unconverted = convert.from_column(column, cell)
        if convert.as_written and column.kind == "text" and source.in_model.is_code is False:
            # A recode of 9999 also finds 009999, in a column that is text for the sake of a word.
            by_number = convert.from_formula(self._cell_as_number(column, cell))
            formula = unconverted = dialect.coalesce(formula, by_number)
        converted = None
        if source.factor != 1:
            scale = f"{CONVERSION_SCALE:.1f}"
            product = f"{self._cell_as_number(column, cell)} * {dialect.number(source.factor)}"
            converted = f"({dialect.floor(f'{product} * {scale} + 0.5')} / {scale})"
            formula = convert.from_formula(converted)
        tests = self._unknown_tests(column, source.in_file, file_class)
        if convert.as_written:
            return self._if_any(tests, unconverted, formula) if converted else formula
        tests += self._unknown_tests(column, source.in_model, model_class, converted)
        return self._if_any(tests, dialect.number(convert.from_literal("")), formula)

    def _if_any(self, tests: list[str], if_true: str, if_false: str) -> str:
        tests = list(dict.fromkeys(tests))  # the two dictionaries mostly agree
        if not tests:
            return if_false
        condition = tests[0] if len(tests) == 1 else f"SIGN({' + '.join(tests)})"
        return self.dialect.if_else(condition, if_true, if_false)

    def _unknown_tests(
        self,
        column: Column,
        definition: ColumnDefinition,
        classes: Column | None,
        converted: str | None = None,
    ) -> list[str]:
        """Return formulas that give 1 or 0. The cell is unknown if any of them gives 1."""
        if not definition.marks_unknown:
            return []
        dialect = self.dialect
        number = converted or self._cell_as_number(column, dialect.column(column.name))
        limits = [("<", definition.minimum), (">", definition.maximum)]
        holds_numbers = column.kind == "number" or converted
        if holds_numbers or definition.is_code is False:
            limits += [("=", marker) for marker in marker_numbers(definition)]
        tests = [dialect.holds(number, op, dialect.number(x)) for op, x in limits if x is not None]
        if definition.unknown and not holds_numbers:
            tests.append(self._cell_is_one_of(column, "is unknown if", definition.unknown))
        if definition.zero_for and classes is not None:
            in_class = self._cell_is_one_of(
                classes, f"may have no {column.name} if", definition.zero_for
            )
            is_none = f"({dialect.holds(number, '=', '0')} + {dialect.holds(number, '=', '1')})"
            tests = [f"({test} * (1 - {in_class} * {is_none}))" for test in tests]
        return tests

    def _cell_is_one_of(self, column: Column, meaning: str, levels: Sequence[str]) -> str:
        lookup = self._lookup(f"{column.name} {meaning}", dict.fromkeys(levels, 1))
        formula = lookup.from_column(column, self.dialect.column(column.name))
        return self.dialect.coalesce(formula, "0")

    def _lookup(self, title: str, table: Mapping[str, float]) -> LeafConversion:
        values = list(table.values())

        def match_levels(texts: list[str]) -> dict[str, float]:
            positions = Levels(np.arange(len(texts)), tuple(texts)).positions_in(list(table))
            return {text: values[i] for text, i in zip(texts, positions, strict=True) if i >= 0}

        def from_formula(formula: str) -> str:
            by_number = {literal_number(level): value for level, value in table.items()}
            by_number.pop(None, None)
            return self.dialect.lookup(title, formula, by_number)

        def from_column(column: Column, cell: str) -> str:
            if column.kind == "number":
                return from_formula(self.dialect.numeric_cell(cell))
            texts = factorize_text(column.text)[1].to_pylist()
            return self._lookup_text(title, cell, match_levels([*table, *texts]))

        return LeafConversion(
            lambda text: match_levels([text]).get(text), from_column, from_formula
        )

    def _cell_as_number(self, column: Column, cell: str) -> str:
        if column.kind == "number":
            return self.dialect.numeric_cell(cell)
        codes, texts = factorize_text(column.text)
        values = np.full(len(texts) + 1, np.nan)  # the extra one is for blanks
        values[codes] = column.values
        if len(texts) > _MAX_LOOKUP_TEXTS:
            number = self.dialect.parse_number(cell)
            words = texts.filter(np.isnan(values[:-1]))[:_MAX_LOOKUP_TEXTS].to_pylist()
            if not words:
                return number
            # PostgreSQL would stop at a word such as UNK, and SQLite would take it for 0.
            title = f"{column.name} is no number if"
            is_word = self._lookup_text(title, cell, dict.fromkeys(words, 1))
            return self.dialect.if_else(self.dialect.is_null(is_word), number, self.dialect.null)
        pairs = zip(texts.to_pylist(), values[:-1], strict=True)
        table = {text: value for text, value in pairs if not np.isnan(value)}
        if any(text.lower() in BOOLEAN_WORDS for text in table):
            table = BOOLEAN_WORDS | table
        return self._lookup_text(f"{column.name} as a number", cell, table)

    def _lookup_text(self, title: str, cell: str, table: Mapping[str, float]) -> str:
        by_key = {key: v for text, v in table.items() for key in self.dialect.key_forms(text)}
        return self.dialect.lookup(title, self.dialect.lookup_key(cell), by_key)


def literal_number(text: str) -> float | None:
    """Return the finite number that the text is, 1 or 0 for yes or no, or else None."""
    try:
        number = float(text)
    except ValueError:
        return BOOLEAN_WORDS.get(text.lower())
    return number if math.isfinite(number) else None
