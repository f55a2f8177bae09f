"""How SQL and a spreadsheet each say the few things that a model needs.

In both, a parcel with no result spreads it to the value: as NULL in one, and #N/A in the other.
True is 1 and false is 0.
"""

import math
import string
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

from appraisal.errors import AppraisalError
from appraisal.tables.numbers import plain_number

MAX_LENGTH = 2**22
ROW = "\0"  # stands for the row's number in a spreadsheet's formula
Key = str | float
# Takes a step's title and its formula, and gives what later steps should refer to it by.
Put = Callable[[str, str], str]
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Dialect:
    words: ClassVar[dict[str, str]]

    def say(self, word: str, *parts: str) -> str:
        if len(text := self.words[word].format(*parts)) > MAX_LENGTH:
            raise AppraisalError("The model's expressions nest too deeply to be written out.")
        return text

    def number(self, value: float | None) -> str:
        if value is None or value != value:
            return self.words["nothing"]
        return plain_number(value) if value >= 0 else f"({plain_number(value)})"

    def column(self, name: str) -> str:
        raise NotImplementedError

    def keys(self, spelling: str) -> list[str]:
        """What "key" may make of a cell."""
        raise NotImplementedError

    def rate(self, title: str, value: float) -> str:
        return self.number(value)

    def lookup(self, title: str, key: str, table: Mapping[Key, float]) -> str:
        raise NotImplementedError

    def curve(
        self,
        title: str,
        x: str,
        knots: Sequence[float],
        figures: Sequence[float],
        logged: bool = False,
    ) -> str:
        """Straight between the knots and level beyond them. `logged` is of the figures' logs."""
        raise NotImplementedError

    def grid(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        """The log of the factor there. The row and column count from 0, and may have fractions."""
        raise NotImplementedError


class Sql(Dialect):
    """Nothing here can raise an error in PostgreSQL, where one bad parcel would stop them all."""

    words: ClassVar = {
        "nothing": "CAST(NULL AS DOUBLE PRECISION)",
        "number": "CAST({0} AS DOUBLE PRECISION)",
        "text as number": "CAST(NULLIF(TRIM({0}), '') AS DOUBLE PRECISION)",
        "key": "LOWER(TRIM({0}))",
        "no text": "CASE WHEN TRIM({0}) <> '' THEN 0 ELSE 1 END",
        "no result": "CASE WHEN {0} IS NULL THEN 1 ELSE 0 END",
        "first": "COALESCE({0}, {1})",
        "if": "CASE {0} WHEN 1 THEN {1} WHEN 0 THEN {2} END",
        "compare": "CASE WHEN {0} {1} {2} THEN 1 WHEN NOT ({0} {1} {2}) THEN 0 END",
        "only": "CASE WHEN {0} {1} {2} THEN {0} END",
        "/": "(CAST({0} AS DOUBLE PRECISION) / NULLIF({1}, 0))",
        "power": "POWER({0}, {1})",
        "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
        "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
        "floor": "FLOOR({0})",
        "digits": "CAST(CAST({0} AS BIGINT) AS VARCHAR(20))",
        "left": "SUBSTR(TRIM({0}), 1, {1})",
        "mid": "SUBSTR(TRIM({0}), {1}, {2})",
        # SQLite has no RIGHT, and the two differ over a start before the first character.
        "right": "CASE WHEN LENGTH(TRIM({0})) > {1} "
        "THEN SUBSTR(TRIM({0}), LENGTH(TRIM({0})) - {1} + 1, {1}) ELSE {0} END",
    }

    def column(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def keys(self, spelling: str) -> list[str]:
        return [spelling.lower(), spelling.translate(_ASCII_LOWER)]  # SQLite lowers only A to Z

    def lookup(self, title: str, key: str, table: Mapping[Key, float]) -> str:
        cases = [f"WHEN {self._literal(each)} THEN {plain_number(n)}" for each, n in table.items()]
        between = "\n        " if len(cases) > 3 else " "
        return between.join([f"CASE {key}", *cases, "END"]) if cases else self.words["nothing"]

    def curve(
        self,
        title: str,
        x: str,
        knots: Sequence[float],
        figures: Sequence[float],
        logged: bool = False,
    ) -> str:
        heights = [self.number(math.log(each) if logged else each) for each in figures]
        return self._between(x, knots, heights, "\n        ")

    def grid(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        lines = [[self.number(math.log(each)) for each in line] for line in factors]
        across = [self._between(column, range(len(line)), line, " ") for line in lines]
        return self._between(row, range(len(lines)), across, "\n        ")

    def _between(self, x: str, knots: Sequence[float], heights: list[str], gap: str) -> str:
        at = [self.number(knot) for knot in knots]
        cases = [
            f"WHEN {x} < {right} THEN ({low} * ({right} - {x}) + {high} * ({x} - {left})) "
            f"/ CAST({right} - {left} AS DOUBLE PRECISION)"
            for (left, right), (low, high) in zip(pairwise(at), pairwise(heights), strict=True)
        ]
        ends = f"WHEN {x} <= {at[0]} THEN {heights[0]}", f"WHEN {x} >= {at[-1]} THEN {heights[-1]}"
        return gap.join(["CASE", ends[0], *cases, ends[1], "END"])

    def _literal(self, key: Key) -> str:
        return "'" + key.replace("'", "''") + "'" if isinstance(key, str) else plain_number(key)


class Spreadsheet(Dialect):
    """Rates go on a sheet of their own, so that changing one there changes the values."""

    SHEET = "Rates"
    words: ClassVar = {
        "nothing": "NA()",
        "number": "IF(ISNUMBER({0}),{0},NA())",
        "text as number": 'IF(TRIM({0})="",NA(),VALUE({0}))',
        "key": "TRIM({0})",
        "no text": 'IF(TRIM({0})="",1,0)',
        "no result": "IF(ISERROR({0}),1,0)",
        "first": "IFERROR({0},{1})",
        "if": "IF({0}=1,{1},{2})",
        "compare": "IF({0}{1}{2},1,0)",
        "only": "IF({0}{1}{2},{0},NA())",
        "/": "({0}/{1})",
        "power": "POWER({0},{1})",
        "min": "MIN({0},{1})",
        "max": "MAX({0},{1})",
        "floor": "INT({0})",
        "digits": "{0}",
        "left": "LEFT({0},{1})",
        "mid": "MID({0},{1},{2})",
        "right": "RIGHT({0},{1})",
    }

    def __init__(self, letters: Mapping[str, str]) -> None:
        self._letters = letters
        self.rows: list[tuple[str, Key, float]] = []
        self._firsts: dict[object, int] = {}

    def column(self, name: str) -> str:
        return f"${self._letters[name]}{ROW}"

    def keys(self, spelling: str) -> list[str]:
        return [" ".join(filter(None, spelling.lower().split(" ")))]

    def _place(self, title: str, table: Mapping[Key, float]) -> int:
        if (identity := (title, *table.items())) not in self._firsts:
            self._firsts[identity] = len(self.rows) + 2
            self.rows += [(title, key, value) for key, value in table.items()]
        return self._firsts[identity]

    def rate(self, title: str, value: float) -> str:
        return f"{self.SHEET}!$C${self._place(title, {'': value})}"

    def lookup(self, title: str, key: str, table: Mapping[Key, float]) -> str:
        """Not MATCH or VLOOKUP, which take * and ? in a level for wildcards."""
        if not table:
            return self.words["nothing"]
        keys, rates = self._ranges(title, table)
        return f"(SUMPRODUCT(({keys}={key})*{rates})/SUMPRODUCT(--({keys}={key})))"

    def _ranges(self, title: str, table: Mapping[Key, float]) -> tuple[str, str]:
        first = self._place(title, table)
        keys, rates = (f"{self.SHEET}!${c}${first}:${c}${first + len(table) - 1}" for c in "BC")
        return keys, rates

    def curve(
        self,
        title: str,
        x: str,
        knots: Sequence[float],
        figures: Sequence[float],
        logged: bool = False,
    ) -> str:
        xs, ys = self._ranges(title, dict(zip(knots, figures, strict=True)))
        height = "LN(INDEX({},{}))" if logged else "INDEX({},{})"
        if len(knots) == 1:
            return f"({height.format(ys, 1)}+0*{x})"
        held = f"MAX(MIN({x},MAX({xs})),MIN({xs}))"
        at = f"MIN(MATCH({held},{xs},1),{len(knots) - 1})"
        low, high = (height.format(ys, each) for each in (at, f"{at}+1"))
        left, right = f"INDEX({xs},{at})", f"INDEX({xs},{at}+1)"
        return f"(({low}*({right}-{held})+{high}*({held}-{left}))/({right}-{left}))"

    def grid(self, title: str, row: str, column: str, factors: list[list[float]]) -> str:
        cells: dict[Key, float] = {
            f"row {r}, column {c}": each
            for r, line in enumerate(factors)
            for c, each in enumerate(line)
        }
        rates, width = self._ranges(title, cells)[1], len(factors[0])

        def beside(place: str) -> list[tuple[str, str]]:
            part = f"({place}-INT({place}))"
            return [(f"INT({place})", f"(1-{part})"), (f"ROUNDUP({part},0)+INT({place})", part)]

        return "+".join(
            f"LN(INDEX({rates},({r})*{width}+{c}+1))*{down}*{across}"
            for r, down in beside(row)
            for c, across in beside(column)
        )
