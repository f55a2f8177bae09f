"""What a sample of a column's cells shows, and which meanings they can bear."""

import datetime as dt
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.names import names_an_area
from appraisal.tables.column import Column
from appraisal.tables.dates import date_to_day, days_from_numbers
from appraisal.tables.groups import group_codes
from appraisal.tables.text import match_regex

MIN_VALUES = 20  # with fewer, a column's contents prove nothing
EARLIEST_YEAR_BUILT = 1600
LATEST_YEAR_BUILT = 2100  # a dictionary is kept for years, so this cannot follow today's date
MAX_VALIDITY_CODES = 100
_MAX_CLASSES = 400
_MAX_UNREADABLE = 1_000
_SAMPLE_BLOCKS = 50
_BLOCK_ROWS = 80
_EARLIEST_SALE_DAY = date_to_day(dt.date(1950, 1, 1))
_VALIDITY_WORDS = re.compile(r"arm.?s.?length|\b(in|un|dis)?(valid|qualified)\b|^[qu]$", re.I)
_DEED_WORDS = re.compile(
    r"warranty|quit.?claim|\bdeed\b|foreclos|sheriff|short sale|^(wd|qc)$", re.I
)
_APPROACH_WORDS = re.compile(r"(cost|income|market) approach", re.I)
WORD_FOR_UNKNOWN = r"(?i)^(no dat(a|a for .*)?|unknown|unk|missing.*|not available|tbd)\.?$"
_STREET_ADDRESS = r"^\d+\S*\s+.*[A-Za-z]{2}"
_STREET_TYPE = r"(?i)\s(st|street|rd|road|ave?|avenue|dr|drive|ln|lane|ct|way|blvd|pl|cir|hwy)\b"


def sample_rows(size: int) -> IntArray:
    """Return evenly spaced blocks of rows. Blocks keep the repeats that a sorted file has."""
    if size <= _SAMPLE_BLOCKS * _BLOCK_ROWS:
        return np.arange(size)
    starts = np.linspace(0, size - _BLOCK_ROWS, _SAMPLE_BLOCKS).astype(np.intp)
    return np.unique(starts[:, None] + np.arange(_BLOCK_ROWS))


@dataclass(frozen=True, eq=False)
class ColumnSample:
    """Some rows of a column, with the measures that tell one meaning from another."""

    column: Column
    # The cells of the whole column that a sample would miss: its extremes and unreadable ones.
    rare_cells: Column | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def values(self) -> FloatArray:
        return self.column.values

    @cached_property
    def filled(self) -> BoolArray:
        return ~self.column.blank()

    @cached_property
    def filled_share(self) -> float:
        """The share of the rows that hold anything but a blank or a zero."""
        stated = np.isfinite(self.values) if self.is_numeric else self.filled
        return _share(stated & (self.values != 0))

    @cached_property
    def codes(self) -> IntArray:
        """A number for each row, which is the same for equal cells."""
        return group_codes(self.column.equality_keys())

    @cached_property
    def counts(self) -> IntArray:
        """The rows that hold each distinct value, not counting blanks."""
        counts = np.bincount(self.codes[self.filled])
        return counts[counts > 0]

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @property
    def distinct_share(self) -> float:
        return self.distinct / max(self.counts.sum(), 1)

    @cached_property
    def numbers(self) -> FloatArray:
        return self.values[np.isfinite(self.values)]

    @cached_property
    def positives(self) -> FloatArray:
        return self.numbers[self.numbers > 0]

    @cached_property
    def typical(self) -> float:
        """The median of the numbers above zero, or 0 if there are none."""
        return float(np.median(self.positives)) if len(self.positives) else 0.0

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, even if leading zeros made it text."""
        if self.column.kind != "text":
            return self.column.kind == "number"
        if not len(self.numbers):
            return False
        stated = ~self.column.missing() & ~match_regex(self.column.text, WORD_FOR_UNKNOWN)
        return bool(len(self.numbers) >= 0.8 * stated.sum())

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and not np.any(self.numbers % 1)

    @property
    def repeats(self) -> bool:
        """Whether many rows share each value, as with a code, or else there are too few to say."""
        return self.counts.sum() < 3 * MIN_VALUES or self.distinct_share <= 0.5

    @cached_property
    def is_ascending(self) -> bool:
        """Whether every row has a greater whole number than the one before."""
        return self.is_whole and bool(np.all(np.diff(self.values) >= 1))

    @cached_property
    def text(self) -> TextArray:
        return self.column.text.filter(self.filled)

    def share_matching(self, pattern: str) -> float:
        return _share(match_regex(self.text, pattern))

    def share_between(self, low: float, high: float) -> float:
        """Return the share of its numbers above zero that lie within limits."""
        return _share((self.positives >= low) & (self.positives <= high))

    def share_with_level(self, pattern: re.Pattern[str]) -> float:
        """Return the share of the filled rows whose level has a match. An id's share is 0."""
        if self.column.kind != "text" or self.distinct > _MAX_CLASSES:
            return 0.0
        labels, counts = self.column.level_counts()
        matches = [bool(pattern.search(label)) for label in labels.to_pylist()]
        return float(counts[matches].sum() / max(counts.sum(), 1))

    @property
    def is_worded(self) -> bool:
        """Whether most of its cells are words, such as "Duplex", and not bare codes."""
        return self.share_matching("[A-Za-z]{4}") > 0.5

    @property
    def has_house_numbers(self) -> bool:
        return self.share_matching(_STREET_ADDRESS) > 0.5


