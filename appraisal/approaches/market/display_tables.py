"""A market model's tables as an appraiser reads them: factors, with the sales behind each."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.tables import OneWay, TwoWay
from appraisal.approaches.market.variables import Variable


@dataclass(frozen=True)
class Entry:
    name: str
    at: float | dt.date | None  # its place along a curve
    factor: float
    sales: int
    typical: bool


@dataclass(frozen=True)
class Printed:
    title: str
    role: str
    direction: int
    entries: tuple[Entry, ...]

    @property
    def is_curve(self) -> bool:
        return self.entries[0].at is not None


@dataclass(frozen=True)
class PrintedGrid:
    title: str
    down: str
    across: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, tuple[float, ...]], ...]


def _place(model: MarketModel, variable: Variable, slot: int) -> tuple[str, float | dt.date | None]:
    if variable.levels or variable.yes_or_no or slot == variable.blank:
        return variable.slot_names[slot], None
    knot = variable.knots[slot]
    if variable.role == "time" and (today := model.valuation_date):
        month: dt.date = (np.datetime64(today, "M") - int(knot)).astype("datetime64[D]").item()
        return f"{month:%b %Y}", month
    return variable.slot_names[slot], knot if variable.text else float(np.exp(knot))


def printed(model: MarketModel, table: OneWay) -> Printed:
    variable = table.variable
    entries = [
        Entry(
            *_place(model, variable, slot),
            float(np.exp(table.effects[slot])),
            round(variable.sales[slot]),
            slot == variable.typical,
        )
        for slot in variable.shown_slots
    ]
    return Printed(
        variable.title,
        variable.role,
        variable.direction,
        tuple(entries[:: -1 if variable.role == "time" else 1]),
    )


def printed_grid(model: MarketModel, table: TwoWay) -> PrintedGrid:
    down, across = table.variables(model.tables)
    rows, columns = (
        [at for at, slot in enumerate(side.slots) if slot in variable.shown_slots][
            :: -1 if variable.role == "time" else 1
        ]
        for side, variable in ((table.rows, down), (table.columns, across))
    )
    factors = np.exp(table.effects)[np.ix_(rows, columns)].tolist()
    return PrintedGrid(
        table.title(model.tables),
        down.title,
        across.title,
        tuple(_place(model, across, table.columns.slots[at])[0] for at in columns),
        tuple(
            (_place(model, down, table.rows.slots[at])[0], tuple(own))
            for at, own in zip(rows, factors, strict=True)
        ),
    )


def sheets(model: MarketModel) -> dict[str, pa.Table]:
    """Every figure of the tables, unrounded."""
    one_way = [
        {"Table": table.title, "At": entry.name, "Factor": entry.factor, "Sales": entry.sales}
        for table in (printed(model, each) for each in model.tables)
        for entry in table.entries
    ]
    two_way = [
        {
            "First": grid.down,
            "First at": name,
            "Second": grid.across,
            "Second at": column,
            "Factor": factor,
        }
        for grid in (printed_grid(model, each) for each in model.two_ways)
        for name, factors in grid.rows
        for column, factor in zip(grid.columns, factors, strict=True)
    ]
    start = [
        {
            "The typical property": model.base,
            "Valuation date": model.valuation_date,
            "Vertical equity power": model.stretch,
        }
    ]
    found = {"Start": start, "Tables": one_way, "Two-way tables": two_way}
    if surface := model.surface:
        places = np.array(surface.centres) / surface.plane.unit + surface.plane.centre
        found["Map"] = [
            {"East": east, "North": north, "Factor": float(np.exp(effect))}
            for (east, north), effect in zip(places.tolist(), surface.effects, strict=True)
        ]
    return {name: pa.Table.from_pylist(rows) for name, rows in found.items() if rows}
