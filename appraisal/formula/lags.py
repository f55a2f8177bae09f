"""Lags of a time series. A lag needs the whole table, so it becomes a column before screening."""

from collections.abc import Iterable
from functools import partial
from itertools import chain

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import BUILTINS, usage_error
from appraisal.formula.syntax import Call, Name, Node, Number, node_label, walk
from appraisal.tables.column import Column
from appraisal.tables.table import Table


def lags_in(nodes: Iterable[Node]) -> dict[str, tuple[str, int]]:
    """Return the column and the number of periods of each lag() call, by the call's label."""
    lags = {}
    for node in chain.from_iterable(map(walk, nodes)):
        match node:
            case Call("lag", (Name(name), Number(lag))) if lag >= 1 and lag % 1 == 0:
                lags[node_label(node)] = name, int(lag)
            case Call("lag"):
                raise usage_error(node, BUILTINS["lag"].usage)
    return lags


def add_lag_columns(table: Table, nodes: Iterable[Node], date: Node | None) -> Table:
    """Add a column for each lag. Each row is a period, in order of date or else of the file."""
    lags = lags_in(nodes)
    make_column = partial(_lagged, table, date, lags)
    return table.with_lazy_columns(list(lags), make_column) if lags else table


def _lagged(table: Table, date: Node | None, lags: dict[str, tuple[str, int]], name: str) -> Column:
    days = Evaluator(table).days(date) if date else np.arange(len(table), dtype=np.float64)
    order = np.argsort(days, kind="stable")[: np.isfinite(days).sum()]
    gaps = np.diff(days[order])
    if np.any(gaps == 0):
        raise AppraisalError(f"{name} needs one row for each period, but some rows share a date.")
    source, lag = lags[name]
    values = np.full(len(table), np.nan)
    if len(gaps):  # the median gap is one period, and a lag into a missing period is blank
        periods = np.append(0, np.cumsum(np.maximum(np.round(gaps / np.median(gaps)), 1)))
        earlier = np.searchsorted(periods, periods - lag)
        exists = periods[earlier] == periods - lag
        values[order[exists]] = table.column(source).numbers()[order[earlier[exists]]]
    return Column(name, "number", values)
