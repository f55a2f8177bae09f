"""A market model's tables as an appraiser reads them: factors, with the sales behind each."""

import datetime as dt
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.tables import OneWayTable, TableMargin, TwoWayTable
from appraisal.approaches.market.variables import TableRole, TableVariable
from appraisal.dictionary.definitions import DataDictionary
from appraisal.serialization import stored_as


@dataclass(frozen=True)
class FactorRow:
    """One knot or level of a table."""

    name: str
    x: Annotated[float | dt.date | None, stored_as("at")]  # its place along a curve
    factor: float
    sales: int
    typical: bool


@dataclass(frozen=True)
class FactorTable:
    """A one-way table, for display."""

    title: str
    role: TableRole
    direction: int
    entries: tuple[FactorRow, ...]

    @property
    def is_curve(self) -> bool:
        return self.entries[0].x is not None


@dataclass(frozen=True)
class FactorGrid:
    """A two-way table, for display."""

    title: str
    row_title: Annotated[str, stored_as("down")]
    column_title: Annotated[str, stored_as("across")]
    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[float, ...]], ...]  # each row's name and factors


def _name_and_x(model: MarketModel, variable: TableVariable, slot: int) -> tuple[str, Any]:
    if variable.levels or variable.is_boolean or slot == variable.blank_slot:
        return variable.slot_names[slot], None
    knot = variable.knots[slot]
    if variable.role is TableRole.TIME and model.valuation_date:
        month = np.datetime64(model.valuation_date, "M") - int(knot)
        first_day = month.astype("datetime64[D]").item()
        return f"{first_day:%b %Y}", first_day
    return variable.slot_names[slot], knot if variable.expression else float(np.exp(knot))


def display_table(model: MarketModel, table: OneWayTable) -> FactorTable:
    variable = table.variable
    rows = []
    for slot in variable.displayed_slots:
        name, x = _name_and_x(model, variable, slot)
        factor = float(np.exp(table.effects[slot]))
        is_typical = slot == variable.typical_slot
        rows.append(FactorRow(name, x, factor, round(variable.sale_counts[slot]), is_typical))
    if variable.role is TableRole.TIME:  # its knots are months ago
        rows.reverse()
    return FactorTable(variable.title, variable.role, variable.direction, tuple(rows))


def _margin_names(model: MarketModel, margin: TableMargin) -> dict[int, str]:
    """Return the names of a margin's displayed slots by their positions, in display order."""
    variable = model.tables[margin.table].variable
    slots = [(i, slot) for i, slot in enumerate(margin.slots) if slot in variable.displayed_slots]
    if variable.role is TableRole.TIME:
        slots.reverse()
    return {position: _name_and_x(model, variable, slot)[0] for position, slot in slots}


def display_two_way_table(model: MarketModel, table: TwoWayTable) -> FactorGrid:
    titles = [variable.title for variable in table.variables(model.tables)]
    row_names = _margin_names(model, table.rows)
    column_names = _margin_names(model, table.columns)
    factors = np.exp(table.effects)[np.ix_(list(row_names), list(column_names))].tolist()
    rows = tuple(zip(row_names.values(), map(tuple, factors), strict=True))
    columns = tuple(column_names.values())
    return FactorGrid(table.title(model.tables), titles[0], titles[1], columns, rows)


def workbook_sheets(model: MarketModel, dictionary: DataDictionary) -> dict[str, pa.Table]:
    """Return the displayed figures of the tables, unrounded, by the name of their sheet.

    The file's own names and codes come first, so that a formula can look them up, and then labels.
    """
    labeled = model.labeled(dictionary)
    start = {
        "The typical property": model.base_value,
        "Valuation date": model.valuation_date,
        "Vertical equity power": model.equity_exponent,
    }
    one_way = []
    for table, labeled_table in zip(model.tables, labeled.tables, strict=True):
        raw, shown = display_table(model, table), display_table(labeled, labeled_table)
        one_way += [
            {"Table": raw.title, "At": row.name, "Factor": row.factor, "Sales": row.sales}
            | {"Label": f"{shown.title}: {shown_row.name}"}
            for row, shown_row in zip(raw.entries, shown.entries, strict=True)
        ]
    two_way = []
    for pair in model.two_way_tables:
        grid, labels = display_two_way_table(model, pair), display_two_way_table(labeled, pair)
        for (row, factors), (row_label, _) in zip(grid.rows, labels.rows, strict=True):
            two_way += [
                {"First": grid.row_title, "First at": row}
                | {"Second": grid.column_title, "Second at": column, "Factor": factor}
                | {"Label": f"{labels.row_title}: {row_label}; {labels.column_title}: {label}"}
                for column, label, factor in zip(grid.columns, labels.columns, factors, strict=True)
            ]
    sheets: dict[str, Any] = {"Start": [start], "Tables": one_way, "Two-way tables": two_way}
    if model.surface:
        centers = model.surface.plane.to_coordinates(np.array(model.surface.centers)).tolist()
        sheets["Map"] = [
            {"East": east, "North": north, "Factor": float(np.exp(effect))}
            for (east, north), effect in zip(centers, model.surface.effects, strict=True)
        ]
    return {name: pa.Table.from_pylist(rows) for name, rows in sheets.items() if rows}


def summarize_market_areas(sales: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return each area's number, count of a run's sales, and median location factor and price."""
    by_area = sales[sales["area"] > 0].groupby("area")
    medians = by_area.agg(factor=("location", "median"), price=("price", "median"))
    return medians.assign(number=medians.index.astype(int), sales=by_area.size()).to_dict("records")


def all_display_tables(model: MarketModel) -> dict[str, Any]:
    """Return the model's one-way and two-way tables, under their keys in `fit --json`."""
    return {
        "tables": [display_table(model, table) for table in model.tables],
        "two_way_tables": [display_two_way_table(model, table) for table in model.two_way_tables],
    }
