"""The comparable-sales grid. Its adjustments are the model's own."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from appraisal.approaches.protocol import Model
from appraisal.arrays import FloatArray, IntArray
from appraisal.evidence.adjustments import LOCATION, adjust, characteristics, place_columns
from appraisal.evidence.similarity import (
    address_columns,
    addresses,
    is_category,
    most_alike,
    offsets,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.sales.roles import Roles
from appraisal.tables.column import Column
from appraisal.tables.numbers import plain_number
from appraisal.tables.table import Table
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.cells import like, table_of
from appraisal.valuation.values import whole_dollars

USUAL, MOST = 5, 6
_ALTERNATES = 10
_MOST_LEVELS = 300


@dataclass(frozen=True)
class Sales:
    """The sales that a model used, held in memory."""

    appraisal: Appraisal
    table: Table
    about: pd.DataFrame  # row, parcel, date and sold_for
    x: FloatArray
    y: FloatArray

    @classmethod
    def of(cls, model: Model, file: Table, used: pd.DataFrame, roles: Roles) -> "Sales":
        spec = model.specification
        appraisal = Appraisal(model, spec.id)
        table = file.take(np.searchsorted(file.row_numbers, used["row"]))
        nodes = [*map(parse_expression, spec.id), *filter(None, [spec.date_node])]
        names = [
            *replace(appraisal, at_sale_date=True).needed_columns(),
            *address_columns(table.names),
        ]
        names += [name for node in nodes for name in columns_in(node) if table.find(name)]
        x, y = (
            table.column(name).values if name else np.full(len(table), np.nan)
            for name in (roles.longitude, roles.latitude)
        )
        return cls(appraisal, table_of([*map(table.column, names)], table.row_numbers), used, x, y)

    @cached_property
    def today(self) -> Table:
        """As the model sees them on its valuation date."""
        return self.appraisal.prepare(self.table)[0]

    @cached_property
    def _then(self) -> Appraisal:
        return replace(self.appraisal, at_sale_date=True)

    @cached_property
    def rows(self) -> "pd.Index[int]":
        return pd.Index(self.table.row_numbers)

    @cached_property
    def years_ago(self) -> FloatArray:
        dates = self.about["date"]
        return np.asarray(np.nan_to_num((dates.max() - dates).dt.days.to_numpy(float) / 365.25))

    @cached_property
    def typical(self) -> dict[str, str]:
        """The median of each number, and the commonest of each level."""
        cells = {}
        for name in characteristics(self.appraisal):
            column = self.today.column(name)
            if is_category(self.appraisal, column):
                counts = column.levels().counts()
                cells[name] = max(counts, key=counts.__getitem__, default="")
            elif np.isfinite(column.values).any():
                cells[name] = plain_number(np.nanquantile(column.values, 0.5, method="lower"))
        return cells

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        columns = map(self.today.column, characteristics(self.appraisal))
        return {
            c.name: list(c.levels().counts())[:_MOST_LEVELS]
            for c in columns
            if is_category(self.appraisal, c)
        }

    def latest_row(self, parcel: str) -> int | None:
        found = self.about.iloc[self.rows_of(parcel)].sort_values("date", na_position="first")
        return int(found["row"].iloc[-1]) if len(found) else None

    def rows_of(self, parcel: str) -> IntArray:
        return np.flatnonzero(self.about["parcel"] == parcel)

    def time_factors(self, rows: IntArray) -> FloatArray:
        """What the model says each was worth on the valuation date, over its worth when it sold."""
        if not self.appraisal.model.specification.date:
            return np.ones(len(rows))
        sold = self._then.estimate(self._then.prepare(self.table.take(rows))[0]).total
        now = self.appraisal.estimate(self.today.take(rows)).total
        return np.where((sold > 0) & (now > 0), now / np.where(sold > 0, sold, 1), 1)


@dataclass(frozen=True)
class Sale:
    row: int  # in the sales file
    parcel: str
    address: str
    date: dt.date | None
    price: float
    east: float  # of the subject; NaN where either has no place
    north: float

    @property
    def distance(self) -> float:
        return float(np.hypot(self.east, self.north))


@dataclass(frozen=True)
class Comparable:
    sale: Sale
    time: float
    net: float  # of the adjustments for its characteristics
    gross: float

    @property
    def today(self) -> float:
        return self.sale.price + self.time

    @property
    def adjusted(self) -> float:
        return self.today + self.net

    @property
    def gross_share(self) -> float:
        return self.gross / self.today


@dataclass(frozen=True)
class GridRow:
    name: str
    subject: str
    cells: list[tuple[str, float]]  # each comparable's, with its adjustment


@dataclass(frozen=True)
class Grid:
    comparables: list[Comparable]
    rows: list[GridRow]
    alternates: list[Sale]
    own_sales: list[Sale]  # which are shown, but are never among its comparables

    @property
    def indicated(self) -> float:
        return float(np.median([each.adjusted for each in self.comparables]))


def shown(column: Column) -> list[str]:
    """Cells as they read best: numbers without idle digits, and the rest as they were written."""
    texts = column.clean_text.fill_null("").to_pylist()
    return [
        f"{value:.6g}" if column.kind == "number" and abs(value) < 1e5 and value % 1 > 0 else text
        for text, value in zip(texts, column.values, strict=True)
    ]


def grid_for(
    sales: Sales,
    subject: Table,
    parcel: str,
    place: tuple[float, float],
    chosen: Sequence[int] = (),
) -> Grid:
    """`chosen` are rows of the sales file, in place of the nearest and most alike."""
    east, north = offsets(sales.x, sales.y, place)
    own, years = sales.rows_of(parcel), sales.years_ago.copy()
    years[own] = np.nan
    about = {name: sales.about[name].array for name in ("parcel", "date")}
    sold_for, apart = sales.about["sold_for"].to_numpy(), np.sqrt(east**2 + north**2)
    ranked = most_alike(sales.appraisal, sales.today, subject, apart, years, sold_for)
    ranked = ranked[~pd.Index(about["parcel"][ranked]).duplicated()]
    picked = sales.rows.get_indexer(pd.Index(chosen))
    picked = picked[(picked >= 0) & ~np.isin(picked, own)][:MOST]
    picked = picked if len(picked) else ranked[:USUAL]

    def listed(rows: IntArray) -> list[Sale]:
        days = [None if pd.isna(day) else day.date() for day in about["date"][rows]]
        names = about["parcel"][rows], addresses(sales.table.take(rows))
        fields = sales.rows[rows].tolist(), *names, days, sold_for[rows].tolist()
        return list(map(Sale, *fields, east[rows], north[rows]))

    alternates = listed(ranked[~np.isin(ranked, picked)][:_ALTERNATES])
    if not len(picked):
        return Grid([], [], alternates, listed(own))
    others = sales.today.take(picked)
    found = adjust(sales.appraisal, others, subject)
    time = whole_dollars(sold_for[picked] * (sales.time_factors(picked) - 1))
    sums = found.amounts.sum(axis=1), np.abs(found.amounts).sum(axis=1)
    comparables = list(map(Comparable, listed(picked), time, *sums))
    return Grid(
        comparables, _rows(found.names, found.amounts, others, subject), alternates, listed(own)
    )


def _rows(names: list[str], amounts: FloatArray, others: Table, subject: Table) -> list[GridRow]:
    def cells(table: Table, at: int) -> list[str]:
        placing = at == len(names) - 1 and names[at] == LOCATION and not table.find(LOCATION)
        return [""] * len(table) if placing else shown(table.column(names[at]))

    return [
        GridRow(
            name, cells(subject, at)[0], list(zip(cells(others, at), amounts[:, at], strict=True))
        )
        for at, name in enumerate(names)
    ]


def from_a_typical_sale(sales: Sales, subject: Table) -> tuple[float, list[GridRow]] | None:
    """Its value, and the steps from it to the subject's. None if the model cannot value one."""
    if place_columns(sales.appraisal):  # there is no typical place
        return None
    typical = like(subject, sales.typical)
    found = adjust(sales.appraisal, typical, subject)
    sound = found.start[0] > 0 and np.isfinite(found.amounts).all()
    return (found.start[0], _rows(found.names, found.amounts, typical, subject)) if sound else None
