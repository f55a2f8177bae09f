"""A model as a SQL query, and that query run on the parcels in SQLite."""

import math
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.exports.dialect import Sql
from appraisal.exports.formulas import assessed_value, rounded_value, whole_value, work_out
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.schedule import Formula, Schedule
from appraisal.exports.translation import Source, Translator
from appraisal.progress import Progress, no_progress
from appraisal.roll.plan import Rules
from appraisal.tables.column import Column

_BATCH_ROWS = 20_000
_MARKS = 2_000  # in a statement; SQLite allows 32,766
_SQL = Sql()
_STEP = re.compile(r"\bstep_\d+\b")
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

    def _total(self, formula: Formula | MarketTables, layers: list[list[str]] | None = None) -> str:
        """A market model's steps build on one another, so they go in layers of columns."""
        depths: dict[str, int] = {}

        def put(title: str, text: str) -> str:
            commented = f"\n      -- {_comment(title)}\n      {text}"
            if layers is None or isinstance(formula, Formula):
                return f"{commented}\n     "
            depth = max(
                (depths[each] + 1 for each in _STEP.findall(text) if each in depths), default=0
            )
            depths[name := f"step_{len(depths) + 1}"] = depth
            layers.extend([] for _ in range(len(layers), depth + 1))
            layers[depth].append(f"{commented} AS {name}")
            return name

        return work_out(formula, self._translator, put)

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

    def _estimated(self, keys: str) -> str:
        layers: list[list[str]] = []
        own = [self._total(formula) for formula in self.schedule.groups.values()]
        estimate = self._by_group(own, self._total(self.schedule.pooled, layers))
        tables = ["parcels", *(f"layer_{at + 1}" for at in range(len(layers)))]
        parts = [
            f"{name} AS MATERIALIZED (\n  SELECT *,{','.join(layer)}\n  FROM {under}\n)"
            for (under, name), layer in zip(pairwise(tables), layers, strict=True)
        ]
        select = f"SELECT {keys}\n    {estimate} AS estimate\n  FROM {tables[-1]}"
        return ", ".join([*parts, f"estimated AS MATERIALIZED (\n  {select}\n)"])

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
            + f"WITH {self._estimated(keys)}, whole AS (\n"
            f"  SELECT {keys}{whole_value('estimate', _SQL)} AS model_value\n"
            "  FROM estimated\n), settled AS (\n"
            f"  SELECT {keys}model_value,\n"
            f"    {rounded_value('model_value', self.rules, _SQL)} AS value\n"
            "  FROM whole\n)\n"
            f"SELECT {keys}model_value, value{assessed} FROM settled;\n"
        )

    def values(self, progress: Progress = no_progress) -> FloatArray:
        """What the query gives each parcel: the model's value, and the value after the rules."""
        return self._run(self.text([]), progress).T[:2]

    def formulas_used(self, most: int) -> FloatArray:
        """For the first parcels, each one's position in the schedule's formulas."""
        own = [
            _SQL.say("if", _SQL.say("no result", self._total(formula)), "0", str(at))
            for at, formula in enumerate(self.schedule.groups.values(), 1)
        ]
        query = f"SELECT {self._by_group(own, '0')} FROM parcels"
        return np.nan_to_num(self._run(query, most=most)[:, 0])

    def _run(
        self, query: str, progress: Progress = no_progress, most: int | None = None
    ) -> FloatArray:
        columns, size = self.source.columns(), len(self.source.parcels)
        columns = columns or [Column("unused", "number", np.zeros(size))]
        cells = pa.table({column.name: cells_of(column) for column in columns})[:most]
        found: list[FloatArray] = []
        try:
            with closing(_database()) as database:
                database.execute(
                    f"CREATE TABLE parcels ({', '.join(map(_SQL.column, cells.column_names))})"
                )
                for first in range(0, len(cells), _BATCH_ROWS):
                    progress(first / size, f"Checked {first:,} of {size:,} parcels")
                    database.execute("DELETE FROM parcels")
                    _insert(database, cells.slice(first, _BATCH_ROWS))
                    rows = database.execute(query)
                    figures = np.fromiter(chain.from_iterable(rows), np.float64)
                    found.append(figures.reshape(-1, len(rows.description)))
        except sqlite3.Error as error:
            raise AppraisalError(f"The model is too intricate to run as SQL ({error}).") from error
        return np.concatenate(found)


def _insert(database: sqlite3.Connection, cells: pa.Table) -> None:
    """Many rows to a statement, which is far quicker than one. SQLite stores NaN as NULL."""
    rows = np.column_stack([each.to_numpy() for each in cells.columns])
    marks, size = f"({','.join('?' * cells.num_columns)})", _MARKS // cells.num_columns + 1
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        values = ",".join([marks] * len(some))
        database.execute(f"INSERT INTO parcels VALUES {values}", some.ravel().tolist())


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
