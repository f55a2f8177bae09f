"""Find the column names among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from appraisal.errors import AppraisalError
from appraisal.tables.text import MISSING_MARKERS

# The first and last cell of a workbook's merged range, each as a row and a column from 0.
MergedRange: TypeAlias = tuple[tuple[int, int], tuple[int, int]]

HEAD_ROWS = 200
PAGE_NUMBER = r"(?i)^page:? \d+( of \d+)?$"
_MAX_LINES = 3
_RECORDS_COMPARED = 50
_FIGURE = re.compile(r"[-+($€£\s]*\d[\d\s.,:/eET+%)-]*")
_YEAR = re.compile(r"(19|20)\d\d")
_WORD = re.compile(r"[A-Z][a-z]*\.?|[A-Z]+\.?|#")
_WORDS = re.compile(rf"({_WORD.pattern})( ({_WORD.pattern}))?")
_TITLE = re.compile(r":|\d[-/.]\d|.{40}")
_UNIT = re.compile(
    r"(?i)usd|eur|dollars?|sq\.? ?(ft|m)\.?|square (feet|meters)|sf|ft|feet|acres|ac|years|days"
    r"|percent|degrees|text|string|(var)?char|numeric|int(eger)?|float|double|decimal|units?"
)


class Header(NamedTuple):
    """The column names, and the lines of the file that hold them."""

    row: int  # of its last line, from 1; 0 if there is none
    names: list[str]
    lines: Sequence[Sequence[str]]


def find_header(
    head: Sequence[Sequence[str]],
    requested: int | None,
    merged: Sequence[MergedRange] | None = None,
) -> Header:
    """Return the header among a file's first rows. A requested row is the whole of it."""
    if requested is None:
        return _join_lines(head, _find_wordiest_row(head), merged)
    if not 0 <= requested <= len(head):
        raise AppraisalError(f"The header row must be between 0 and {len(head)}.")
    names = list(head[requested - 1]) if requested else []
    return Header(requested, names, [names])


def _find_wordiest_row(head: Sequence[Sequence[str]]) -> int:
    """Return the index of the row with the most words before figures begin."""
    rows = [[cell.strip() for cell in row if cell.strip()] for row in head]
    widest = max(map(len, rows))
    word_counts = []
    for row in rows:
        figures = set(filter(_FIGURE.fullmatch, row))
        word_counts.append(len(set(row) - figures))
        if figures and len(row) > widest / 2 and (len(row) > 2 or max(word_counts) > 1):
            break  # this is the first record
    else:  # no figures show where the records begin, so they may have more words than the names
        full_rows = (n for n, row in enumerate(rows) if len(row) == widest and word_counts[n] > 1)
        word_counts = word_counts[: next(full_rows, len(rows)) + 1]
    best = word_counts.index(max(word_counts))
    amounts = [cell for cell in rows[best] if _FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell)]
    if len(amounts) > len(rows[best]) / 4:
        raise AppraisalError(
            f"Row {best + 1} holds figures where the column names should be. "
            "Add a row of names, or set the header row (0 if there is none)."
        )
    return best


def _join_lines(
    head: Sequence[Sequence[str]], row: int, merged: Sequence[MergedRange] | None
) -> Header:
    """Return the header at index `row`, joined with the lines below or above that complete it."""
    head = head[: row + _MAX_LINES + _RECORDS_COMPARED]
    width = max(map(len, head))
    lines = [[cell.strip() for cell in line] + [""] * (width - len(line)) for line in head]
    if row and _is_first_record(lines, row):
        row -= 1
    first = last = row
    names = _without_page_number(lines[row])
    while last + 2 < len(lines) and last - first + 1 < _MAX_LINES:
        lower = _without_page_number(lines[last + 1])
        if not _continues(names, lower, _records_below(lines, last + 1)):
            break
        names = _join(_spread(names, lower, last, merged), lower)
        last += 1
    if row and last - first + 1 < _MAX_LINES:
        upper = _without_page_number(lines[row - 1])
        spread = _spread(upper, names, row - 1, merged)
        if _begins(spread, names, _records_below(lines, last)):
            names = _join(spread, names)
            first -= 1
    if first == last:
        return Header(row + 1, list(head[row]), [head[row]])
    while len(names) > len(head[last]) and not names[-1]:
        names.pop()
    return Header(last + 1, names, head[first : last + 1])


def _records_below(lines: list[list[str]], row: int) -> list[list[str]]:
    """Return the filled lines after `row`, except those that repeat a line up to it."""
    above = [_without_page_number(line) for line in lines[: row + 1]]
    below = lines[row + 1 :]
    return [line for line in below if any(line) and _without_page_number(line) not in above]


