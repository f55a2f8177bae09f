"""Tables that a page shows only part of. The address says how to sort one, or asks for it whole."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import F, QuerySet
from django.http import HttpRequest

from appraisal.arrays import IntArray

Records = TypeVar("Records", bound=QuerySet[Any])


def wanted_whole(request: HttpRequest, name: str) -> bool:
    return request.GET.get("whole") == name


def sort_asked(request: HttpRequest, keys: Collection[str], usual: str) -> str:
    """One of the keys, with a minus before it for the largest first."""
    asked = request.GET.get("sort", "")
    return asked if asked.removeprefix("-") in keys else usual


def ordered(records: Records, fields: Mapping[str, str], sort: str) -> Records:
    """Blanks come last either way, and ties from the newest."""
    name = fields[sort.removeprefix("-")]
    if name == "id":  # so that the index serves
        return records.order_by("-id" if sort[0] == "-" else "id")
    direction = F(name).desc if sort[0] == "-" else F(name).asc
    return records.order_by(direction(nulls_last=True), "-id")


def order_of(keys: pa.Array | pa.ChunkedArray, sort: str) -> IntArray:
    direction = "descending" if sort[0] == "-" else "ascending"
    return np.asarray(pc.array_sort_indices(keys, direction), np.intp)
