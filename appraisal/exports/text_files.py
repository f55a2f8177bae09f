"""Delimited and fixed-width text. What does not fit is refused, never cut."""

import codecs
import re
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.exports.layout import DATES, ENCODINGS, Field, Layout
from appraisal.progress import Progress
from appraisal.tables.text import joined, matches
from appraisal.tables.writers.delimited import inert, is_formula
from appraisal.valuation.cells import floats
from appraisal.valuation.values import whole_dollars

_BATCH_CELLS = 2**19


def write_text(
    table: pa.Table, parcels: TextArray, layout: Layout, file: IO[bytes], progress: Progress
) -> list[str]:
    encoder, marked = codecs.getincrementalencoder(layout.encoding)(), 0

    def write(lines: pa.Buffer) -> None:
        file.write(lines if layout.encoding == "utf-8" else encoder.encode(str(lines, "utf-8")))

    if layout.header:
        write(_lines(pa.table({name: [name] for name in table.column_names}), None, layout)[0])
    size = _BATCH_CELLS // table.num_columns
    for first in range(0, len(table), size):
        progress(first / len(table), f"Wrote {first:,} of {len(table):,} rows")
        lines, more = _lines(table.slice(first, size), parcels[first : first + size], layout)
        write(lines)
        marked += more
    cells = formatting.pluralize(marked, "cell")
    return [f"{cells} would run as a spreadsheet formula, and had ' put in front."] * bool(marked)


def check_fit(table: pa.Table, parcels: TextArray, layout: Layout) -> pa.Table:
    """For a file with types of its own, where only a filling of zeros makes a number text."""
    columns = []
    for field, column in zip(layout.fields, table.columns, strict=True):
        cells = column.combine_chunks()
        if field.width:
            text = _fitted(_spelt(cells, field, layout), field, layout, parcels, "zeros")
            cells = text if field.fill == "zeros" else cells
        columns.append(cells)
    return pa.table(columns, table.column_names)


def _lines(batch: pa.Table, parcels: TextArray | None, layout: Layout) -> tuple[pa.Buffer, int]:
    """In UTF-8, and how many cells were made inert. With no parcels, it is the line of names."""
    columns, marked = [], 0
    for field, column in zip(layout.fields, batch.columns, strict=True):
        wordy = pa.types.is_string(column.type)
        cells = _spelt(column.combine_chunks(), field, layout)
        if wordy and layout.encoding in ("ascii", "cp1252"):
            _check_encoding(cells, field, layout, parcels)
        if layout.format == "fixed":
            if wordy:
                _refuse(matches(cells, r"[\r\n]"), cells, field, parcels, "has a line break")
            fill = "left" if parcels is None else field.fill or ("left" if wordy else "right")
            cells = _fitted(cells, field, layout, parcels, fill)
        else:
            if field.width and parcels is not None:
                cells = _fitted(cells, field, layout, parcels, field.fill)
            if wordy and (formulas := int(is_formula(cells).sum())):
                cells, marked = inert(cells), marked + formulas
            cells = _quoted(cells, wordy, field, layout, parcels)
        columns.append(cells)
    between = "" if layout.format == "fixed" else layout.delimiter
    lines, end = joined(*columns, between=between), "\r\n" if layout.line_end == "crlf" else "\n"
    lines = pa.concat_arrays([lines, pa.array([""])])  # so that the last line ends too
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), end)
    return whole[0].as_buffer(), marked


