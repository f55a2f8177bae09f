"""The options of `appraisal ratio`, apart from its work so that --help loads nothing heavy."""

import datetime as dt
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def _date(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text} should read like 2025-01-31") from None


def _range(text: str) -> tuple[str, tuple[float, float]]:
    try:
        key, ends = text.split("=")
        low, high = map(float, ends.split(":"))
    except ValueError:
        raise ArgumentTypeError(f"{text} should read like cod=5:20") from None
    return key.strip().lower(), (low, high)


def add_to(ratio: ArgumentParser) -> None:
    ratio.add_argument("file", type=Path, metavar="FILE")
    ratio.add_argument("--value", required=True, metavar="COLUMN")
    ratio.add_argument("--price", required=True, metavar="COLUMN")
    ratio.add_argument("--id", metavar="COLUMN", help="the parcel id, for the lists of sales")
    ratio.add_argument("--before", metavar="COLUMN", help="earlier values to compare with")

    by = ratio.add_argument_group("groups").add_mutually_exclusive_group().add_argument
    by("--by", metavar="COLUMN", help="also for each group")
    by("--bands", metavar="COLUMN", help="also for each tenth of a number")
    by("--deciles", action="store_true", help="also for each value decile")
    by("--period", choices=["year", "quarter", "month"], help="also for each period of sale")

    sales = ratio.add_argument_group("sales and prices").add_argument
    sales("--keep", metavar="EXPRESSION", help="only the sales that meet it")
    sales("--date", metavar="COLUMN", help="the sale date")
    sales("--as-of", type=_date, metavar="DATE", help="of the values; default: the latest sale")
    sales("--trend", action="store_true", help="adjust prices by the trend of the ratios")
    sales("--monthly-rate", type=float, metavar="PERCENT", help="adjust prices by this rate")
    sales("--trim", type=float, metavar="N", help="interquartile ranges: 1.5 or 3")
    sales("--trim-logs", action="store_true", help="measure them on the ratios' logarithms")
    sales("--trim-cap", type=float, metavar="PERCENT", help="of the sales; default 5")

    judged = ratio.add_argument_group("verdicts").add_argument
    judged(
        "--class",
        dest="property_class",
        default="residential",
        metavar="NAME",
        help="residential, homogeneous, rural, apartments, commercial, vacant or agricultural",
    )
    judged("--edition", choices=["2026", "2013"], default="2026", help="of the IAAO's ranges")
    judged(
        "--range",
        type=_range,
        action="append",
        default=[],
        metavar="KEY=LOW:HIGH",
        help="your own, such as cod=5:20",
    )
    judged("--level", type=float, default=100, metavar="PERCENT", help="the legal assessment level")
    judged("--confidence", type=float, default=90, metavar="PERCENT", help="default 90")

    out = ratio.add_argument_group("files to write").add_argument
    out("--out", type=Path, metavar="SALES.csv", help="each sale's ratio, or why it has none")
    out("--report", type=Path, metavar="REPORT.html", help="the study, as one file")
    out("--workbook", type=Path, metavar="TABLES.xlsx", help="the report's tables")
