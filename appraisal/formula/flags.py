"""Why rows could not be worked out, or deserve a second look."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError


@dataclass(frozen=True)
class Flag:
    # A blank or a fault leaves the row without a result. A doubt does not.
    kind: Literal["blank", "fault", "doubt"]
    cause: str  # the same words for every row, to count by
    rows: IntArray  # positions in the table, ascending
    details: TextArray | None = None  # row by row, where there is more to say than the cause
    remedy: str = "Correct it, or leave the row out."

    def reasons(self) -> TextArray:
        return pa.repeat(self.cause, len(self.rows)) if self.details is None else self.details

    def among(self, chosen: BoolArray) -> Self:
        inside = chosen[self.rows]
        details = None if self.details is None else self.details.filter(inside)
        return replace(self, rows=self.rows[inside], details=details)

    def between(self, first: int, stop: int) -> Self:
        """The flag as it applies to a slice of the table."""
        low, high = np.searchsorted(self.rows, [first, stop])
        details = None if self.details is None else self.details[low:high]
        return replace(self, rows=self.rows[low:high] - first, details=details)


def flagged(flags: Sequence[Flag], size: int, *kinds: str) -> BoolArray:
    mask = np.zeros(size, bool)
    for flag in flags:
        if flag.kind in kinds:
            mask[flag.rows] = True
    return mask


def refuse_faults(flags: Sequence[Flag], row_numbers: IntArray) -> None:
    for flag in flags:
        if flag.kind == "fault" and len(flag.rows):
            first, *others = (str(row) for row in row_numbers[flag.rows[:7]])
            also = formatting.listing(others, 5, total=len(flag.rows) - 1)
            raise AppraisalError(
                f"Row {first}: {flag.reasons()[0].as_py()}"
                + (f" (also in {'rows' if len(others) > 1 else 'row'} {also})" if others else "")
                + f". {flag.remedy}"
            )
