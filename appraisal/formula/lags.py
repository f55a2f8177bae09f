"""Earlier periods of a time series. A lag needs the whole table, so it is made a column first."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, Node, Number, label, show, walk
from appraisal.tables.column import Column
from appraisal.tables.table import Table


def lags_in(nodes: Iterable[Node]) -> dict[str, tuple[str, int]]:
    """By each lag's name, its column and how many periods back it looks."""
    found = {}
    for part in (part for node in nodes for part in walk(node)):
        match part:
            case Call("lag", (Name(name), Number(back))) if back >= 1 and back % 1 == 0:
                found[label(part)] = name, int(back)
            case Call("lag"):
                raise AppraisalError(f'"{show(part)}" should read like lag(column, 1).')
    return found


def with_lags(table: Table, nodes: Iterable[Node], date: Node | None) -> Table:
    """A period is a row: in order of date, or with no date in the file's order."""
    lags = lags_in(nodes)
    return table.deriving(list(lags), partial(_lagged, table, date, lags)) if lags else table


def _lagged(table: Table, date: Node | None, lags: dict[str, tuple[str, int]], name: str) -> Column:
    days = Scope(table).days(date) if date else np.arange(len(table), dtype=np.float64)
    order = np.argsort(days, kind="stable")[: np.isfinite(days).sum()]
    if np.any(np.diff(days[order]) == 0):
        raise AppraisalError(f"{name} needs one row for each period, but some rows share a date.")
    source, back = lags[name]
    values = np.full(len(table), np.nan)
    if len(steps := np.diff(days[order])):  # after missing periods, the lag is blank
        periods = np.append(0, np.cumsum(np.maximum(np.round(steps / np.median(steps)), 1)))
        earlier = np.searchsorted(periods, periods - back)
        known = periods[earlier] == periods - back
        values[order[known]] = table.column(source).numbers()[order[earlier[known]]]
    return Column(name, "number", values)
