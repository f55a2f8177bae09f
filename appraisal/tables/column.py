"""One typed column. It keeps the file's original text, so that typing loses nothing."""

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
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.options import ColumnKind
from appraisal.tables.text import MISSING_MARKERS, factorize_text, match_regex

_TRAILING_ZERO = re.compile(r"\d+\.\d*[1-9]0+")  # as codes, 1.10 and 1.1 may be two neighborhoods
_MAX_MERGED_TEXTS = 20_000  # a column with more holds ids or addresses, not a category


def nan_values(rows: int) -> FloatArray:
    """Return a read-only array of NaN that takes no memory, as the values of a text column."""
    return np.broadcast_to(np.nan, rows)


@dataclass(frozen=True)
class Column:
    """A column's cells, both as numbers and as the text that they were parsed from."""

    name: str
    kind: ColumnKind
    # Dates are days since 1970, and booleans are 0 or 1. NaN where a cell does not parse.
    values: FloatArray
    # The original text, which may be dictionary-encoded. None if printing the values gives it.
    raw_text: TextArray | None = None
    # Raised when the numbers are used, if the decimal mark or the date order is in doubt.
    ambiguity: AmbiguousError | None = None
    # The column before cells that stand for "unknown", such as a year of 0, were made blank.
    original: "Column | None" = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def text(self) -> TextArray:
        """The cells as they were written."""
        if isinstance(self.raw_text, pa.DictionaryArray):
            return self.raw_text.dictionary_decode()
        if self.raw_text is not None:
            return self.raw_text
        values = pa.array(self.values, from_pandas=True)
        if self.kind == "date":
            return values.cast(pa.int32()).cast(pa.date32()).cast(pa.string())
        if np.any((np.floor(self.values) < self.values) | (abs(self.values) >= 2**53)):
            return Levels.from_numbers(self.values).cells()
        return values.cast(pa.int64()).cast(pa.string())

    @property
    def clean_text(self) -> TextArray:
        """The cells as plain numbers and ISO dates. An unreadable cell stays as it was written."""
        if self.kind in ("text", "boolean") or self.raw_text is None:
            return self.text
        printed = Column(self.name, self.kind, self.values).text
        unreadable = self.unreadable()
        return pc.if_else(unreadable, self.text, printed) if unreadable.any() else printed

    def numbers(self) -> FloatArray:
        """Return the values, or raise AmbiguousError if the text can be read in two ways."""
        if self.ambiguity:
            raise self.ambiguity
        return self.values

    def sorted_numbers(self) -> FloatArray:
        """Return the values in ascending order, without NaN."""
        numbers = np.sort(self.numbers())
        return numbers[: numbers.searchsorted(np.nan)]

    def days(self) -> FloatArray:
        """Return days since 1970. Numbers such as 20240131 are read as dates."""
        return self.numbers() if self.kind == "date" else days_from_numbers(self.numbers())

    def factorize(self) -> tuple[IntArray, TextArray]:
        """Return each cell's index among the texts that occur (-1 if blank), and those texts."""
        codes, uniques = factorize_text(self.text if self.raw_text is None else self.raw_text)
        occurs = np.zeros(len(uniques) + 1, bool)  # the last slot takes the blanks
        occurs[codes] = True
        if occurs[:-1].all():
            return codes, uniques
        return np.append(np.cumsum(occurs[:-1]) - 1, -1)[codes], uniques.filter(occurs[:-1])

    def equality_keys(self) -> FloatArray | IntArray:
        """Return a number for each cell, which is the same for cells with the same text."""
        return self.values if self.raw_text is None else factorize_text(self.raw_text)[0]

    def levels(self) -> Levels:
        """Return the column as a category. Among numbers, "$1,000" and "1000" are one level."""
        if self.kind != "date" and self.raw_text is None:
            return Levels.from_numbers(self.values)
        codes, uniques = self.factorize()
        labels = uniques.to_pylist()
        if self.kind == "number":
            numbers = np.full(len(labels) + 1, np.nan)
            numbers[codes] = self.numbers()
            for index, number in enumerate(numbers[:-1]):
                if not (np.isnan(number) or _TRAILING_ZERO.fullmatch(labels[index])):
                    labels[index] = format_plain_number(number)
        return Levels.from_spellings(codes, labels)

    def level_counts(self) -> tuple[TextArray, IntArray]:
        """Return the levels that occur and their row counts, without a code for every row."""
        if self.kind == "number":
            by_label = self.levels().counts()
            return pa.array(by_label, pa.string()), np.array(list(by_label.values()), np.intp)
        codes, uniques = factorize_text(self.text if self.raw_text is None else self.raw_text)
        counts = count_codes(codes, len(uniques))
        uniques = uniques.filter(counts > 0)
        counts = counts[counts > 0]
        if len(uniques) > _MAX_MERGED_TEXTS:
            return uniques, counts
        level_codes, labels = merge_spellings(uniques.to_pylist(), counts)
        return pa.array(labels, pa.string()), np.bincount(level_codes, counts).astype(np.intp)

    def missing(self) -> BoolArray:
        """Return which cells are empty or hold a marker such as N/A."""
        missing = np.isnan(self.values)
        if self.raw_text is not None and np.count_nonzero(missing) > self.raw_text.null_count:
            cells = self.raw_text.filter(missing)
            missing[missing] = np.asarray(cells.is_null()) | match_regex(cells, MISSING_MARKERS)
        return missing

    def blank(self) -> BoolArray:
        """Return which cells are blank. A marker such as N/A is blank, except in a text column."""
        if self.kind == "text" and self.raw_text is not None:
            return np.asarray(self.raw_text.is_null())
        return self.missing()

    def unreadable(self) -> BoolArray:
        """Return which cells hold something that does not parse as the column's kind."""
        if self.kind == "text" or self.raw_text is None:
            return np.zeros(len(self), bool)
        return np.isnan(self.values) & ~self.missing()

    @property
    def as_written(self) -> "Column":
        """The column with its unknown cells as the file has them."""
        return self if self.original is None else self.original

    def unknown(self) -> BoolArray:
        """Return which cells are blank because what they hold stands for "unknown"."""
        if self.original is None:
            return np.zeros(len(self), bool)
        return self.blank() & ~self.original.blank()

    def with_unknown(self, mask: BoolArray) -> Self:
        """Return the column with the masked cells made blank. It remembers what they held."""
        if not mask.any():
            return self
        cells = self.raw_text
        if cells is not None:
            cells = cells.take(pa.array(np.arange(len(self), dtype=np.int32), mask=mask))
        values = np.where(mask, np.nan, self.values)
        return replace(self, values=values, raw_text=cells, original=self.as_written)

    def take(self, rows: IntArray) -> Self:
        """Return the cells at these positions."""
        cells = None if self.raw_text is None else self.raw_text.take(rows)
        original = None if self.original is None else self.original.take(rows)
        return replace(self, values=self.values[rows], raw_text=cells, original=original)

    def take_or_blank(self, rows: IntArray) -> Self:
        """Return the cells at these positions, with a blank for each negative position."""
        indices = pa.array(rows, mask=rows < 0)
        cells = None if self.raw_text is None else self.raw_text.take(indices)
        values = np.where(rows < 0, np.nan, self.values[rows])
        original = None if self.original is None else self.original.take_or_blank(rows)
        return replace(self, values=values, raw_text=cells, original=original)


def concat_columns(columns: Sequence[Column]) -> Column:
    """Concatenate columns under the first one's name. If their kinds differ, the result is text."""
    kinds = {column.kind for column in columns if not column.blank().all()} or {columns[0].kind}
    needs_text = len(kinds) > 1 or any(column.raw_text is not None for column in columns)
    return Column(
        columns[0].name,
        kinds.pop() if len(kinds) == 1 else "text",
        np.concatenate([column.numbers() for column in columns]),
        pa.concat_arrays([column.text for column in columns]) if needs_text else None,
    )
