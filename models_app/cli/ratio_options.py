"""The options of `appraisal ratio`, apart from its work so that --help loads nothing heavy."""

from argparse import ArgumentParser
from pathlib import Path


def add_to(ratio: ArgumentParser) -> None:
    ratio.add_argument("file", type=Path, metavar="FILE")
    ratio.add_argument("--value", required=True, metavar="COLUMN")
    ratio.add_argument("--price", required=True, metavar="COLUMN")
    ratio.add_argument("--by", metavar="COLUMN", help="also for each group")
