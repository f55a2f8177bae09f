"""Find the column names among a file's first rows."""

import re
from collections.abc import Sequence

from appraisal.errors import AppraisalError

HEAD_ROWS = 200
_FIGURE = re.compile(r"[-+($€£\s]*\d[\d\s.,:/eET+%)-]*")
_YEAR = re.compile(r"(19|20)\d\d")


def find_header(head: Sequence[Sequence[str]], requested: int | None) -> int:
    """Return the header's row number, from 1: the row with the most words before figures begin."""
    if requested is not None:
        if not 0 <= requested <= len(head):
            raise AppraisalError(f"The header row must be between 0 and {len(head)}.")
        return requested
    rows = [[cell.strip() for cell in row if cell.strip()] for row in head]
    widest = max(map(len, rows))
    word_counts = []
    for row in rows:
        figures = set(filter(_FIGURE.fullmatch, row))
        word_counts.append(len(set(row) - figures))
        if figures and len(row) > widest / 2 and (len(row) > 2 or max(word_counts) > 1):
            break  # this is the first record
    best = word_counts.index(max(word_counts))
    amounts = [cell for cell in rows[best] if _FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell)]
    if len(amounts) > len(rows[best]) / 4:
        raise AppraisalError(
            f"Row {best + 1} holds figures where the column names should be. "
            "Add a row of names, or set the header row (0 if there is none)."
        )
    return best + 1
