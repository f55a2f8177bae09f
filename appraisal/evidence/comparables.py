"""The adjustment grid of comparable sales. Its adjustments come from the model."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray, IntArray
from appraisal.evidence.adjustments import adjust_to_subject, ground_offsets, rank_comparables
from appraisal.evidence.candidate_sales import CandidateSales
from appraisal.evidence.columns import (
    characteristic_columns,
    display_cells,
    location_columns,
    street_addresses,
)
from appraisal.tables.table import Table
from appraisal.valuation.amounts import round_to_dollars
from appraisal.valuation.cells import replace_record_cells

MAX_GRID_SALES = 6
_DEFAULT_GRID_SALES = 5
_MAX_ALTERNATES = 10


@dataclass(frozen=True)
class SaleSummary:
    """A sale, and where it is in relation to the subject."""

    row: int  # in the sales file
    parcel: str
    address: str
    date: dt.date | None
    price: float
    east: float  # of the subject; NaN if either has no coordinates
    north: float

    @property
    def distance(self) -> float:
        return float(np.hypot(self.east, self.north))


@dataclass(frozen=True)
class AdjustedSale:
    """A comparable sale with its adjustments, in dollars."""

    sale: SaleSummary
    time_adjustment: float
    net_adjustment: float  # the sum of those for characteristics and location
    gross_adjustment: float  # the sum of their absolute values

    @property
    def time_adjusted_price(self) -> float:
        return self.sale.price + self.time_adjustment

    @property
    def adjusted_price(self) -> float:
        return self.time_adjusted_price + self.net_adjustment

    @property
    def gross_share(self) -> float:
        return self.gross_adjustment / self.time_adjusted_price


@dataclass(frozen=True)
class AdjustmentRow:
    """One characteristic's row in the grid."""

    name: str
    subject: str  # the subject's cell
    cells: list[tuple[str, float]]  # each comparable's cell and adjustment


@dataclass(frozen=True)
class AdjustmentGrid:
    """The comparable sales for a subject, and others that the appraiser might choose."""

    comparables: list[AdjustedSale]
    rows: list[AdjustmentRow]
    alternates: list[SaleSummary]
    subject_sales: list[SaleSummary]  # the subject's sales, which are never among its comparables

    @property
    def indicated_value(self) -> float:
        """The median adjusted price."""
        return float(np.median([comparable.adjusted_price for comparable in self.comparables]))


def build_adjustment_grid(
    sales: CandidateSales,
    subject: Table,
    parcel_id: str | None,
    location: tuple[float, float],
    chosen_rows: Sequence[int] = (),
) -> AdjustmentGrid:
    """Return the grid for the chosen rows of the sales file, or else for the five best sales.

    `parcel_id` is the subject's among the sales, or None if its own sales cannot be recognized.
    """
    estimator = sales.estimator
    east, north = ground_offsets(sales.x, sales.y, location)
    parcel_ids = sales.transactions["parcel"].array
    dates = sales.transactions["date"].array
    prices = sales.transactions["sold_for"].to_numpy()

    def summarize(positions: IntArray) -> list[SaleSummary]:
        addresses = street_addresses(sales.table.take(positions), sales.address_columns)
        return [
            SaleSummary(
                row=int(sales.table.row_numbers[i]),
                parcel=parcel_ids[i],
                address=address,
                date=None if pd.isna(dates[i]) else dates[i].date(),
                price=prices[i].item(),
                east=east[i],
                north=north[i],
            )
            for i, address in zip(positions, addresses, strict=True)
        ]

    subject_sales = sales.parcel_positions(parcel_id)
    years_ago = sales.years_ago.copy()
    years_ago[subject_sales] = np.nan  # which keeps them out of the ranking
    distances = np.sqrt(east**2 + north**2)
    ranked = rank_comparables(estimator, sales.prepared, subject, distances, years_ago, prices)
    ranked = ranked[~pd.Index(parcel_ids[ranked]).duplicated()]
    chosen = sales.row_index.get_indexer(pd.Index(chosen_rows))
    chosen = chosen[(chosen >= 0) & ~np.isin(chosen, subject_sales)][:MAX_GRID_SALES]
    if not len(chosen):
        chosen = ranked[:_DEFAULT_GRID_SALES]
    alternates = summarize(ranked[~np.isin(ranked, chosen)][:_MAX_ALTERNATES])
    if not len(chosen):
        return AdjustmentGrid([], [], alternates, summarize(subject_sales))

    comparables = sales.prepared.take(chosen)
    _, amounts = adjust_to_subject(estimator, comparables, subject)
    time = round_to_dollars(prices[chosen] * (sales.time_factors(chosen) - 1))
    net, gross = amounts.sum(axis=1), np.abs(amounts).sum(axis=1)
    adjusted = list(map(AdjustedSale, summarize(chosen), time, net, gross))
    rows = _grid_rows(sales, comparables, subject, amounts)
    return AdjustmentGrid(adjusted, rows, alternates, summarize(subject_sales))


def adjust_typical_sale(
    sales: CandidateSales, subject: Table
) -> tuple[float, list[AdjustmentRow]] | None:
    """Return a typical sale's model value, and the adjustments from it to the subject's.

    Return None if the model cannot value one, or reads coordinates, since no location is typical.
    """
    if location_columns(sales.estimator):
        return None
    typical = replace_record_cells(subject, sales.typical_cells)
    values, amounts = adjust_to_subject(sales.estimator, typical, subject)
    if not (values[0] > 0 and np.isfinite(amounts).all()):
        return None
    return values[0], _grid_rows(sales, typical, subject, amounts)


def _grid_rows(
    sales: CandidateSales, comparables: Table, subject: Table, amounts: FloatArray
) -> list[AdjustmentRow]:
    rows = []
    for index, name in enumerate(characteristic_columns(sales.estimator)):
        cells = zip(display_cells(comparables.column(name)), amounts[:, index], strict=True)
        rows.append(AdjustmentRow(name, display_cells(subject.column(name))[0], list(cells)))
    if location_columns(sales.estimator):
        rows.append(AdjustmentRow("Location", "", [("", amount) for amount in amounts[:, -1]]))
    return rows