def sample_column(column: Column, rows: IntArray) -> ColumnSample:
    """Return a sample of some rows, which also has the rare cells that may stand for unknown."""
    if column.kind != "number" or len(rows) == len(column):
        return ColumnSample(column.take(rows))
    values = column.values
    extremes = [
        np.argmax(values == np.fmin.reduce(values)),
        np.argmax(values == np.fmax.reduce(values)),
    ]
    unreadable = np.flatnonzero(column.unreadable())[:_MAX_UNREADABLE]
    return ColumnSample(column.take(rows), column.take(np.append(unreadable, extremes)))


def _share(mask: BoolArray) -> float:
    return float(np.count_nonzero(mask) / max(len(mask), 1))


def can_mean(sample: ColumnSample, meaning: Meaning) -> bool:
    """Return whether a column's cells are of the sort that the meaning needs."""
    kind = sample.column.kind
    is_few = sample.counts.sum() < MIN_VALUES
    match meaning:
        case Meaning.SALE_DATE:
            return kind == "date" or _holds_dates_as_numbers(sample)
        case Meaning.SALE_FACT | Meaning.IDENTIFIER | Meaning.RECORD_NUMBER:
            return True
        case Meaning.PARCEL_ID:
            return is_few or sample.distinct_share > 0.1
        case _ if kind == "date":
            return False
        case Meaning.SALE_PRICE:  # and not a code, as "SaleVal" may be
            is_code = sample.typical < 100 and sample.is_whole and sample.distinct_share < 0.2
            return sample.is_numeric and (is_few or not is_code)
        case Meaning.MONEY:
            return sample.is_numeric and not _holds_years(sample)
        case Meaning.PARCEL_COUNT:  # and not the parcel's number
            return sample.is_numeric and sample.typical < 100
        case Meaning.AMENITY:
            return sample.is_numeric
        case Meaning.PRIOR_VALUE | Meaning.PRIOR_LAND | Meaning.PRIOR_IMPROVEMENTS:
            is_count = sample.is_whole and sample.typical < 20
            return sample.is_numeric and not is_count and not _holds_years(sample)
        case Meaning.SALE_YEAR:
            return _holds_years(sample)
        case Meaning.YEAR_BUILT:  # many may be unknown, and written as 1 or 9999
            years = sample.share_between(EARLIEST_YEAR_BUILT, LATEST_YEAR_BUILT)
            return sample.is_whole and years > 0.2
        case Meaning.SALE_MONTH:
            return sample.is_numeric and sample.share_between(1, 12) > 0.8
        case Meaning.APARTMENT:
            return is_few or sample.distinct > 1
        case Meaning.VALIDITY:
            return sample.distinct <= MAX_VALIDITY_CODES
        case Meaning.DEED:  # and not the kind of deed
            return is_few or sample.distinct > 30 or sample.distinct_share > 0.3
        case Meaning.ADDRESS:  # and not whether the street is paved
            return not sample.is_numeric and (
                sample.distinct > 12 or sample.share_matching(r"\s") > 0.5
            )
        case Meaning.LOT_SIZE:  # and not the lot's number
            is_large = sample.typical > 2_000 and sample.distinct_share > 0.1
            return sample.is_numeric and (is_large or names_an_area(sample.name))
        case Meaning.LATITUDE | Meaning.LONGITUDE | Meaning.AGE:
            return sample.is_numeric
        case Meaning.LIVING_AREA | Meaning.FLOOR_AREA:
            return sample.is_numeric and (sample.typical > 100 or sample.distinct > 12 or is_few)
        case Meaning.NEIGHBORHOOD:
            return sample.is_whole or not sample.is_numeric or sample.repeats
        case Meaning.DISTRICT:  # "Area" may be a size
            return not sample.is_numeric or (sample.is_whole and _could_number_places(sample))
        case Meaning.PROPERTY_CLASS:
            return sample.distinct <= _MAX_CLASSES and sample.repeats and kind != "boolean"
        case Meaning.GRADE | Meaning.CONDITION | Meaning.RATING:
            return kind != "boolean"
    return True


