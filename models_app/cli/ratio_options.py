"""The options of `appraisal ratio`, in a module of their own so that --help loads nothing heavy."""

import datetime as dt
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def _parse_date(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not a date such as 2025-01-31") from None


def _parse_range(text: str) -> tuple[str, tuple[float, float]]:
    try:
        key, bounds = text.split("=")
        low, high = map(float, bounds.split(":"))
    except ValueError:
        raise ArgumentTypeError(f"{text} is not a range such as cod=5:20") from None
    return key.strip().lower(), (low, high)


def add_ratio_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--value", required=True, metavar="COLUMN", help="the appraised or assessed value")
    add("--price", required=True, metavar="COLUMN", help="the sale price")
    add("--id", metavar="COLUMN", help="the parcel id; default: the dictionary's")
    add("--before", metavar="COLUMN", help="earlier values to compare with")

    add = parser.add_argument_group("groups").add_mutually_exclusive_group().add_argument
    add("--by", metavar="COLUMN", help="group by each value of a column")
    add("--bands", metavar="COLUMN", help="group by ten bands of a numeric column")
    add("--deciles", action="store_true", help="group by value decile")
    add("--period", choices=["year", "quarter", "month"], help="group by period of sale")

    add = parser.add_argument_group("sales and prices").add_argument
    add("--keep", metavar="EXPRESSION", help="use only the sales that meet this condition")
    add("--spec", type=Path, metavar="SPEC.toml", help="screen and adjust the sales as it does")
    add("--no-default-screens", action="store_true", help="keep repeats and multi-parcel deeds")
    add("--date", metavar="COLUMN", help="the sale date; default: the dictionary's")
    add("--as-of", type=_parse_date, metavar="DATE", help="valuation date; default: latest sale")
    add("--trend", action="store_true", help="adjust prices by the trend of the ratios")
    add("--monthly-rate", type=float, metavar="PERCENT", help="adjust prices by this rate")
    add("--trim", type=float, metavar="N", help="trim at N interquartile ranges, such as 1.5 or 3")
    add("--trim-logs", action="store_true", help="trim on the logarithms of the ratios")
    add("--trim-cap", type=float, metavar="PERCENT", help="the most sales to trim; default 5")

    add = parser.add_argument_group("verdicts").add_argument
    classes = "residential, homogeneous, rural, apartments, commercial, vacant or agricultural"
    add("--class", dest="property_class", default="residential", metavar="NAME", help=classes)
    add("--edition", choices=["2026", "2013"], default="2026", help="the IAAO standard's edition")
    text = "a range of your own, such as cod=5:20"
    add("--range", type=_parse_range, action="append", metavar="KEY=LOW:HIGH", help=text)
    add("--level", type=float, default=100, metavar="PERCENT", help="the legal assessment level")
    add("--confidence", type=float, default=90, metavar="PERCENT", help="default 90")

    add = parser.add_argument_group("files to write").add_argument
    add("--out", type=Path, metavar="SALES.csv", help="each sale's ratio, or why it has none")
    add("--report", type=Path, metavar="REPORT.html", help="the study, as one file")
    add("--workbook", type=Path, metavar="TABLES.xlsx", help="the report's tables")
