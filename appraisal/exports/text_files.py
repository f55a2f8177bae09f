"""Write delimited and fixed-width text. A cell that does not fit is an error, and is never cut."""

import codecs
import re
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.exports.layout import DATE_FORMATS, ENCODINGS, ExportLayout, LayoutField
from appraisal.progress import Progress
from appraisal.tables.text import join_text, match_regex
from appraisal.tables.writers.delimited import escape_formulas, is_formula
from appraisal.valuation.amounts import round_to_dollars, to_floats

_BATCH_CELLS = 2**19


def write_text_file(
    table: pa.Table, ids: TextArray, layout: ExportLayout, file: IO[bytes], progress: Progress
) -> list[str]:
    """Write the table and return any remarks. `ids` name the parcels in error messages."""
    encoder = codecs.getincrementalencoder(layout.encoding)()

    def write_batch(batch: pa.Table, batch_ids: TextArray | None) -> int:
        lines, escaped = _format_lines(batch, batch_ids, layout)
        file.write(lines if layout.encoding == "utf-8" else encoder.encode(str(lines, "utf-8")))
        return escaped

    if layout.header:
        write_batch(pa.table({name: [name] for name in table.column_names}), None)
    escaped = 0
    size = _BATCH_CELLS // table.num_columns
    for start in range(0, len(table), size):
        progress(start / len(table), f"Wrote {start:,} of {len(table):,} rows")
        escaped += write_batch(table.slice(start, size), ids[start : start + size])
    if not escaped:
        return []
    cells = formatting.pluralize(escaped, "cell")
    return [f"{cells} would run as a spreadsheet formula, and had ' put in front."]


def apply_widths(table: pa.Table, ids: TextArray, layout: ExportLayout) -> pa.Table:
    """Check the widths for a format that has types. Only a zero-filled field becomes text."""
    columns = []
    for field, column in zip(layout.fields, table.columns, strict=True):
        cells = column.combine_chunks()
        if field.width:
            formatter = _FieldFormatter(field, layout, ids)
            padded = formatter.pad(formatter.to_text(cells), "zeros")
            cells = padded if field.fill == "zeros" else cells
        columns.append(cells)
    return pa.table(columns, table.column_names)


def _format_lines(
    batch: pa.Table, ids: TextArray | None, layout: ExportLayout
) -> tuple[pa.Buffer, int]:
    """Return the rows in UTF-8, and the number of formulas escaped. The header has no `ids`."""
    is_header = ids is None
    columns = []
    escaped = 0
    for field, column in zip(layout.fields, batch.columns, strict=True):
        formatter = _FieldFormatter(field, layout, ids)
        is_text = pa.types.is_string(column.type)
        cells = formatter.to_text(column.combine_chunks())
        if is_text and layout.encoding in ("ascii", "cp1252"):
            formatter.check_encoding(cells)
        if layout.format == "fixed":
            if is_text:
                formatter.reject(cells, match_regex(cells, r"[\r\n]"), "has a line break")
            fill = field.fill or ("left" if is_text else "right")
            cells = formatter.pad(cells, "left" if is_header else fill)
        else:
            if field.width and not is_header:
                cells = formatter.pad(cells, field.fill)
            if is_text and (formulas := int(is_formula(cells).sum())):
                cells = escape_formulas(cells)
                escaped += formulas
            cells = formatter.quote(cells, is_text)
        columns.append(cells)
    lines = join_text(*columns, separator="" if layout.format == "fixed" else layout.delimiter)
    lines = pa.concat_arrays([lines, pa.array([""])])  # so that the last line ends too
    line_end = "\r\n" if layout.line_end == "crlf" else "\n"
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), line_end)
    return text[0].as_buffer(), escaped


