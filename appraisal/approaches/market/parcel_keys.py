"""Recognize a parcel among the comparable sales, so that its own sale stays out of its value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, TextArray
from appraisal.formula.identity import id_columns
from appraisal.formula.syntax import Node, columns_in
from appraisal.preparation.edits import source_columns
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.levels import normalize_label
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import join_text

_ID_DECORATION = r"^[A-Za-z]{1,2}[\s._-]*(\d)|[\s./_-]+"  # a short prefix, or punctuation
_DECIMALS = 6  # of a degree, that is four inches
_MIN_DISTINCT_PLACES = 0.6  # as a share of the sales. With fewer, they are of buildings or blocks.


def parcel_keys(table: Table, ids: Sequence[str], key_columns: Sequence[str]) -> TextArray:
    """Return keys that match a parcel however two files punctuate, prefix or pad its id.

    With no id, rows match if they agree in all the `key_columns`. Two parcels may share a key.
    That costs each a comparable, and only if they are neighbors.
    """
    if not ids:
        return _hash_rows(table, key_columns)
    parts = [
        pc.utf8_trim(pc.utf8_upper(pc.replace_substring_regex(part, _ID_DECORATION, r"\1")), "0")
        for part in id_columns(table, ids).values()
    ]
    return join_text(*parts, separator=" ")


def choose_key_columns(
    table: Table, spec: Specification, coordinates: Sequence[Node], terms: Sequence[Node]
) -> tuple[str, ...]:
    """Return the file's columns that stand in for the id, or none if there is an id.

    They are the coordinates if those tell most sales apart, and otherwise the terms' as well.
    """
    if spec.id:
        return ()
    # A parcel is valued on another date than it sold on, so no column of dates can match.
    dates = set(map(name_key, columns_in(spec.date_node))) if spec.date_node else set()

    def file_columns(nodes: Sequence[Node]) -> tuple[str, ...]:
        names = source_columns([name for node in nodes for name in columns_in(node)], spec.edits)
        return tuple(name for name in names if name_key(name) not in dates)

    place = file_columns(coordinates)
    if len(_hash_rows(table, place).unique()) > _MIN_DISTINCT_PLACES * len(table):
        return place
    return file_columns([*coordinates, *terms])


def _hash_rows(table: Table, names: Sequence[str]) -> TextArray:
    hashes = np.zeros(len(table), np.uint64)
    for name in names:
        numbers = _comparable_numbers(table.column(name))
        hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(numbers))
    return pa.array(hashes).cast(pa.string())


def _comparable_numbers(column: Column) -> FloatArray:
    """Return a number for each cell that does not depend on how the file spells it."""
    if column.kind != "text":
        # Adding zero turns −0 into 0, which has other bits.
        return np.nan_to_num(column.values.round(_DECIMALS), nan=np.inf) + 0.0
    levels = column.levels()
    labels = np.array([normalize_label(label) for label in levels.labels], object)
    return np.append(pd.util.hash_array(labels).astype(np.float64), np.inf)[levels.codes]
