"""Which sales are in a study or a model, and why the rest are not."""

from collections.abc import Sequence

from appraisal.ratios.listing import REASON, Listing
from appraisal.reports.document import Cell, Form, Row, Tabular, row
from appraisal.sales.selection import Omission

_LISTED: dict[str, Form] = {
    "Row": "id",
    "Price": "dollars",
    "Adjusted price": "dollars",
    "Value": "dollars",
    "Ratio": 3,
}


def waterfall(
    omissions: Sequence[Omission], kept: int, last: str, remarks: dict[str, str] | None = None
) -> list[Row]:
    left = kept + sum(omission.count for omission in omissions)
    rows = [row("Rows in the file", Cell("", 0), Cell(left, 0))]
    for each in omissions:
        left -= each.count
        reason = Cell(f"Left out: {each.reason}", remark=(remarks or {}).get(each.reason, ""))
        rows.append(row(reason, Cell(each.count, 0), Cell(left, 0)))
    return [*rows, row(last, Cell("", 0), Cell(kept, 0))]


def accounting(
    omissions: Sequence[Omission], studied: int, remarks: dict[str, str] | None = None
) -> Tabular:
    *rows, total = waterfall(omissions, studied, "Sales studied", remarks)
    return Tabular(
        "Every row of the file", ("Step", "Rows", "Remaining"), rows, total=total, sortable=False
    )


def sales_table(title: str, listing: Listing, names: Sequence[str]) -> Tabular:
    columns = [listing.column(name).to_pylist() for name in names]
    forms = [_LISTED.get(name, "text") for name in names]
    rows = [tuple(map(Cell, values, forms)) for values in zip(*columns, strict=True)]
    return Tabular(title, tuple(names), rows, printed_rows=40 if REASON in names else 400)
