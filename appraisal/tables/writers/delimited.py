"""CSV that a CAMA system reads exactly and a spreadsheet does not run."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from appraisal.arrays import BoolArray, TextArray
from appraisal.tables.table import Table
from appraisal.tables.text import joined, matches

_BLOCK_ROWS = 100_000
# A sign before plain digits, as in a negative number or an id such as -12-003, runs nothing.
_FORMULA = r"^[=@\t\r]|^[-+].*[^\d.-]"


def write_csv(table: pa.Table, file: IO[bytes], header: bool = True) -> None:
    columns = [inert(c) if pa.types.is_string(c.type) else c for c in table.columns]
    names = inert(pa.array(table.column_names, pa.string())).to_pylist()
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)


def is_formula(cells: TextArray) -> BoolArray:
    first = pc.binary_slice(cells.cast(pa.binary()), 0, 1)  # far quicker than the pattern
    risky = np.array(pc.is_in(first, pa.array([sign.encode() for sign in "=@\t\r+-"])))
    risky[risky] = matches(cells.filter(risky), _FORMULA)
    return risky


def inert(cells: TextArray) -> TextArray:
    risky = is_formula(cells)
    return pc.if_else(risky, joined("'", cells), cells) if risky.any() else cells


def write_clean_csv(table: Table, file: IO[bytes]) -> None:
    """A block of rows at a time, since text takes far more memory than its values do."""
    for first in range(0, len(table), _BLOCK_ROWS):
        block = table.take(np.arange(first, min(first + _BLOCK_ROWS, len(table))))
        cells = {name: block.column(name).clean_text for name in table.names}
        write_csv(pa.table(cells), file, header=not first)
