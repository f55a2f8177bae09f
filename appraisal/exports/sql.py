"""Write a model as a SQL query, and run that query on the parcels in SQLite."""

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
from appraisal.exports.dialect import SqlDialect
from appraisal.exports.model_inputs import ExportInputs, input_cells
from appraisal.exports.rate_model import RateEquation, RateModel
from appraisal.exports.translation import ExpressionTranslator
from appraisal.progress import Progress, no_progress
from appraisal.roll.office_rules import RollRules
from appraisal.tables.column import Column

_BATCH_ROWS = 20_000
_PARAMETERS_PER_INSERT = 2_000  # SQLite allows 32,766
_SQL = SqlDialect()
_STEP_NAME = re.compile(r"\bstep_\d+\b")
_MATH_FUNCTIONS: dict[str, Callable[..., float]] = {
    "ln": math.log,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "power": math.pow,
    "floor": math.floor,
    "sign": lambda number: (number > 0) - (number < 0),
}


@dataclass(frozen=True)
class ValuationQuery:
    """The query that values a table named `parcels` with a model and a roll's rules."""

    model: RateModel
    inputs: ExportInputs
    rules: RollRules

    def text(self, id_columns: Sequence[str] = (), notes: Sequence[str] = ()) -> str:
        """Return the SQL, headed by comments with the notes and the columns that it reads."""
        comments = [*notes, "It reads a table or view named parcels, with these columns:"]
        comments += [f"  {column.name}: {column.kind}" for column in self.inputs.columns()]
        comments.append("A parcel that the model cannot value gets NULL.")
        header = "".join(f"{_comment(text)}\n" for text in comments)
        ids = "".join(f"{_SQL.column(name)}, " for name in id_columns)
        results = "model_value, value"
        if self.rules.assessment_level:
            results += f", {_SQL.assessed_value('value', self.rules.assessment_level)} AS assessed"
        return (
            f"{header}WITH {self._estimate_tables(ids)}, whole AS (\n"
            f"  SELECT {ids}{_SQL.whole_dollars('estimate')} AS model_value\n"
            "  FROM estimated\n), settled AS (\n"
            f"  SELECT {ids}model_value,\n"
            f"    {_SQL.final_value('model_value', self.rules)} AS value\n"
            "  FROM whole\n)\n"
            f"SELECT {ids}{results} FROM settled;\n"
        )

    def run(self, progress: Progress = no_progress) -> FloatArray:
        """Return a row for each parcel, with its model value and its value after the rules."""
        return self._execute(self.text(), progress)[:, :2]

    def group_numbers(self, max_rows: int) -> FloatArray:
        """Return which group's equation values each of the first parcels: from 1, or 0 if none."""
        numbers = [
            _SQL.if_else(_SQL.is_null(formula), "0", str(number))
            for number, formula in enumerate(self._group_formulas(), 1)
        ]
        query = f"SELECT {self._choose_by_group(numbers, '0')} FROM parcels"
        return np.nan_to_num(self._execute(query, max_rows=max_rows)[:, 0])

    @cached_property
    def _translator(self) -> ExpressionTranslator:
        return ExpressionTranslator.for_inputs(_SQL, self.inputs)

    def _group_formulas(self) -> list[str]:
        equations = self.model.groups.values()
        return [equation.value_formula(self._translator, _commented_step) for equation in equations]

    def _choose_by_group(self, group_formulas: list[str], pooled: str) -> str:
        """Use the formula of the parcel's group, or the pooled one where that gives NULL."""
        if self.model.group_by is None:
            return pooled
        formula = pooled
        if group_formulas:
            numbers = {name: number for number, name in enumerate(self.model.groups, 1)}
            group_number = self._translator.lookup_level("", self.model.group_by, numbers)
            cases = "".join(f"\n    WHEN {n} THEN {f}" for n, f in enumerate(group_formulas, 1))
            formula = _SQL.coalesce(f"CASE {group_number}{cases}\n    END", pooled)
        return self._translator.null_if_blank(self.model.group_by, formula)

    def _estimate_tables(self, ids: str) -> str:
        """Return the common table expressions that end in `estimated`.

        A market model's steps use one another, and a SELECT cannot read its own columns. So each
        step is a column in the layer after the last one that it uses.
        """
        layers: dict[int, list[str]] = {}
        layer_by_step: dict[str, int] = {}

        def add_column(title: str, formula: str) -> str:
            used = [layer_by_step.get(step, 0) for step in _STEP_NAME.findall(formula)]
            name = f"step_{len(layer_by_step) + 1}"
            layer = layer_by_step[name] = max(used, default=0) + 1
            layers.setdefault(layer, []).append(_commented_step(title, formula, f" AS {name}"))
            return name

        add_step = _commented_step if isinstance(self.model.pooled, RateEquation) else add_column
        pooled = self.model.pooled.value_formula(self._translator, add_step)
        estimate = self._choose_by_group(self._group_formulas(), pooled)
        selects = {f"layer_{n}": f"*,{','.join(columns)}" for n, columns in layers.items()}
        selects["estimated"] = f"{ids}\n    {estimate} AS estimate"
        return ", ".join(
            f"{table} AS MATERIALIZED (\n  SELECT {selects[table]}\n  FROM {previous}\n)"
            for previous, table in pairwise(["parcels", *selects])
        )

    def _execute(
        self, query: str, progress: Progress = no_progress, max_rows: int | None = None
    ) -> FloatArray:
        """Run the query on the parcels in batches, and return its rows with NaN for NULL."""
        size = len(self.inputs.parcels)
        columns = self.inputs.columns() or [Column("unused", "number", np.zeros(size))]
        parcels = pa.table({column.name: input_cells(column) for column in columns})[:max_rows]
        names = ", ".join(map(_SQL.column, parcels.column_names))
        results = []
        try:
            with closing(_connect()) as database:
                database.execute(f"CREATE TABLE parcels ({names})")
                for start in range(0, len(parcels), _BATCH_ROWS):
                    progress(start / size, f"Checked {start:,} of {size:,} parcels")
                    database.execute("DELETE FROM parcels")
                    _insert(database, parcels.slice(start, _BATCH_ROWS))
                    cursor = database.execute(query)
                    numbers = np.fromiter(chain.from_iterable(cursor), np.float64)
                    results.append(numbers.reshape(-1, len(cursor.description)))
        except sqlite3.Error as error:
            raise AppraisalError(f"The model is too complex to run as SQL ({error}).") from error
        return np.concatenate(results)


