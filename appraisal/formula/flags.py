"""Flags say why some rows of a table have no result, or have one that needs review.

Logic reads a flag's code, severity and column. Its message is made from them, for display only.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError


class Severity(Enum):
    """What a flag does to its rows."""

    MISSING = auto()  # there is no result: a sale is left out, and a parcel is unvalued
    ERROR = auto()  # there is no result: a fit is refused, and a parcel is unvalued
    WARNING = auto()  # there is a result, and it needs review


NO_RESULT = (Severity.MISSING, Severity.ERROR)


class FlagCode(Enum):
    """Each reason for a flag, with the template of its message."""

    # Cells and expressions
    BLANK = "{column} is blank"
    FILLED = "{column} is blank and was filled with {content}"
    NOT_A_YEAR = "{column} is not a year"
    NOT_ON_SCALE = "{column} is not on the lookup scale"
    NOT_POSITIVE = "{column} is zero or less"
    UNDEFINED = "{column} cannot be calculated"
    UNKNOWN_VALUE = "{column} holds a value that stands for unknown"
    WRONG_TYPE = "{column} is not {content}"
    # Sales
    SCREENED_OUT = "{content}"
    # Parcel ids
    ID_LOOKS_LIKE_FORMULA = (
        "{column} would run as a spreadsheet formula, so exports put ' before it"
    )
    ID_SHORTENED = "{column} was shortened by a spreadsheet"
    # Parcels that differ from the model's sales
    ALIASED_TERM = "{column} got no rate from the sales, and this parcel differs from them in it"
    EXTREME = "{column} is over twice that of nearly all the sales"
    OTHER_CLASS = "{column} is another class: the model's sales were only {content}"
    OUT_OF_RANGE = "{column} is outside the sales' range of {content}"
    UNKNOWN_GROUP = "Its {column} has no sales, so the pooled model is used"
    UNKNOWN_LEVEL = "{column} has a level with no sales in this model"
    UNLIKE_GROUP = "Its {column} has no sale like it, so the pooled model is used"
    UNUSUAL_COMBINATION = "Its characteristics, taken together, are outside the sales' range"
    # Parcels that a model does not cover
    COVERAGE_UNKNOWN = "The file has no {column}, and the model is only for {content}"
    NO_MAIN_CHARACTERISTICS = "It has no {content}, so the model does not cover it"
    NOT_COVERED = "The model is only for {content}"
    # Location and time
    BEYOND_TIME_INDEX = "Its date is beyond the time index"
    FAR_FROM_SALES = "It lies far from every sale"
    NO_LOCATION = "It has no location"
    NO_TIME_FACTOR = "Its month has no time factor"
    PLACED_IN_NEIGHBORHOOD = (
        "{column} is blank or off the map, so it is put in the middle of its neighborhood"
    )
    TYPICAL_LOCATION = "{column} is blank or off the map, so it is given the typical location"
    # Values
    IMPOSSIBLE_VALUE = "The model gives an impossible value"
    LOW_VALUE = "The value is under {content}, half of the lowest sale prices"
    NEGATIVE_COMPONENT = "The model gives its land or improvements a negative value"
    NO_MODEL = "No model is assigned to it"
    NOT_CONVERGED = "The model's fit did not converge"
    PARTS_EXCEED_TOTAL = "Its land and improvements add up to more than {column}"
    PRIOR_LEVEL_UNCLEAR = "The roll does not say whether its prior values are market or assessed"
    TYPICAL_SUBSTITUTED = "{column}, so it is valued as if {content}"
    WIDE_RANGE = "Its range reaches over {content} times its value"


EXTRAPOLATION_CODES = (FlagCode.OUT_OF_RANGE, FlagCode.UNUSUAL_COMBINATION)
UNCOVERED_CODES = (FlagCode.NOT_COVERED, FlagCode.NO_MAIN_CHARACTERISTICS)


@dataclass(frozen=True)
class Flag:
    """One problem, and the rows that have it."""

    severity: Severity
    code: FlagCode
    rows: IntArray  # positions in the table, ascending
    column: str = ""  # the column or expression at fault
    content: str = ""  # whatever else the message names, such as a range
    details: TextArray | None = None  # a message for each row, where it says more than `message`
    remedy: str = "Correct it, or leave the row out."

    @property
    def message(self) -> str:
        """The sentence that all of its rows share."""
        return self.code.value.format(column=self.column, content=self.content)

    def row_messages(self) -> TextArray:
        """Return a sentence for each of its rows."""
        if self.details is None:
            return pa.repeat(self.message, len(self.rows))
        return self.details

    def among(self, mask: BoolArray) -> Self:
        """Return the flag with only those of its rows where `mask` is true."""
        selected = mask[self.rows]
        details = None if self.details is None else self.details.filter(selected)
        return replace(self, rows=self.rows[selected], details=details)

    def between(self, start: int, stop: int) -> Self:
        """Return the flag as it applies to the slice `start:stop` of the table."""
        low, high = np.searchsorted(self.rows, [start, stop])
        details = None if self.details is None else self.details[low:high]
        return replace(self, rows=self.rows[low:high] - start, details=details)


def flagged(flags: Iterable[Flag], size: int, *severities: Severity) -> BoolArray:
    """Return a mask of the rows that have a flag of one of the severities."""
    mask = np.zeros(size, bool)
    for flag in flags:
        if flag.severity in severities:
            mask[flag.rows] = True
    return mask


def raise_for_errors(flags: Iterable[Flag], row_numbers: IntArray) -> None:
    """Raise AppraisalError for the first flag that is an error, naming its rows in the file."""
    for flag in flags:
        if flag.severity is not Severity.ERROR or len(flag.rows) == 0:
            continue
        first, *others = (str(row) for row in row_numbers[flag.rows[:7]])
        message = f"Row {first}: {flag.row_messages()[0].as_py()}"
        if others:
            noun = "rows" if len(others) > 1 else "row"
            listed = formatting.comma_list(others, 5, total=len(flag.rows) - 1)
            message += f" (also in {noun} {listed})"
        raise AppraisalError(f"{message}. {flag.remedy}", code=flag.code)
