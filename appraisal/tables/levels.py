"""Categories and their levels, and which spellings count as the same level."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.tables.numbers import format_plain_number

BOOLEAN_WORDS = {"y": 1.0, "yes": 1.0, "true": 1.0, "n": 0.0, "no": 0.0, "false": 0.0}
MAX_CATEGORY_LEVELS = 3_000  # a column with more is an id or an address, not a category
BLANK_CODE = -1
UNKNOWN_CODE = -2
_CACHE_SIZE = 2**15  # the same labels come up in every fold, group and block of parcels
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


@lru_cache(_CACHE_SIZE)
def normalize_label(label: str) -> str:
    """Return the label in lowercase, without stray spaces or a final period. Leading zeros stay."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


@lru_cache(_CACHE_SIZE)
def _loose_key(label: str) -> str | float:
    """Return a key that two files' spellings of a level share: 2.50 and 2.5, or Y and Yes."""
    key = normalize_label(label)
    if key in BOOLEAN_WORDS:
        return "yes" if BOOLEAN_WORDS[key] else "no"
    return float(key) if _DECIMAL.fullmatch(key) else key


def level_as_number(label: str) -> float | None:
    """Return the number whose level has this label, or None if no number's has."""
    key = _loose_key(label)
    return key if isinstance(key, float) else None


@lru_cache(_CACHE_SIZE)
def natural_sort_key(label: str) -> tuple[bool, float, tuple[str, ...], str]:
    """Return a key that sorts numbers by size, and then text, with N2 before N10."""
    key = _loose_key(label)
    if isinstance(key, float):
        return False, key, (), label
    parts = re.split(r"([0-9]+)", normalize_label(label))
    return True, 0, tuple(part.zfill(20) if part.isdigit() else part for part in parts), label


def count_codes(codes: IntArray, size: int) -> IntArray:
    """Count the rows with each code from 0 to size - 1. Blank and unknown rows are not counted."""
    return np.bincount(np.subtract(codes, UNKNOWN_CODE, dtype=np.intp), minlength=size + 2)[2:]


def merge_spellings(spellings: Sequence[str], counts: IntArray) -> tuple[IntArray, list[str]]:
    """Return each spelling's level (-1 if unused), and each level's most common spelling."""
    level_by_key: dict[str, int] = {}
    labels: list[str] = []
    level_codes = np.full(len(spellings), BLANK_CODE)
    used: list[int] = np.flatnonzero(counts).tolist()
    for code in sorted(used, key=lambda code: (-counts[code], spellings[code])):
        level_codes[code] = level_by_key.setdefault(normalize_label(spellings[code]), len(labels))
        if level_codes[code] == len(labels):
            labels.append(" ".join(unicodedata.normalize("NFC", spellings[code]).split()))
    return level_codes, labels


@dataclass(frozen=True)
class Levels:
    """A categorical variable: its labels, and a code for each row."""

    codes: IntArray  # an index into labels, or BLANK_CODE
    labels: tuple[str, ...]

    @classmethod
    def from_spellings(cls, codes: IntArray, spellings: Sequence[str]) -> Self:
        """Build levels from indices into `spellings`, merging those that normalize alike."""
        level_codes, labels = merge_spellings(spellings, count_codes(codes, len(spellings)))
        return cls(np.append(level_codes, BLANK_CODE)[codes], tuple(labels))

    @classmethod
    def from_numbers(cls, numbers: FloatArray) -> Self:
        codes, values = pd.factorize(numbers, sort=True)
        return cls(codes, tuple(map(format_plain_number, values.tolist())))

    def counts(self) -> dict[str, int]:
        """Return the number of rows at each level that occurs, in natural order."""
        counts = count_codes(self.codes, len(self.labels)).tolist()
        by_label = {label: count for label, count in zip(self.labels, counts, strict=True) if count}
        return {label: by_label[label] for label in sorted(by_label, key=natural_sort_key)}

    def cells(self) -> TextArray:
        """Return each row's label."""
        return pa.array(self.labels, pa.string()).take(pa.array(self.codes, mask=self.codes < 0))

    def positions_in(self, known: Sequence[str]) -> IntArray:
        """Return each row's index among the known labels, or BLANK_CODE, or UNKNOWN_CODE."""
        exact = {normalize_label(label): index for index, label in enumerate(known)}
        keys = [_loose_key(label) for label in known]
        key_counts = Counter(keys)
        loose = {key: index for index, key in enumerate(keys) if key_counts[key] == 1}
        indices = [
            exact.get(normalize_label(label), loose.get(_loose_key(label), UNKNOWN_CODE))
            for label in self.labels
        ]
        return np.array([*indices, BLANK_CODE])[self.codes]
