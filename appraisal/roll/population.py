"""A roll's parcels, as the population of a ratio study."""

import numpy as np

from appraisal.arrays import IntArray
from appraisal.formula.identity import read_parcel_ids
from appraisal.ratios.population import ParcelPopulation
from appraisal.ratios.sources import PRIOR_VALUE, ROLL_VALUE
from appraisal.roll.office_rules import BuildingRule
from appraisal.roll.review import repeats_unvalued_parcel
from appraisal.roll.schema import NEIGHBORHOOD
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.column import Column, nan_values
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text
from appraisal.valuation.parcel_rows import is_merged


def roll_population(name: str, roll: OpenRoll) -> ParcelPopulation:
    """Return a roll's parcels with their final values, combining each parcel's buildings."""
    ledger = roll.ledger
    roles = roll.plan.roles
    building_rule = roll.plan.rules.building_rule
    records = _with_rows(roll.parcels(), ledger.rows)
    amounts = {ROLL_VALUE: ledger.floats("value"), PRIOR_VALUE: ledger.floats("prior")}
    ids = ledger.column("parcel")
    main_rows = id_parts = None
    if building_rule is BuildingRule.EACH_CARD:  # a price is for all the cards, so add them up
        id_parts = len(roles.id) - 1
        ids = read_parcel_ids(records, roles.id_expressions[:id_parts])
        codes = group_codes(factorize_text(ids)[0])
        for title, by_card in amounts.items():
            amounts[title] = np.bincount(codes, by_card)[codes].astype(np.float64)
        main_rows = np.flatnonzero(is_first_in_group(codes))
    elif np.any(ledger.column("shared")):  # a secondary row's value is included in the main one's
        merged = is_merged(ledger.table(["value", "status"]))
        main_rows = np.flatnonzero(~merged & ~repeats_unvalued_parcel(ledger))
    added = {title: Column(title, "number", numbers) for title, numbers in amounts.items()}
    if roles.neighborhood:
        title = records.find(roles.neighborhood) or roles.neighborhood
        added[title] = Column(title, "text", nan_values(len(ids)), ledger.column(NEIGHBORHOOD))
    # Unlike with_columns, this holds no copy of a column that is read only once.
    names = tuple(dict.fromkeys([*records.names, *added]))
    table = Table(
        names, ledger.rows, lambda key: added[key] if key in added else records.column_uncached(key)
    )
    if main_rows is not None:
        table, ids = table.take(main_rows), ids.take(main_rows)
    return ParcelPopulation(name, table, ids, roles, id_parts=id_parts)


def _with_rows(table: Table, row_numbers: IntArray) -> Table:
    """Return exactly those rows. One that the table lacks, such as a broken row, is blank."""
    if np.array_equal(row_numbers, table.row_numbers):
        return table
    positions = np.minimum(np.searchsorted(table.row_numbers, row_numbers), len(table) - 1)
    positions = np.where(table.row_numbers[positions] == row_numbers, positions, -1)
    return Table(
        table.names, row_numbers, lambda name: table.column_uncached(name).take_or_blank(positions)
    )
