"""A model as a SQL query, and that query run on the parcels in SQLite."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.exports.dialect import Sql
from appraisal.exports.formulas import assessed_value, line_of, rounded_value, total_of, whole_value
from appraisal.exports.schedule import Formula, Schedule
from appraisal.exports.translation import Source, Translator
from appraisal.progress import Progress, unwatched
from appraisal.tables.column import Column
from appraisal.valuation.plan import Rules

_BATCH_ROWS = 20_000
_SQL = Sql()
_MATHS: dict[str, Callable[..., float]] = {
    "ln": math.log,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "power": math.pow,
    "floor": math.floor,
    "sign": lambda n: (n > 0) - (n < 0),
}


@dataclass(frozen=True)
class Query:
    schedule: Schedule
    source: Source
    rules: Rules

    @cached_property
    def _translator(self) -> Translator:
        return Translator.of(_SQL, self.source)

    def _total(self, formula: Formula) -> str:
        lines = [
            f"\n      -- {_comment(rate.title)}\n      {line_of(rate, self._translator)}\n     "
            for rate in formula.rates
        ]
        return total_of(formula, lines, self._translator)

    def _by_group(self, own: list[str], pooled: str) -> str:
        """A parcel that its group's equation cannot value gets the pooled one's."""
        if (node := self.schedule.group_by) is None:
            return pooled
        numbers = {name: at for at, name in enumerate(self.schedule.groups, 1)}
        cases = [f"\n    WHEN {at} THEN {each}" for at, each in enumerate(own, 1)]
        group = f"CASE {self._translator.choice('', node, numbers)}{''.join(cases)}\n    END"
        return self._translator.unless_blank(
            node, _SQL.say("first", group, pooled) if own else pooled
        )

    @cached_property
    def expression(self) -> str:
        own = [self._total(formula) for formula in self.schedule.groups.values()]
        return self._by_group(own, self._total(self.schedule.pooled))

    def text(self, ids: Sequence[str], about: Sequence[str] = ()) -> str:
        keys = "".join(f"{_SQL.column(name)}, " for name in ids)
        kinds = [f"  {column.name}: {column.kind}" for column in self.source.columns()]
        notes = [*about, "It reads a table or view named parcels, with these columns:", *kinds]
        notes.append("A parcel that the model cannot value gets NULL.")
        assessed = f", {assessed_value('value', self.rules, _SQL)} AS assessed" * bool(
            self.rules.level
        )
        return (
            "".join(f"-- {_comment(note)}\n" for note in notes)
            + f"WITH estimated AS (\n  SELECT {keys}\n    {self.expression} AS estimate\n"
            "  FROM parcels\n), whole AS (\n"
            f"  SELECT {keys}{whole_value('estimate', _SQL)} AS model_value\n"
            "  FROM estimated\n), settled AS (\n"
            f"  SELECT {keys}model_value,\n"
            f"    {rounded_value('model_value', self.rules, _SQL)} AS value\n"
            "  FROM whole\n)\n"
            f"SELECT {keys}model_value, value{assessed} FROM settled;\n"
        )

    def values(self, progress: Progress = unwatched) -> FloatArray:
        """What the query gives each parcel: the model's value, and the value after the rules."""
        # The limit stops SQLite from working the expression out afresh at each mention.
        query = self.text([]).replace(
            "\n  FROM parcels\n), whole", " FROM parcels LIMIT -1), whole"
        )
        return self._run(query, progress).T[:2]

    def formulas_used(self) -> FloatArray:
        """Each parcel's position in the schedule's formulas."""
        own = [
            _SQL.say("if", _SQL.say("no result", self._total(formula)), "0", str(at))
            for at, formula in enumerate(self.schedule.groups.values(), 1)
        ]
        return np.nan_to_num(self._run(f"SELECT {self._by_group(own, '0')} FROM parcels")[:, 0])

    def _run(self, query: str, progress: Progress = unwatched) -> FloatArray:
        columns, size = self.source.columns(), len(self.source.parcels)
        columns = columns or [Column("unused", "number", np.zeros(size))]
        cells = pa.table({column.name: cells_of(column) for column in columns})
        found: list[FloatArray] = []
        try:
            with closing(_database()) as database:
                database.execute(
                    f"CREATE TABLE parcels ({', '.join(map(_SQL.column, cells.column_names))})"
                )
                for first in range(0, size, _BATCH_ROWS):
                    progress(first / size, f"Checked {first:,} of {size:,} parcels")
                    batch = (each.to_pylist() for each in cells.slice(first, _BATCH_ROWS).columns)
                    marks = ", ".join("?" * len(columns))
                    database.execute("DELETE FROM parcels")
                    database.executemany(
                        f"INSERT INTO parcels VALUES ({marks})", zip(*batch, strict=True)
                    )
                    found.append(np.array(database.execute(query).fetchall(), np.float64))
        except sqlite3.Error as error:
            raise AppraisalError(f"The model is too intricate to run as SQL ({error}).") from error
        return np.concatenate(found)


def cells_of(column: Column) -> pa.Array:
    if column.kind == "text":
        return column.text
    return pa.array(np.ascontiguousarray(column.values), from_pandas=True)


def _comment(text: str) -> str:
    """A line break would end the comment, and what followed would run."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    try:
        database.execute("SELECT LN(1), SIGN(1)")
    except sqlite3.OperationalError:  # built without its mathematics
        for name, function in _MATHS.items():
            database.create_function(name, -1, partial(_or_null, function), deterministic=True)
    return database


def _or_null(function: Callable[..., float], *numbers: Any) -> float | None:
    return None if None in numbers else float(function(*numbers))
