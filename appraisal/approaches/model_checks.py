"""Checks that a model read from a file is one that a fit could have made. They raise ValueError.

Those here apply to every form. Each form has more in its own file_checks.py.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from appraisal.approaches.protocol import ValuationModel
from appraisal.serialization import stored_fields
from appraisal.trends.adjustment import ALL_AREAS

MAX_MAGNITUDE = 1e150  # its square is still a finite float
MAX_EXTENT = 1e15  # of a count or a coordinate


def require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("the model's parts do not agree")


def all_between(numbers: Any, low: float, high: float) -> bool:
    numbers = np.asarray(numbers, np.float64)
    return bool(((numbers >= low) & (numbers <= high)).all())


def all_bounded(bound: float, *arrays: Any) -> bool:
    """Return whether every number in the arrays is within ±`bound`. NaN is not."""
    return all(all_between(numbers, -bound, bound) for numbers in arrays)


def all_distinct(items: Sequence[object]) -> bool:
    return len(set(items)) == len(items)


def check_common_fields(model: ValuationModel, data: object) -> None:
    """Check the model's basis, and its types against the JSON `data` that it was read from."""
    _check_booleans(data, model)
    require(np.isfinite(model.basis.low_price))
    for index in filter(None, (model.basis.time_index, model.basis.fitted_time_index)):
        factors = np.array(list(index.factors.values()))
        require(ALL_AREAS in index.factors, factors.size, abs(index.first_month) < 12 * 9999)
        require(all_between(factors[~np.isnan(factors)], 1 / MAX_MAGNITUDE, MAX_MAGNITUDE))


def _check_booleans(data: object, value: Any) -> None:
    """Refuse true in place of a number, and the reverse, both of which pydantic would convert."""
    pairs: Iterable[tuple[object, Any]] = ()
    if isinstance(data, dict):
        parts = value.values() if isinstance(value, dict) else map(stored_fields(value).get, data)
        pairs = zip(data.values(), parts, strict=True)
    elif isinstance(data, list) and set(map(type, data)) & {bool, dict, list}:
        pairs = zip(data, value, strict=True)
    require(isinstance(data, bool) == isinstance(value, bool))
    for pair in pairs:
        _check_booleans(*pair)