def _spelt(cells: pa.Array, field: Field, layout: Layout) -> TextArray:
    """Numbers are worked as whole numbers, which never print with an exponent."""
    if pa.types.is_string(cells.type):
        return cells
    if pa.types.is_date(cells.type):
        return pc.strftime(cells, DATES[layout.dates])
    places = field.decimals if field.decimals is not None else 2 * pa.types.is_floating(cells.type)
    if not places and layout.numbers != "thousands":
        return cells.cast(pa.string())
    if pa.types.is_floating(cells.type):
        scaled = pa.array(whole_dollars(floats(cells) * 10**places), from_pandas=True).cast(
            pa.int64()
        )
    else:
        scaled = pc.multiply(cells, 10**places)
    if layout.numbers == "implied":
        return scaled.cast(pa.string())
    whole = pc.divide(pc.abs(scaled), 10**places)
    digits = whole.cast(pa.string())
    for _ in range(5 * (layout.numbers == "thousands")):
        digits = pc.replace_substring_regex(digits, r"^(\d+)(\d{3})", r"\1,\2")
    rest = pc.subtract(pc.abs(scaled), pc.multiply(whole, 10**places)).cast(pa.string())
    decimals = ["," if layout.numbers == "comma" else ".", pc.ascii_lpad(rest, places, "0")]
    sign = pc.if_else(pc.less(scaled, 0), "-", "")
    return pc.binary_join_element_wise(sign, digits, *decimals * bool(places), "")


def _fitted(
    cells: TextArray, field: Field, layout: Layout, parcels: TextArray | None, fill: str
) -> TextArray:
    """A fixed-width reader counts bytes, and in UTF-8 an accented letter takes two."""
    in_bytes = layout.format == "fixed" and layout.encoding.startswith("utf-8")
    unit = "ascii" if in_bytes or pc.all(pc.string_is_ascii(cells)).as_py() else "utf8"
    lengths = (pc.binary_length if unit == "ascii" else pc.utf8_length)(cells).fill_null(0)
    too_long = f"does not fit its width of {field.width}"
    _refuse(np.asarray(lengths) > field.width, cells, field, parcels, too_long)
    left, right = getattr(pc, f"{unit}_lpad"), getattr(pc, f"{unit}_rpad")
    if fill == "zeros":
        signed, padded = pc.starts_with(cells, "-"), left(cells, field.width, "0")
        if signed.true_count:
            digits = left(pc.utf8_slice_codeunits(cells, 1), field.width - 1, "0")
            padded = pc.if_else(signed, joined("-", digits), padded)
        cells = padded
    elif fill:
        cells = (right if fill == "left" else left)(cells, field.width)
    return cells.fill_null(" " * field.width) if layout.format == "fixed" else cells


def _quoted(
    cells: TextArray, wordy: bool, field: Field, layout: Layout, parcels: TextArray | None
) -> TextArray:
    always = layout.quoting == "all" or (layout.quoting == "text" and wordy)
    if not always:
        if not wordy and layout.delimiter not in ".-/" + "," * (
            layout.numbers in ("thousands", "comma")
        ):
            return cells
        awkward = matches(cells, rf'["\r\n{re.escape(layout.delimiter)}]')
        if layout.quoting == "none":
            what = "holds the delimiter, a quotation mark or a line break, so it needs quoting"
            _refuse(awkward, cells, field, parcels, what)
        if not awkward.any():
            return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    if layout.quoting == "all":
        return quoted.fill_null('""')
    return quoted if always else pc.if_else(awkward, quoted, cells)


def _check_encoding(
    cells: TextArray, field: Field, layout: Layout, parcels: TextArray | None
) -> None:
    foreign = cells.filter(pc.invert(pc.string_is_ascii(cells))).unique().to_pylist()
    lost = [t for t in foreign if t.encode(layout.encoding, "ignore").decode(layout.encoding) != t]
    wrong = np.asarray(pc.is_in(cells, pa.array(lost, pa.string())))
    _refuse(wrong, cells, field, parcels, f"cannot be written in {ENCODINGS[layout.encoding]}")


def _refuse(
    wrong: BoolArray, cells: TextArray, field: Field, parcels: TextArray | None, what: str
) -> None:
    if wrong.any():
        at = int(wrong.argmax())
        whose = "The line of names" if parcels is None else f"Parcel {parcels[at]}"
        raise AppraisalError(
            f'{whose}: "{cells[at].as_py()[:60]}" in the field "{field.name}" {what}. '
            "Change the layout. Nothing was written."
        )
