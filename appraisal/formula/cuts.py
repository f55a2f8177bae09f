"""Part of a column's text, such as the map page within a parcel id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Call, Name, Number, label, show
from appraisal.tables.column import Column
from appraisal.tables.text import matches

CUTS = ("left", "right", "mid")
_FURTHEST = 1_000


def span_of(call: Call) -> slice | None:
    """The characters that it takes. None unless it has a column and then whole numbers."""
    counts = [
        int(part.value)
        for part in call.arguments[1:]
        if isinstance(part, Number) and part.value % 1 == 0 and 1 <= part.value <= _FURTHEST
    ]
    match call.function, call.arguments, counts:
        case "left", (Name(), _), (count,):
            return slice(0, count)
        case "right", (Name(), _), (count,):
            return slice(-count, None)
        case "mid", (Name(), _, _), (start, count):
            return slice(start - 1, start - 1 + count)
    return None


def cut(call: Call, column: Column) -> Column:
    """A column of text, from the cells as the file spells them. An empty part is blank."""
    if column.kind == "date":  # another file may spell the same date otherwise
        raise AppraisalError(f'"{show(call)}" cuts a date. Use year() or month().')
    span = span_of(call)
    assert span
    whole = pc.if_else(column.blank(), None, column.text)
    stop = _FURTHEST**2 if span.stop is None else span.stop
    cells = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(whole, span.start, stop))
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    numbers = pc.if_else(matches(cells, r"^[0-9]{1,15}(\.[0-9]+)?$"), cells, None)
    return Column(label(call), "text", np.asarray(numbers.cast(pa.float64())), cells)
