"""Find the column names among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence

from appraisal.errors import AppraisalError

HEAD_ROWS = 200
_FIGURE = re.compile(r"[-+($€£\s]*\d[\d\s.,:/eET+%)-]*")
_YEAR = re.compile(r"(19|20)\d\d")


def find_header(head: Sequence[Sequence[str]], chosen: int | None) -> int:
    """The number of the header row, from 1: the wordiest row before the figures begin."""
    if chosen is not None:
        if not 0 <= chosen <= len(head):
            raise AppraisalError(f"The header row must be between 0 and {len(head)}.")
        return chosen
    rows = [[cell.strip() for cell in row if cell.strip()] for row in head]
    widest = max(map(len, rows))
    words, figures = [], []
    for row in rows:
        figures.append(found := [cell for cell in row if _FIGURE.fullmatch(cell)])
        words.append(len(set(row) - set(found)))
        if found and len(row) > widest / 2 and (len(row) > 2 or max(words) > 1):
            break
    best = words.index(max(words))
    values = [cell for cell in figures[best] if not _YEAR.fullmatch(cell)]
    if len(values) > len(rows[best]) / 4:
        raise AppraisalError(
            f"Row {best + 1} holds figures where the column names should be. "
            "Add a row of names, or set the header row (0 if there is none)."
        )
    return best + 1


def column_names(header: Sequence[str], width: int) -> list[str]:
    """A distinct name for each column. No repeat keeps the bare name, so none is used unawares."""
    names = [" ".join(cell.split()) for cell in header] + [""] * (width - len(header))
    names = [name or f"Column {at + 1}" for at, name in enumerate(names[:width])]
    while repeated := {name for name, times in Counter(names).items() if times > 1}:
        names = [f"{n} (column {at + 1})" if n in repeated else n for at, n in enumerate(names)]
    return names
