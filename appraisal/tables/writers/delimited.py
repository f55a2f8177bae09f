"""Write CSV that a CAMA system reads exactly, and that a spreadsheet does not run as formulas."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from appraisal.arrays import BoolArray, TextArray
from appraisal.tables.table import Table
from appraisal.tables.text import join_text, match_regex

_BLOCK_ROWS = 100_000
# A sign before plain digits, as in a negative number or an id such as -12-003, is harmless.
_FORMULA = r"^[=@\t\r]|^[-+].*[^\d.-]"


def write_csv(table: pa.Table, file: IO[bytes], header: bool = True) -> None:
    columns = [
        escape_formulas(column) if pa.types.is_string(column.type) else column
        for column in table.columns
    ]
    names = escape_formulas(pa.array(table.column_names, pa.string())).to_pylist()
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)


def is_formula(cells: TextArray) -> BoolArray:
    """Return which cells a spreadsheet would run as a formula."""
    first_bytes = pc.binary_slice(cells.cast(pa.binary()), 0, 1)  # far quicker than the pattern
    risky = np.array(pc.is_in(first_bytes, pa.array([sign.encode() for sign in "=@\t\r+-"])))
    risky[risky] = match_regex(cells.filter(risky), _FORMULA)
    return risky


def escape_formulas(cells: TextArray) -> TextArray:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = is_formula(cells)
    return pc.if_else(risky, join_text("'", cells), cells) if risky.any() else cells


def write_clean_csv(table: Table, file: IO[bytes]) -> None:
    """Write plain numbers and ISO dates, in blocks, since text takes more memory than values do."""
    for start in range(0, len(table), _BLOCK_ROWS):
        block = table.take(np.arange(start, min(start + _BLOCK_ROWS, len(table))))
        cells = {name: block.column(name).clean_text for name in table.names}
        write_csv(pa.table(cells), file, header=start == 0)
