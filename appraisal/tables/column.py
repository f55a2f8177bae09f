"""One typed column. It keeps the file's own spelling, so that typing loses nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AmbiguousError
from appraisal.tables.dates import days_from_numbers
from appraisal.tables.levels import Levels, count_codes, merge_spellings
from appraisal.tables.numbers import plain_number
from appraisal.tables.options import Kind
from appraisal.tables.text import NO_VALUE, distinct, is_coded, matches

# As codes, 1.10 and 1.1 may be two neighborhoods.
_CLOSING_ZERO = re.compile(r"\d+\.\d*[1-9]0+")
_MOST_MERGED = 20_000  # more spellings than this are ids or addresses, not a category


def no_values(rows: int) -> FloatArray:
    """The values of a column of words. They take no memory."""
    return np.broadcast_to(np.nan, rows)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    # Days for dates, 0 or 1 for booleans, NaN for the rest. In text, any cell that is a number.
    values: FloatArray
    # Perhaps coded as a dictionary. None when the values, printed plainly, are the spelling.
    spelling: TextArray | None = None
    question: AmbiguousError | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def text(self) -> TextArray:
        """The cells as they were written."""
        if self.spelling is not None:
            return self.spelling.dictionary_decode() if is_coded(self.spelling) else self.spelling
        values = pa.array(self.values, from_pandas=True)
        if self.kind == "date":
            return values.cast(pa.int32()).cast(pa.date32()).cast(pa.string())
        if np.any((np.floor(self.values) < self.values) | (abs(self.values) >= 2**53)):
            return Levels.from_numbers(self.values).cells()
        return values.cast(pa.int64()).cast(pa.string())

    @property
    def clean_text(self) -> TextArray:
        """Plain numbers and ISO dates. A cell that could not be read stays as it was written."""
        if self.kind in ("text", "boolean") or self.spelling is None:
            return self.text
        plain, unreadable = replace(self, spelling=None).text, self.unreadable()
        return pc.if_else(unreadable, self.text, plain) if unreadable.any() else plain

    def numbers(self) -> FloatArray:
        if self.question:
            raise self.question
        return self.values

    def sorted_numbers(self) -> FloatArray:
        """Without the blanks."""
        numbers = np.sort(self.numbers())
        return numbers[: numbers.searchsorted(np.nan)]

    def days(self) -> FloatArray:
        return self.numbers() if self.kind == "date" else days_from_numbers(self.numbers())

    def spellings(self) -> tuple[IntArray, TextArray]:
        """Each cell's position among the spellings that occur (-1 if blank), and those."""
        codes, spellings = distinct(self.text if self.spelling is None else self.spelling)
        occurs = np.zeros(len(spellings) + 1, bool)
        occurs[codes] = True
        if occurs[:-1].all():
            return codes, spellings
        return np.append(np.cumsum(occurs[:-1]) - 1, -1)[codes], spellings.filter(occurs[:-1])

    def likeness(self) -> FloatArray | IntArray:
        """Equal for the cells that are written alike."""
        return self.values if self.spelling is None else distinct(self.spelling)[0]

    def levels(self) -> Levels:
        if self.kind == "date" or self.spelling is not None:
            codes, spellings = self.spellings()
            labels = spellings.to_pylist()
        else:
            return Levels.from_numbers(self.values)
        if self.kind == "number":
            numbers = np.full(len(labels) + 1, np.nan)
            numbers[codes] = self.numbers()
            labels = [
                label
                if np.isnan(number) or _CLOSING_ZERO.fullmatch(label)
                else plain_number(number)
                for label, number in zip(labels, numbers, strict=False)
            ]
        return Levels.from_spellings(codes, labels)

    def tally(self) -> tuple[TextArray, IntArray]:
        """The levels that occur, and the rows at each. Far quicker than `levels` on many rows."""
        if self.kind == "number":
            found = self.levels().counts()
            return pa.array(found, pa.string()), np.array(list(found.values()), np.intp)
        codes, spellings = distinct(self.text if self.spelling is None else self.spelling)
        counts = count_codes(codes, len(spellings))
        spellings, counts = spellings.filter(counts > 0), counts[counts > 0]
        if len(spellings) > _MOST_MERGED:
            return spellings, counts
        recode, labels = merge_spellings(spellings.to_pylist(), counts)
        return pa.array(labels, pa.string()), np.bincount(recode, counts).astype(np.intp)

    def no_value(self) -> BoolArray:
        """Cells that are empty or say so, as N/A does."""
        missing = np.isnan(self.values)
        if self.spelling is not None and np.count_nonzero(missing) > self.spelling.null_count:
            cells = self.spelling.filter(missing)
            missing[missing] = np.asarray(cells.is_null()) | matches(cells, NO_VALUE)
        return missing

    def blank(self) -> BoolArray:
        if self.kind == "text" and self.spelling is not None:
            return np.asarray(self.spelling.is_null())
        return self.no_value()

    def unreadable(self) -> BoolArray:
        """Cells whose content is not of the column's kind."""
        if self.kind == "text" or self.spelling is None:
            return np.zeros(len(self), bool)
        return np.isnan(self.values) & ~self.no_value()

    def take(self, rows: IntArray) -> Self:
        spelling = None if self.spelling is None else self.spelling.take(rows)
        return replace(self, values=self.values[rows], spelling=spelling)

    def take_or_blank(self, rows: IntArray) -> Self:
        """A position below zero gives a blank."""
        indices = pa.array(rows, mask=rows < 0)
        spelling = None if self.spelling is None else self.spelling.take(indices)
        return replace(
            self, values=np.where(rows < 0, np.nan, self.values[rows]), spelling=spelling
        )


def stacked(columns: Sequence[Column]) -> Column:
    """One below another, under the first one's name. Text that meets numbers makes all text."""
    kinds = {column.kind for column in columns if not column.blank().all()} or {columns[0].kind}
    spelt = len(kinds) > 1 or any(column.spelling is not None for column in columns)
    return Column(
        columns[0].name,
        kinds.pop() if len(kinds) == 1 else "text",
        np.concatenate([column.numbers() for column in columns]),
        pa.concat_arrays([column.text for column in columns]) if spelt else None,
    )
