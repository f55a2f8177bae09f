"""A run's sales and a roll's parcels, as a study needs them."""

import datetime as dt
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.errors import AppraisalError
from appraisal.formula.identity import parcel_labels
from appraisal.ratios.pairs import Values
from appraisal.ratios.population import Population
from appraisal.sales.roles import Roles
from appraisal.sales.selection import Omission, Selection
from appraisal.sales.transfers import Transfers
from appraisal.tables.column import Column, no_values
from appraisal.tables.dates import day_of
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.table import Table
from appraisal.tables.text import distinct
from appraisal.trends.adjustment import TimeIndex

ROLL_VALUE, PRIOR_VALUE = "The roll's value", "The prior value"


def run_selection(
    transfers: Transfers,
    used: pd.DataFrame,
    omissions: tuple[Omission, ...],
    valuation_date: dt.date | None,
    index: TimeIndex | None,
    trend: TimeIndex | None = None,
) -> Selection:
    """Exactly the sales that it used, at the prices that it used, or adjusted by its own trend."""
    positions = np.searchsorted(transfers.table.row_numbers, used["row"].to_numpy())
    price, sold_for = used["price"].to_numpy(), used["sold_for"].to_numpy()
    if np.any(sold_for <= 0):
        raise AppraisalError("This model's price goes below zero, so it has no ratios.")
    factors = None if index is None and np.array_equal(price, sold_for) else price / sold_for
    day = day_of(valuation_date) if valuation_date else None
    table = transfers.table.take(positions)
    if trend:
        index, factors = trend, trend.lookup(transfers.days[positions], table)
    return Selection(transfers, positions, table, day, omissions, index, factors)


def run_values(sales: Selection, used: pd.DataFrame, held_out: bool) -> Values:
    amounts = np.full(len(sales.transfers.table), np.nan)
    amounts[sales.positions] = used["held_out" if held_out else "estimate"].to_numpy()
    if not held_out:
        return Values("the model's value", amounts)
    unseen = {"the model could not value it from the other sales": np.isnan(amounts)}
    return Values("the held-out value", amounts, at_sale_date=True, missing=unseen)


def roll_population(
    name: str, final: Callable[[str], pa.Array], parcels: Table, roles: Roles, buildings: str
) -> Population:
    """`final` gives a column of the roll's entries as they stand."""
    rows = np.asarray(final("row"))
    table = parcels
    if not np.array_equal(rows, parcels.row_numbers):
        at = np.minimum(np.searchsorted(parcels.row_numbers, rows), len(parcels) - 1)
        at = np.where(parcels.row_numbers[at] == rows, at, -1)  # a broken row has no record
        table = Table(parcels.names, rows, lambda name: parcels.glance(name).take_or_blank(at))
    amounts = {
        title: final(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for title, column in ((ROLL_VALUE, "value"), (PRIOR_VALUE, "prior"))
    }
    labels, kept, id_parts = final("parcel"), None, None
    if buildings == "together":  # a lesser building's value is in its main one's
        unvalued = np.asarray(pc.equal(final("status"), "unvalued"))
        kept = np.flatnonzero(unvalued | ~np.isnan(amounts[ROLL_VALUE]))
    elif buildings == "cards":  # a price is for all of a parcel's cards
        id_parts = len(roles.id) - 1
        labels = parcel_labels(table, roles.id_expressions[:id_parts])
        codes = group_codes(distinct(labels)[0])
        amounts = {title: np.bincount(codes, x)[codes] for title, x in amounts.items()}
        kept = np.flatnonzero(is_first(codes))
    own = {title: Column(title, "number", x) for title, x in amounts.items()}
    if roles.neighborhood:
        area = table.find(roles.neighborhood) or roles.neighborhood
        own[area] = Column(area, "text", no_values(len(rows)), final("neighbourhood"))
    # Unlike with_columns, this leaves no copy behind of a column that is only glanced at.
    names, glance = tuple(dict.fromkeys([*table.names, *own])), table.glance
    table = Table(names, rows, lambda name: own[name] if name in own else glance(name))
    if kept is not None:
        table, labels = table.take(kept), labels.take(kept)
    return Population(name, table, labels, roles, id_parts=id_parts)