def _is_first_record(lines: list[list[str]], row: int) -> bool:
    """Return whether the wordiest row is a record with words for figures, below the real names."""
    if sum(map(bool, lines[row - 1])) < sum(map(bool, lines[row])):
        return False
    columns = zip(lines[row], *_records_below(lines, row), strict=True)
    return sum(_is_like_data(cell, below) for cell, *below in columns if cell) > 1


def _without_page_number(line: list[str]) -> list[str]:
    return ["" if cell[:1] in "Pp" and re.search(PAGE_NUMBER, cell) else cell for cell in line]


def _join(upper: list[str], lower: list[str]) -> list[str]:
    """Return each column's two cells as one name. Sale over Sale Price is just Sale Price."""
    return [
        below if f"{below} ".startswith(f"{above} ") else f"{above} {below}".strip()
        for above, below in zip(upper, lower, strict=True)
    ]


def _count_unnamed(names: list[str], records: list[list[str]]) -> int:
    """Return how many columns with cells have no name, or share one."""
    counts = Counter(names)
    return sum(
        (not name or counts[name] > 1) and any(record[index] for record in records)
        for index, name in enumerate(names)
    )


def _continues(upper: list[str], lower: list[str], records: list[list[str]]) -> bool:
    """Return whether `lower` is the rest of the names, and not a record or a row of units."""
    has_word_over_figures = False
    for index, cell in enumerate(lower):
        below = [record[index] for record in records if record[index]]
        if cell and _is_like_data(cell, below):
            return False
        if cell and sum(bool(_FIGURE.fullmatch(other)) for other in below) > len(below) / 2:
            has_word_over_figures = True
    if not has_word_over_figures:
        return False
    if _count_unnamed(_join(upper, lower), records) < _count_unnamed(upper, records):
        return sum(map(_restates, upper, lower)) < sum(map(bool, lower)) / 2
    # The upper line could stand alone, so the lower may be units, types or a database's names.
    words = [cell for cell in lower if cell]
    if len(words) < 2 or any(map(_UNIT.fullmatch, words)) or any(map(_restates, upper, lower)):
        return False
    return all(_WORDS.fullmatch(cell) for cell in [*upper, *lower] if cell)


def _is_like_data(cell: str, below: list[str]) -> bool:
    if cell in below or re.search(MISSING_MARKERS, cell):
        return True
    if _FIGURE.fullmatch(cell):
        return not _YEAR.fullmatch(cell) or any(map(_YEAR.fullmatch, below))
    return bool(re.search(r"\d", cell)) and _shape(cell) in map(_shape, below)


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))


def _restates(upper: str, lower: str) -> bool:
    """Return whether two cells say the same in other words, as Sale Price and SALE_PRC do."""
    return bool(upper) and upper != lower and upper[:3].casefold() == lower[:3].casefold()


def _begins(upper: list[str], lower: list[str], records: list[list[str]]) -> bool:
    """Return whether `upper` is the start of the names, and not a title."""
    words = [cell for cell in upper if cell]
    if len(set(words)) < 2 or any(map(_TITLE.search, words)):
        return False
    if unnamed := _count_unnamed(lower, records):
        return _count_unnamed(_join(upper, lower), records) < unnamed
    # The lower line could stand alone. Sale and Sale over Date and Price still belong to it.
    names = [cell for cell in lower if cell]
    is_wrapped = len(set(words)) < len(words) and len(words) > len(names) / 2
    has_short_names = sum(bool(_WORD.fullmatch(name)) for name in names) >= 0.75 * len(names)
    return is_wrapped and has_short_names and all(map(_WORDS.fullmatch, words))


def _spread(
    upper: list[str], lower: list[str], row: int, merged: Sequence[MergedRange] | None
) -> list[str]:
    """Return the upper line, with each merged cell's text over all of its columns."""
    spread = list(upper)
    if merged:
        for (top, left), (bottom, right) in merged:
            if top == bottom == row and left < len(upper):
                spread[left : right + 1] = [upper[left]] * len(upper[left : right + 1])
        return spread
    # Saved as text, a merged cell leaves blanks. But so does a short name on the lower line alone.
    names = [name for name in _join(upper, lower) if name]
    is_top_aligned = any(above and not below for above, below in zip(upper, lower, strict=True))
    if is_top_aligned or len(set(names)) < len(names):
        for index in range(1, len(upper)):
            if not upper[index] and lower[index] and lower[index - 1]:
                spread[index] = spread[index - 1]
    return spread
