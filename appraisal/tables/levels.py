"""Categories: which spellings are the same level."""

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
from appraisal.tables.numbers import plain_number

TRUTHS = {"y": 1.0, "yes": 1.0, "true": 1.0, "n": 0.0, "no": 0.0, "false": 0.0}
MOST_LEVELS = 3_000  # a column with more is an id or an address, not a category
BLANK = -1
UNKNOWN = -2
_REMEMBERED = 2**15  # labels: the same ones come up in every fold, group and block of parcels
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


@lru_cache(_REMEMBERED)
def fold(label: str) -> str:
    """Case, stray spaces and a closing full stop make no new level. A leading zero does."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


@lru_cache(_REMEMBERED)
def _meaning(label: str) -> str | float:
    """What another file's spelling of the level shares with it: 2.50 and 2.5, Y and Yes."""
    key = fold(label)
    if key in TRUTHS:
        return "yes" if TRUTHS[key] else "no"
    return float(key) if _DECIMAL.fullmatch(key) else key


@lru_cache(_REMEMBERED)
def natural_order(label: str) -> tuple[bool, float, tuple[str, ...], str]:
    """Numbers by size, then text with N2 before N10."""
    meaning = _meaning(label)
    if isinstance(meaning, float):
        return False, meaning, (), label
    return (
        True,
        0,
        tuple(part.zfill(20) if part.isdigit() else part for part in _runs(label)),
        label,
    )


def _runs(label: str) -> list[str]:
    return re.split(r"([0-9]+)", fold(label))


def count_codes(codes: IntArray, size: int) -> IntArray:
    """The rows at each position. BLANK and UNKNOWN are not counted."""
    return np.bincount(np.subtract(codes, UNKNOWN, dtype=np.intp), minlength=size + 2)[2:]


def merge_spellings(spellings: Sequence[str], counts: IntArray) -> tuple[IntArray, list[str]]:
    """Each spelling's level (BLANK if not in use), and each level's commonest spelling."""
    positions: dict[str, int] = {}
    labels: list[str] = []
    recode = np.full(len(spellings), BLANK)
    in_use: list[int] = np.flatnonzero(counts).tolist()
    for code in sorted(in_use, key=lambda code: (-counts[code], spellings[code])):
        recode[code] = positions.setdefault(fold(spellings[code]), len(labels))
        if recode[code] == len(labels):
            labels.append(" ".join(unicodedata.normalize("NFC", spellings[code]).split()))
    return recode, labels


@dataclass(frozen=True)
class Levels:
    """A category's value in each row."""

    codes: IntArray  # a position in labels, or BLANK
    labels: tuple[str, ...]

    @classmethod
    def from_spellings(cls, codes: IntArray, spellings: Sequence[str]) -> Self:
        recode, labels = merge_spellings(spellings, count_codes(codes, len(spellings)))
        return cls(np.append(recode, BLANK)[codes], tuple(labels))

    @classmethod
    def from_numbers(cls, numbers: FloatArray) -> Self:
        codes, values = pd.factorize(numbers, sort=True)
        return cls(codes, tuple(map(plain_number, values.tolist())))

    def counts(self) -> dict[str, int]:
        """The rows at each level that occurs, in natural order."""
        counts = count_codes(self.codes, len(self.labels))
        found = {label: int(n) for label, n in zip(self.labels, counts, strict=True) if n}
        return {label: found[label] for label in sorted(found, key=natural_order)}

    def cells(self) -> TextArray:
        """Each row's label."""
        return pa.array(self.labels, pa.string()).take(pa.array(self.codes, mask=self.codes < 0))

    def positions_in(self, known: Sequence[str]) -> IntArray:
        """Each row's position among the known levels, or BLANK, or UNKNOWN."""
        exact = {fold(label): position for position, label in enumerate(known)}
        meanings = [_meaning(label) for label in known]
        shared = Counter(meanings)
        loose = {meaning: at for at, meaning in enumerate(meanings) if shared[meaning] == 1}
        found = [exact.get(fold(text), loose.get(_meaning(text), UNKNOWN)) for text in self.labels]
        return np.array([*found, BLANK])[self.codes]