def _could_number_places(sample: ColumnSample) -> bool:
    is_zip_code = sample.share_between(10_000, 99_999) > 0.9
    like_floor_areas = 400 < sample.typical < 10_000 and sample.distinct_share > 0.1
    return is_zip_code or (sample.distinct_share <= 0.5 and not like_floor_areas)


def _holds_years(sample: ColumnSample) -> bool:
    return sample.is_whole and sample.share_between(EARLIEST_YEAR_BUILT, LATEST_YEAR_BUILT) > 0.6


def _holds_dates_as_numbers(sample: ColumnSample) -> bool:
    if sample.column.kind != "number" or _is_in_round_hundreds(sample):
        return False
    days = days_from_numbers(sample.positives)
    return _share((days > _EARLIEST_SALE_DAY) & (days < date_to_day(dt.date.today()) + 366)) > 0.8


def plainly_holds_dates(sample: ColumnSample) -> bool:
    """Return whether it holds dates, or numbers such as 20240131 that can be nothing else."""
    has_eight_digits = sample.share_between(19_000_101, 21_000_101) > 0.9 and sample.distinct > 5
    return sample.column.kind == "date" or (has_eight_digits and _holds_dates_as_numbers(sample))


def _is_in_round_hundreds(sample: ColumnSample) -> bool:
    return _share(sample.positives % 100 == 0) > 0.6


def meaning_from_contents(sample: ColumnSample) -> tuple[Meaning, str] | None:
    """Return a meaning that the cells show whatever the name, with the evidence, or None."""
    if plainly_holds_dates(sample):
        return Meaning.IDENTIFIER, ""
    if sample.column.kind == "text" and sample.share_matching("^https?://") > 0.5:
        return Meaning.IDENTIFIER, ""
    if sample.counts.sum() < MIN_VALUES:
        return None
    if sample.share_with_level(_VALIDITY_WORDS) > 0.5 and sample.distinct > 1:
        return Meaning.VALIDITY, "Its codes say which sales are qualified."
    if sample.share_with_level(_DEED_WORDS) > 0.3:
        return Meaning.SALE_FACT, "Its codes are kinds of deed or sale."
    if sample.share_with_level(_APPROACH_WORDS) > 0.3:
        return Meaning.IDENTIFIER, "It says how the office valued the parcel."
    if sample.is_ascending:
        return Meaning.RECORD_NUMBER, ""
    if sample.is_numeric:
        return _meaning_of_numbers(sample)
    if sample.column.kind == "text" and not sample.repeats:
        if sample.has_house_numbers and sample.share_matching(_STREET_TYPE) > 0.3:
            return Meaning.ADDRESS, ""
        return Meaning.IDENTIFIER, ""
    return None


def _meaning_of_numbers(sample: ColumnSample) -> tuple[Meaning, str] | None:
    if sample.typical >= 10_000 and sample.distinct > 30 and _is_in_round_hundreds(sample):
        return Meaning.MONEY, "It holds large round numbers, as dollars are."
    if is_serial_number(sample):
        return Meaning.IDENTIFIER, "Nearly every row has a number of its own."
    return None


def is_serial_number(sample: ColumnSample) -> bool:
    """Return whether its numbers are ones that were handed out, and not ones that were measured.

    Measurements that lie as close together as these would often be equal by chance.
    """
    if not sample.is_whole or len(sample.positives) < MIN_VALUES:
        return False
    if sample.typical >= 10**8 and not _is_in_round_hundreds(sample):
        return True
    gaps = np.diff(np.sort(sample.positives))
    return _share(gaps == 0) < 0.02 and _share((gaps > 0) & (gaps <= 3)) > 0.4


def rank_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return Spearman's correlation where both are above zero, or 0 if that is too few rows."""
    both = (first > 0) & (second > 0)
    if both.sum() < MIN_VALUES or np.ptp(first[both]) == 0 or np.ptp(second[both]) == 0:
        return 0.0
    return float(np.corrcoef(_ranks(first[both]), _ranks(second[both]))[0, 1])


def _ranks(values: FloatArray) -> FloatArray:
    """Rank the values, giving equal ones the mean of their ranks."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[positions])
