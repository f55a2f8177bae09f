"""Rows that belong together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from appraisal.arrays import BoolArray, IntArray
from appraisal.tables.levels import Levels, natural_order

BLANK_GROUP = "(blank)"


def group_codes(*keys: NDArray[Any]) -> IntArray:
    """Equal for rows that agree in every key, and numbered from 0 in order of appearance."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        own, values = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def is_first(codes: IntArray) -> BoolArray:
    """Each group's first row, given codes from group_codes."""
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def members(levels: Levels) -> Iterator[tuple[str, IntArray]]:
    """Each level's rows, in natural order. The blanks are a group too."""
    order = np.argsort(levels.codes, kind="stable")
    codes, starts = np.unique(levels.codes[order], return_index=True)
    labels = [*levels.labels, BLANK_GROUP]
    found = zip((labels[code] for code in codes), np.split(order, starts[1:]), strict=False)
    yield from sorted(found, key=lambda group: natural_order(group[0]))