def _commented_step(title: str, formula: str, ending: str = "\n     ") -> str:
    return f"\n      {_comment(title)}\n      {formula}{ending}"


def _comment(text: str) -> str:
    """Return a SQL comment. A line break would end it, and the rest of the text would run."""
    return "-- " + "".join(letter if letter.isprintable() else " " for letter in text)


def _insert(database: sqlite3.Connection, parcels: pa.Table) -> None:
    """Insert many rows per statement, which is far quicker than one. SQLite stores NaN as NULL."""
    rows = np.column_stack([column.to_numpy() for column in parcels.columns])
    placeholders = f"({','.join('?' * parcels.num_columns)})"
    size = _PARAMETERS_PER_INSERT // parcels.num_columns + 1
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        values = ",".join([placeholders] * len(batch))
        database.execute(f"INSERT INTO parcels VALUES {values}", batch.ravel().tolist())


def _connect() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    try:
        database.execute("SELECT LN(1), SIGN(1)")
    except sqlite3.OperationalError:  # this SQLite was built without its math functions
        for name, function in _MATH_FUNCTIONS.items():
            database.create_function(name, -1, partial(_call_or_null, function), deterministic=True)
    return database


def _call_or_null(function: Callable[..., float], *numbers: Any) -> float | None:
    return None if None in numbers else float(function(*numbers))
