"""How SQL and a spreadsheet each say the few things that a model needs.

In both, a parcel with no result spreads it to the value: as NULL in one, and #N/A in the other.
True is 1 and false is 0.
"""

import string
from collections.abc import Mapping
from typing import ClassVar

from appraisal.errors import AppraisalError
from appraisal.tables.numbers import plain_number

MAX_LENGTH = 2**22
ROW = "\0"  # stands for the row's number in a spreadsheet's formula
Key = str | float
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
    }

    def column(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def keys(self, spelling: str) -> list[str]:
        return [spelling.lower(), spelling.translate(_ASCII_LOWER)]  # SQLite lowers only A to Z

    def lookup(self, title: str, key: str, table: Mapping[Key, float]) -> str:
        cases = [f"WHEN {self._literal(each)} THEN {plain_number(n)}" for each, n in table.items()]
        between = "\n        " if len(cases) > 3 else " "
        return between.join([f"CASE {key}", *cases, "END"]) if cases else self.words["nothing"]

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
        first = self._place(title, table)
        keys, rates = (f"{self.SHEET}!${c}${first}:${c}${first + len(table) - 1}" for c in "BC")
        return f"(SUMPRODUCT(({keys}={key})*{rates})/SUMPRODUCT(--({keys}={key})))"
