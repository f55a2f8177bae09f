"""Group rows by their keys or levels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from appraisal.arrays import BoolArray, IntArray
from appraisal.tables.levels import Levels, natural_sort_key

BLANK_GROUP = "(blank)"


def group_codes(*keys: NDArray[Any]) -> IntArray:
    """Number the groups of rows that agree in every key, from 0, in order of first appearance."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        key_codes, uniques = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(uniques) + key_codes)[0]
    return codes


def is_first_in_group(codes: IntArray) -> BoolArray:
    """Return which rows are the first of their group. The codes must come from group_codes."""
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def rows_by_level(levels: Levels) -> Iterator[tuple[str, IntArray]]:
    """Yield each level's label and rows, in natural order. The blanks are a group too."""
    order = np.argsort(levels.codes, kind="stable")
    codes, starts = np.unique(levels.codes[order], return_index=True)
    labels = [*levels.labels, BLANK_GROUP]
    groups = zip((labels[code] for code in codes), np.split(order, starts[1:]), strict=False)
    yield from sorted(groups, key=lambda group: natural_sort_key(group[0]))
