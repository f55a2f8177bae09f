"""The definition of a sample of sales, as plain data."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property, partial

from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.formula.response import Response
from appraisal.formula.syntax import Node
from appraisal.preparation.edits import Edit, EditContext, apply_edits
from appraisal.sales.outlier_screen import OutlierScreen
from appraisal.sales.screening import Screen, Screening, screen_transfers
from appraisal.sales.transfers import Transfers
from appraisal.tables.dates import date_to_day
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment

MAX_EDITS = 2_000
MAX_SCREENS = 10_000
MAX_ID_PARTS = 20


@dataclass(frozen=True, kw_only=True)
class SampleDefinition:
    """Expressions for a sale's id, price and date, and how to edit, screen and adjust the sales."""

    id: tuple[str, ...] = ()
    price: str
    date: str | None = None
    valuation_date: dt.date | None = None  # by default, that of the latest sale
    keep: str | None = None  # a condition, applied after the screens
    columns: tuple[ColumnDefinition, ...] = ()  # the data dictionary, applied before the edits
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
        expressions = [("price", self.price), ("date", self.date), ("keep", self.keep)]
        for key, text in expressions + [("id", part) for part in self.id]:
            if text is not None:
                with error_context(key):
                    parse_expression(text)
        DataDictionary(self.columns)  # refuses a column or a role that is given twice

    @cached_property
    def dictionary(self) -> DataDictionary:
        return DataDictionary(self.columns)

    @property
    def date_node(self) -> Node | None:
        return None if self.date is None else parse_expression(self.date)

    @property
    def response(self) -> Response:
        return Response.from_node(parse_expression(self.price))

    @property
    def valuation_day(self) -> float | None:
        return date_to_day(self.valuation_date) if self.valuation_date else None

    @property
    def screens_outliers(self) -> bool:
        return any(isinstance(screen, OutlierScreen) for screen in self.screens)

    @property
    def edit_context(self) -> EditContext:
        evaluator = partial(Evaluator, sale_date=self.date_node, valuation_day=self.valuation_day)
        return EditContext(self.id, evaluator)

    def read_transfers(self, table: Table) -> Transfers:
        """Apply the dictionary and the edits to a table, and return its rows as transfers."""
        edited = apply_edits(
            apply_dictionary(table, self.dictionary), self.edits, self.edit_context
        )
        price = self.response.price
        return Transfers(
            edited, self.id, price, self.date_node, self.valuation_day, self.dictionary
        )


def screen_sales(table: Table, sample: SampleDefinition) -> Screening:
    """Apply a sample's edits and screens to a table."""
    transfers = sample.read_transfers(table)
    return screen_transfers(transfers, sample.screens)
