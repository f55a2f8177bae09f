"""The largest table that is read. Each limit is well above the largest county's needs."""

from appraisal.errors import AppraisalError

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 1_000_000_000
MAX_WORKBOOK_CELLS = 100_000_000  # a sheet is held whole, blank cells and all


def check_bytes(size: int, state: str = "") -> None:
    if size > MAX_BYTES:
        raise AppraisalError(
            f"The file holds {size / 1024**3:.1f} GB{state}, and the limit is "
            f"{MAX_BYTES // 1024**3} GB. Export fewer columns, or split it by property class."
        )


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    for found, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if found > most:
            raise AppraisalError(
                f"The file has {found:,} {what}, and the limit is {most:,}. Export fewer {what}."
            )
