"""Parcel ids, exactly as the file has them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray, TextArray
from appraisal.errors import error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Name, node_label
from appraisal.tables.table import Table
from appraisal.tables.text import join_text


def id_columns(table: Table, ids: Sequence[str]) -> dict[str, TextArray]:
    """Return the text of each part of the id, by its name. `ids` has an expression for each."""
    columns = {}
    for expression in ids:
        with error_context("parcel id"):
            node = parse_expression(expression)
            if isinstance(node, Name):
                column = table.column(node.name)
                columns[column.name] = column.text
            else:
                columns[node_label(node)] = Evaluator(table).levels(node).cells()
    return columns


def read_parcel_ids(table: Table, ids: Sequence[str]) -> TextArray:
    """Return each row's id with its parts joined by hyphens, or "Row 12" if there is no id."""
    parts = list(id_columns(table, ids).values())
    if not parts:
        return join_text("Row ", pa.array(table.row_numbers).cast(pa.string()))
    return join_text(*parts, separator="-")


def strip_leading_zeros(parcel_ids: TextArray) -> TextArray:
    """Remove the leading zeros from each part of each id, as a spreadsheet would."""
    return pc.replace_substring_regex(parcel_ids, r"(^|-)0+(\w)", r"\1\2")


def find_parcel_rows(parcel_ids: TextArray, parcels: Sequence[str]) -> IntArray:
    """Return the parcels' positions. One with no exact match is matched without leading zeros."""
    wanted = pa.array(parcels, pa.string())
    mask = np.array(pc.is_in(parcel_ids, wanted))
    unmatched = wanted.filter(pc.invert(pc.is_in(wanted, parcel_ids.filter(mask))))
    if len(unmatched):
        unmatched = strip_leading_zeros(unmatched)
        mask |= np.asarray(pc.is_in(strip_leading_zeros(parcel_ids), unmatched))
    return np.flatnonzero(mask)