@dataclass(frozen=True)
class _FieldFormatter:
    field: LayoutField
    layout: ExportLayout
    parcel_ids: TextArray | None  # None for the header

    def to_text(self, cells: pa.Array) -> TextArray:
        if pa.types.is_string(cells.type):
            return cells
        if pa.types.is_date(cells.type):
            return pc.strftime(cells, DATE_FORMATS[self.layout.dates])
        decimals = self.field.decimals
        if decimals is None:
            decimals = 2 if pa.types.is_floating(cells.type) else 0
        return _format_numbers(cells, decimals, self.layout.numbers)

    def pad(self, cells: TextArray, fill: str) -> TextArray:
        """Check the width, and fill it. A fixed-width reader counts UTF-8 in bytes, not letters."""
        width, is_fixed = self.field.width, self.layout.format == "fixed"
        in_bytes = is_fixed and self.layout.encoding.startswith("utf-8")
        if in_bytes or pc.all(pc.string_is_ascii(cells)).as_py():
            length, pad_left, pad_right = pc.binary_length, pc.ascii_lpad, pc.ascii_rpad
        else:
            length, pad_left, pad_right = pc.utf8_length, pc.utf8_lpad, pc.utf8_rpad
        too_long = np.asarray(length(cells).fill_null(0)) > width
        self.reject(cells, too_long, f"does not fit its width of {width}")
        if fill == "left":
            cells = pad_right(cells, width)
        elif fill == "right":
            cells = pad_left(cells, width)
        elif fill == "zeros":
            negative = pc.starts_with(cells, "-")
            padded = pad_left(cells, width, "0")
            if negative.true_count:
                digits = pad_left(pc.utf8_slice_codeunits(cells, 1), width - 1, "0")
                padded = pc.if_else(negative, join_text("-", digits), padded)
            cells = padded
        return cells.fill_null(" " * width) if is_fixed else cells

    def quote(self, cells: TextArray, is_text: bool) -> TextArray:
        layout = self.layout
        if layout.quoting == "all":
            return _quote(cells).fill_null('""')
        if layout.quoting == "text" and is_text:
            return _quote(cells)
        in_numbers_and_dates = ".-/," if layout.numbers in ("thousands", "comma") else ".-/"
        if not is_text and layout.delimiter not in in_numbers_and_dates:
            return cells
        needs_quotes = match_regex(cells, rf'["\r\n{re.escape(layout.delimiter)}]')
        if layout.quoting == "none":
            problem = "holds the delimiter, a quotation mark or a line break, so it needs quoting"
            self.reject(cells, needs_quotes, problem)
        return pc.if_else(needs_quotes, _quote(cells), cells) if needs_quotes.any() else cells

    def check_encoding(self, cells: TextArray) -> None:
        encoding = self.layout.encoding
        non_ascii = cells.filter(pc.invert(pc.string_is_ascii(cells))).unique().to_pylist()
        lossy = [t for t in non_ascii if t.encode(encoding, "ignore").decode(encoding) != t]
        is_lossy = np.asarray(pc.is_in(cells, pa.array(lossy, pa.string())))
        self.reject(cells, is_lossy, f"cannot be written in {ENCODINGS[encoding]}")

    def reject(self, cells: TextArray, mask: BoolArray, problem: str) -> None:
        """Raise an error about the first cell where the mask is true, if there is one."""
        if mask.any():
            first = int(mask.argmax())
            row = "The header" if self.parcel_ids is None else f"Parcel {self.parcel_ids[first]}"
            raise AppraisalError(
                f'{row}: "{cells[first].as_py()[:60]}" in the field "{self.field.name}" {problem}. '
                "Change the layout. Nothing was written."
            )


def _quote(cells: TextArray) -> TextArray:
    return pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")


def _format_numbers(numbers: pa.Array, decimals: int, style: str) -> TextArray:
    """Format numbers by way of scaled integers, which never print with an exponent."""
    if not decimals and style != "thousands":
        return numbers.cast(pa.string())
    scale = 10**decimals
    if pa.types.is_floating(numbers.type):
        rounded = round_to_dollars(to_floats(numbers) * scale)
        scaled = pa.array(rounded, from_pandas=True).cast(pa.int64())
    else:
        scaled = pc.multiply(numbers, scale)
    if style == "implied":
        return scaled.cast(pa.string())
    units = pc.divide(pc.abs(scaled), scale)
    digits = units.cast(pa.string())
    if style == "thousands":
        for _ in range(5):  # each pass adds one comma
            digits = pc.replace_substring_regex(digits, r"^(\d+)(\d{3})", r"\1,\2")
    parts = [pc.if_else(pc.less(scaled, 0), "-", ""), digits]
    if decimals:
        fraction = pc.subtract(pc.abs(scaled), pc.multiply(units, scale)).cast(pa.string())
        parts += ["," if style == "comma" else ".", pc.ascii_lpad(fraction, decimals, "0")]
    return pc.binary_join_element_wise(*parts, "")
