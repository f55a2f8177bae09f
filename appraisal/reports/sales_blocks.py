"""Tables of the sales that a study or a model used, and of why the rest were left out."""

from collections.abc import Sequence

from appraisal.ratios.listing import REASON_COLUMN, SalesListing
from appraisal.reports.blocks import Cell, CellFormat, ReportTable, make_row
from appraisal.sales.selection import Omission

_FORMATS: dict[str, CellFormat] = {"Row": "id", "Ratio": 3}
_FORMATS |= dict.fromkeys(["Price", "Adjusted price", "Value"], "dollars")


def screening_table(
    title: str, omissions: Sequence[Omission], used: int, remarks: dict[str, str]
) -> ReportTable:
    """Account for every row of the sales file, down to the `used` sales."""
    remaining = used + sum(omission.count for omission in omissions)
    rows = [make_row("Rows in the file", *Cell.several(0, "", remaining))]
    for omission in omissions:
        remaining -= omission.count
        reason = Cell(f"Left out: {omission.reason}", remark=remarks.get(omission.reason, ""))
        rows.append(make_row(reason, *Cell.several(0, omission.count, remaining)))
    note = "Each row is counted under the first reason that applies to it."
    total = make_row("Sales used", *Cell.several(0, "", used))
    return ReportTable(title, ("Step", "Rows", "Remaining"), rows, note, total, sortable=False)


def sales_table(title: str, listing: SalesListing, names: Sequence[str]) -> ReportTable:
    columns = [listing.column(name).to_pylist() for name in names]
    formats = [_FORMATS.get(name, "text") for name in names]
    rows = [tuple(map(Cell, values, formats)) for values in zip(*columns, strict=True)]
    return ReportTable(title, names, rows, printed_rows=40 if REASON_COLUMN in names else 400)
