"""Limits on the size of a table. Each is well above the largest county's needs."""

from appraisal.errors import AppraisalError

MAX_FILE_BYTES = 2 * 1024**3
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 1_000_000_000
MAX_WORKBOOK_CELLS = 100_000_000  # a whole sheet is held in memory, with its blank cells


def check_file_size(size: int, qualifier: str = "") -> None:
    """Refuse too many bytes. `qualifier` follows the size in the message: " when unpacked"."""
    if size > MAX_FILE_BYTES:
        raise AppraisalError(
            f"The file holds {size / 1024**3:.1f} GB{qualifier}, and the limit is "
            f"{MAX_FILE_BYTES // 1024**3} GB. Export fewer columns, or split it by property class."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table with too many rows, columns or cells."""
    _check_count(rows, MAX_ROWS, "rows")
    _check_count(columns, MAX_COLUMNS, "columns")
    check_cells(rows * columns, max_cells)


def check_cells(cells: int, limit: int) -> None:
    _check_count(cells, limit, "cells")


def _check_count(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise AppraisalError(
            f"The file has {count:,} {noun}, and the limit is {limit:,}. Export fewer {noun}."
        )


def check_has_rows(rows: int) -> None:
    if not rows:
        raise AppraisalError("The file has column names but no rows below them.")
