"""The operations that an exported model needs, as written in SQL and in spreadsheet formulas.

In both, true is 1 and false is 0. A missing result is "null" (NULL in SQL, #N/A in a spreadsheet),
and it spreads to the parcel's value.
"""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from appraisal.errors import AppraisalError
from appraisal.roll.office_rules import RollRules
from appraisal.tables.numbers import format_plain_number

ROW_PLACEHOLDER = "\0"  # stands for the row's number in a spreadsheet formula
# Takes the title and formula of a step in a calculation, and returns how later steps refer to it.
AddStep = Callable[[str, str], str]
_Numbers = Sequence[float]
_LookupTable = Mapping[Any, float]  # its keys are either text or numbers
_MAX_FORMULA_LENGTH = 2**22
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NEW_LINE = "\n        "


@dataclass(frozen=True)
class _Template:
    """A format string that is called like a function, with formulas as its operands."""

    text: str

    def __call__(self, *operands: str) -> str:
        formula = self.text.format(*operands)
        if len(formula) > _MAX_FORMULA_LENGTH:
            raise AppraisalError("The model's expressions nest too deeply to be written out.")
        return formula


class FormulaDialect(ABC):
    """A language to write formulas in. A `title` labels a rate wherever rates are listed."""

    null: str
    numeric_cell: _Template  # (cell): null if it is blank
    parse_number: _Template  # (text)
    integer_text: _Template  # (number)
    lookup_key: _Template  # (text): trimmed, to compare without regard to case
    is_blank_text: _Template  # (text)
    is_null: _Template  # (x)
    coalesce: _Template  # (x, fallback)
    if_else: _Template  # (condition, if true, if false)
    compare: _Template  # (x, operator, y)
    holds: _Template  # (x, operator, y): like compare, but 0 where that is null
    null_unless: _Template  # (x, operator, y): x if the comparison holds
    divide: _Template
    power: _Template
    min: _Template
    max: _Template
    floor: _Template
    left: _Template  # (text, length)
    right: _Template  # (text, length)
    mid: _Template  # (text, start, length)

    def number(self, value: float | None) -> str:
        if value is None or math.isnan(value):
            return self.null
        return format_plain_number(value) if value >= 0 else f"({format_plain_number(value)})"

    def rate(self, title: str, value: float) -> str:
        return self.number(value)

    def whole_dollars(self, estimate: str) -> str:
        """Round to whole dollars, and give null for zero or less."""
        return self.null_unless(self.floor(f"{estimate} + 0.5"), ">", "0")

    def final_value(self, value: str, rules: RollRules) -> str:
        """Apply the rounding tiers and the minimum. No value is rounded to zero."""
        half = "" if rules.round_down else " + 0.5"
        formula = value
        for tier in rules.tiers:
            multiples = self.floor(f"{value} / {tier.step}.0{half}")
            positive = self.null_unless(f"{multiples} * {tier.step}", ">", "0")
            in_tier = self.compare(value, ">=", str(tier.start))
            formula = self.if_else(in_tier, self.coalesce(positive, value), formula)
        return self.max(formula, str(rules.minimum)) if rules.minimum else formula

    def assessed_value(self, value: str, level: float) -> str:
        """Apply the assessment level, in millionths so that halves round exactly."""
        return self.floor(f"({value} * {round(level * 1e6)} + 500000) / 1000000.0")

    @abstractmethod
    def column(self, name: str) -> str:
        """Refer to the parcel's cell in that column."""

    @abstractmethod
    def key_forms(self, text: str) -> list[str]:
        """Return every key that `lookup_key` may make of a cell with that text."""

    @abstractmethod
    def lookup(self, title: str, key: str, table: _LookupTable) -> str:
        """Look up the key in the table. The result is null if it is not there."""

    @abstractmethod
    def curve(self, title: str, x: str, knots: _Numbers, ys: _Numbers, logged: bool = False) -> str:
        """Interpolate `ys`, or their logs, linearly between the knots, and flat beyond them."""

    @abstractmethod
    def two_way_table(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        """Interpolate the factors' logs bilinearly. The row and column count from 0."""


class SqlDialect(FormulaDialect):
    """SQL that cannot raise an error in PostgreSQL, where one bad parcel would stop the query."""

    null = "CAST(NULL AS DOUBLE PRECISION)"
    numeric_cell = _Template("CAST({0} AS DOUBLE PRECISION)")
    parse_number = _Template("CAST(NULLIF(TRIM({0}), '') AS DOUBLE PRECISION)")
    integer_text = _Template("CAST(CAST({0} AS BIGINT) AS VARCHAR(20))")
    lookup_key = _Template("LOWER(TRIM({0}))")
    is_blank_text = _Template("CASE WHEN TRIM({0}) <> '' THEN 0 ELSE 1 END")
    is_null = _Template("CASE WHEN {0} IS NULL THEN 1 ELSE 0 END")
    coalesce = _Template("COALESCE({0}, {1})")
    if_else = _Template("CASE {0} WHEN 1 THEN {1} WHEN 0 THEN {2} END")
    compare = _Template("CASE WHEN {0} {1} {2} THEN 1 WHEN NOT ({0} {1} {2}) THEN 0 END")
    holds = _Template("CASE WHEN {0} {1} {2} THEN 1 ELSE 0 END")
    null_unless = _Template("CASE WHEN {0} {1} {2} THEN {0} END")
    divide = _Template("(CAST({0} AS DOUBLE PRECISION) / NULLIF({1}, 0))")
    power = _Template("POWER({0}, {1})")
    min = _Template("CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END")
    max = _Template("CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END")
    floor = _Template("FLOOR({0})")
    left = _Template("SUBSTR(TRIM({0}), 1, {1})")
    mid = _Template("SUBSTR(TRIM({0}), {1}, {2})")
    # SQLite has no RIGHT, and differs from PostgreSQL over a start before the first character.
    right = _Template(
        "CASE WHEN LENGTH(TRIM({0})) > {1} "
        "THEN SUBSTR(TRIM({0}), LENGTH(TRIM({0})) - {1} + 1, {1}) ELSE {0} END"
    )

    def column(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def key_forms(self, text: str) -> list[str]:
        return [text.lower(), text.translate(_ASCII_LOWER)]  # SQLite lowers only A to Z

    def lookup(self, title: str, key: str, table: _LookupTable) -> str:
        cases = [f"WHEN {self._literal(k)} THEN {format_plain_number(v)}" for k, v in table.items()]
        separator = _NEW_LINE if len(cases) > 3 else " "
        return separator.join([f"CASE {key}", *cases, "END"]) if cases else self.null

    def curve(self, title: str, x: str, knots: _Numbers, ys: _Numbers, logged: bool = False) -> str:
        heights = [self.number(math.log(y) if logged else y) for y in ys]
        return self._interpolate(x, knots, heights, _NEW_LINE)

    def two_way_table(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        logs = [[self.number(math.log(factor)) for factor in line] for line in factors]
        rows = [self._interpolate(column, range(len(line)), line, " ") for line in logs]
        return self._interpolate(row, range(len(rows)), rows, _NEW_LINE)

    def _interpolate(self, x: str, knots: _Numbers, ys: list[str], separator: str) -> str:
        xs = [self.number(knot) for knot in knots]
        below, above = f"WHEN {x} <= {xs[0]} THEN {ys[0]}", f"WHEN {x} >= {xs[-1]} THEN {ys[-1]}"
        segments = [
            f"WHEN {x} < {x1} THEN ({y0} * ({x1} - {x}) + {y1} * ({x} - {x0})) "
            f"/ CAST({x1} - {x0} AS DOUBLE PRECISION)"
            for (x0, y0), (x1, y1) in pairwise(zip(xs, ys, strict=True))
        ]
        return separator.join(["CASE", below, *segments, above, "END"])

    def _literal(self, key: str | float) -> str:
        if isinstance(key, str):
            return "'" + key.replace("'", "''") + "'"
        return format_plain_number(key)


class SpreadsheetDialect(FormulaDialect):
    """Formulas that read their rates from a separate sheet, so that a user can change them."""

    RATES_SHEET = "Rates"
    null = "NA()"
    numeric_cell = _Template("IF(ISNUMBER({0}),{0},NA())")
    parse_number = _Template('IF(TRIM({0})="",NA(),VALUE({0}))')
    integer_text = _Template("{0}")
    lookup_key = _Template("TRIM({0})")
    is_blank_text = _Template('IF(TRIM({0})="",1,0)')
    is_null = _Template("IF(ISERROR({0}),1,0)")
    coalesce = _Template("IFERROR({0},{1})")
    if_else = _Template("IF({0}=1,{1},{2})")
    compare = _Template("IF({0}{1}{2},1,0)")
    holds = _Template("IFERROR(IF({0}{1}{2},1,0),0)")
    null_unless = _Template("IF({0}{1}{2},{0},NA())")
    divide = _Template("({0}/{1})")
    power = _Template("POWER({0},{1})")
    min = _Template("MIN({0},{1})")
    max = _Template("MAX({0},{1})")
    floor = _Template("INT({0})")
    left = _Template("LEFT({0},{1})")
    mid = _Template("MID({0},{1},{2})")
    right = _Template("RIGHT({0},{1})")

    def __init__(self, column_letters: Mapping[str, str]) -> None:
        self._column_letters = column_letters
        self._first_rows: dict[object, int] = {}
        self.rate_rows: list[tuple[str, str | float, float]] = []  # added as formulas are written

    def column(self, name: str) -> str:
        return f"${self._column_letters[name]}{ROW_PLACEHOLDER}"

    def key_forms(self, text: str) -> list[str]:
        return [" ".join(filter(None, text.lower().split(" ")))]  # TRIM also closes inner gaps

    def rate(self, title: str, value: float) -> str:
        return f"{self.RATES_SHEET}!$C${self._add_rates(title, {'': value})}"

    def lookup(self, title: str, key: str, table: _LookupTable) -> str:
        if not table:
            return self.null
        # MATCH and VLOOKUP would take * and ? in a level for wildcards.
        keys, rates = self._ranges(title, table)
        return f"(SUMPRODUCT(({keys}={key})*{rates})/SUMPRODUCT(--({keys}={key})))"

    def curve(self, title: str, x: str, knots: _Numbers, ys: _Numbers, logged: bool = False) -> str:
        xs, heights = self._ranges(title, dict(zip(knots, ys, strict=True)))
        height = "LN(INDEX({},{}))" if logged else "INDEX({},{})"
        if len(knots) == 1:
            return f"({height.format(heights, 1)}+0*{x})"  # still null where x is
        x = f"MAX(MIN({x},MAX({xs})),MIN({xs}))"
        segment = f"MIN(MATCH({x},{xs},1),{len(knots) - 1})"
        x0, x1 = f"INDEX({xs},{segment})", f"INDEX({xs},{segment}+1)"
        y0, y1 = height.format(heights, segment), height.format(heights, f"{segment}+1")
        return f"(({y0}*({x1}-{x})+{y1}*({x}-{x0}))/({x1}-{x0}))"

    def two_way_table(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        def indexes_and_weights(position: str) -> list[tuple[str, str]]:
            below, fraction = f"INT({position})", f"({position}-INT({position}))"
            return [(below, f"(1-{fraction})"), (f"ROUNDUP({fraction},0)+{below}", fraction)]

        cells = {
            f"row {i}, column {j}": factor
            for i, line in enumerate(factors)
            for j, factor in enumerate(line)
        }
        _, rates = self._ranges(title, cells)
        return "+".join(
            f"LN(INDEX({rates},({i})*{len(factors[0])}+{j}+1))*{row_weight}*{column_weight}"
            for i, row_weight in indexes_and_weights(row)
            for j, column_weight in indexes_and_weights(column)
        )

    def _add_rates(self, title: str, table: _LookupTable) -> int:
        """Add the table to the rates sheet unless it is already there, and return its first row."""
        identity = (title, *table.items())
        if identity not in self._first_rows:
            self._first_rows[identity] = len(self.rate_rows) + 2  # row 1 is the header
            self.rate_rows += [(title, key, value) for key, value in table.items()]
        return self._first_rows[identity]

    def _ranges(self, title: str, table: _LookupTable) -> list[str]:
        """Return the ranges of the table's keys and of its values on the rates sheet."""
        first = self._add_rates(title, table)
        last = first + len(table) - 1
        return [f"{self.RATES_SHEET}!${letter}${first}:${letter}${last}" for letter in "BC"]
