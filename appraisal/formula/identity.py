"""Parcel ids, exactly as the file has them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import IntArray, TextArray
from appraisal.errors import error_context
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Name, label
from appraisal.tables.table import Table
from appraisal.tables.text import joined


def id_columns(table: Table, ids: Sequence[str]) -> dict[str, TextArray]:
    columns = {}
    for text in ids:
        with error_context("parcel id"):
            if isinstance(node := parse_expression(text), Name):
                column = table.column(node.name)
                columns[column.name] = column.text
            else:
                levels = Scope(table).levels(node)
                codes = pa.array(levels.codes, mask=levels.codes < 0)
                columns[label(node)] = pa.array(levels.labels, pa.string()).take(codes)
    return columns


def parcel_labels(table: Table, ids: Sequence[str]) -> TextArray:
    """One text a row to show it by: its id's parts together, or else its row number."""
    parts = list(id_columns(table, ids).values())
    if not parts:
        return joined("Row ", pa.array(table.row_numbers).cast(pa.string()))
    return joined(*parts, between="-")


def without_zeros(labels: TextArray) -> TextArray:
    return pc.replace_substring_regex(labels, r"(^|-)0+(\w)", r"\1\2")


def rows_of_parcels(labels: TextArray, parcels: Sequence[str]) -> IntArray:
    """A parcel whose id is not there as it is spelt is sought without its leading zeros."""
    wanted = pa.array(parcels, pa.string())
    found = np.array(pc.is_in(labels, wanted))
    lost = wanted.filter(pc.invert(pc.is_in(wanted, labels.filter(found))))
    if len(lost):
        found |= np.asarray(pc.is_in(without_zeros(labels), without_zeros(lost)))
    return np.flatnonzero(found)
