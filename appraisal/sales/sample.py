"""A sample: what a sale is, and the decisions on which sales to use and how."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import BoolArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.formula.response import Response
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Node
from appraisal.preparation.edits import Edit, Setting, apply_edits
from appraisal.sales.screens import Screen, stage
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import day_of
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment

KEPT = -1
MAX_EDITS = 2_000
MAX_SCREENS = 10_000
MAX_ID_PARTS = 20


@dataclass(frozen=True, kw_only=True)
class Sample:
    id: tuple[str, ...] = ()
    price: str
    date: str | None = None
    valuation_date: dt.date | None = None
    keep: str | None = None
    edits: tuple[Edit, ...] = ()
    screens: tuple[Screen, ...] = ()
    time: TimeAdjustment | None = None

    def __post_init__(self) -> None:
        if len(self.edits) > MAX_EDITS:
            raise AppraisalError(f"There can be at most {MAX_EDITS:,} edits. Correct the file.")
        if len(self.screens) > MAX_SCREENS:
            raise AppraisalError(f"There can be at most {MAX_SCREENS:,} screening rules.")
        if len(self.id) > MAX_ID_PARTS:
            raise AppraisalError(f"An id can have at most {MAX_ID_PARTS} parts.")
        roles = [("price", self.price), ("date", self.date), ("keep", self.keep)]
        for role, text in roles + [("id", part) for part in self.id]:
            if text is not None:
                with error_context(role):
                    parse_expression(text)

    @property
    def date_node(self) -> Node | None:
        return None if self.date is None else parse_expression(self.date)

    @property
    def response(self) -> Response:
        return Response.of(parse_expression(self.price))

    @property
    def valuation_day(self) -> float | None:
        return day_of(self.valuation_date) if self.valuation_date else None

    @property
    def setting(self) -> Setting:
        return Setting(self.id, lambda rows: Scope(rows, self.date_node, self.valuation_day))

    def transfers(self, table: Table) -> Transfers:
        """The table's rows, with the edits made."""
        edited = apply_edits(table, self.edits, self.setting)
        return Transfers(edited, self.id, self.response.price, self.date_node, self.valuation_day)


@dataclass(frozen=True)
class Screening:
    transfers: Transfers
    verdicts: IntArray  # for each row, the position of the screen that left it out, or KEPT
    failures: dict[int, str]  # screens that cannot be applied to this file, by position

    @cached_property
    def kept(self) -> BoolArray:
        return self.verdicts == KEPT  # type: ignore[no-any-return]


def in_order(screens: tuple[Screen, ...]) -> list[int]:
    return sorted(range(len(screens)), key=lambda at: stage(screens[at]))


def screen(table: Table, sample: Sample) -> Screening:
    transfers = sample.transfers(table)
    return Screening(transfers, *judge(transfers, sample.screens))


def judge(transfers: Transfers, screens: tuple[Screen, ...]) -> tuple[IntArray, dict[int, str]]:
    """A screening's verdicts, in a type small enough to remember, and its failures."""
    verdicts, failures = np.full(len(transfers.table), KEPT, np.int16), {}
    for at in in_order(screens):
        kept = verdicts == KEPT
        try:
            verdicts[kept & screens[at].excludes(transfers, kept)] = at
        except AppraisalError as error:
            failures[at] = str(error)
    return verdicts, failures
