"""Spreadsheet number formats that make a number an id, such as 0000000000 and 00-000-000."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|.')
_PLACEHOLDERS = ("0", "#")
_PLAIN_LITERALS = "-() "


@dataclass(frozen=True)
class IdFormat:
    """A format's digit placeholders, and the literal text around and between them."""

    placeholders: str
    literals: tuple[str, ...]
    decimals: int

    @cached_property
    def _template(self) -> str:
        return "%s".join(literal.replace("%", "%%") for literal in self.literals)

    def show(self, number: float) -> str | float:
        """Return the text that a spreadsheet shows, or the number if that text would round it."""
        digits = f"{number:.{self.decimals}f}"
        if number < 0 or float(digits) != number:
            return number
        digits = digits.replace(".", "").zfill(len(self.placeholders.lstrip("#")))
        if not any(self.literals):
            return digits
        surplus = len(digits) - len(self.placeholders)  # these go with the first placeholder
        if surplus < 0:
            return self._template % (*[""] * -surplus, *digits)
        return self._template % (digits[: surplus + 1], *digits[surplus + 1 :])


def parse_id_format(code: str) -> IdFormat | None:
    """Return the format if it pads or punctuates digits, and None for amounts, dates and text."""
    placeholders = ""
    literals = [""]
    decimal_point = None
    for token in _TOKEN.findall(code.partition(";")[0]):
        if token in _PLACEHOLDERS:
            placeholders += token
            literals.append("")
        elif token[0] in '"\\':
            literals[-1] += token[1:].removesuffix('"')
        elif token == "." or token in _PLAIN_LITERALS:
            literals[-1] += token
            if token == "." and decimal_point is None:
                decimal_point = len(placeholders)
        elif token[0] not in "_*" and not re.fullmatch(r"\[\w+\]", token):  # spacing and color
            return None
    whole = placeholders[:decimal_point]
    is_padded = whole.count("0") > 1
    is_punctuated = any(literals[1 : len(whole)]) and not whole.endswith("##0")  # not thousands
    has_unit = re.search(r"[$€£]", literals[0]) or re.search(r"[^\s)]", literals[-1])
    if has_unit or not (is_padded or is_punctuated):
        return None
    return IdFormat(placeholders, tuple(literals), len(placeholders) - len(whole))


def xls_id_cells(content: bytes, sheet_name: str) -> Iterator[tuple[int, int, IdFormat]]:
    """Yield the row, column and format of each cell of an xls sheet that has an id format."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        codes = [book.format_map[style.format_key].format_str for style in book.xf_list]
        formats = [parse_id_format(code or "") for code in codes]
        if not any(formats):
            return
        sheet = book.sheet_by_name(sheet_name)
    except Exception:  # xlrd fails, in many ways, on odd files whose cells calamine has read
        return
    for row in range(sheet.nrows):
        for column in range(sheet.ncols):
            if id_format := formats[sheet.cell_xf_index(row, column)]:
                yield row, column, id_format
