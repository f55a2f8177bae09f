"""Sorting and downloading long tables. A sort is a key, with "-" before it for descending order."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import F, QuerySet
from django.http import HttpRequest

from appraisal.arrays import IntArray

Records = TypeVar("Records", bound=QuerySet[Any])


def wants_full_table(request: HttpRequest, name: str) -> bool:
    """Return whether the request asks to download every row of the named table."""
    return request.GET.get("whole") == name


def requested_sort(request: HttpRequest, keys: Collection[str], default: str) -> str:
    sort = request.GET.get("sort", "")
    return sort if sort.removeprefix("-") in keys else default


def sort_queryset(records: Records, fields: Mapping[str, str], sort: str) -> Records:
    """Order by the field that `fields` gives for the sort. Nulls go last, and ties newest first."""
    name = fields[sort.removeprefix("-")]
    descending = sort.startswith("-")
    if name == "id":  # a plain order, so that the index is used
        return records.order_by("-id" if descending else "id")
    direction = F(name).desc if descending else F(name).asc
    return records.order_by(direction(nulls_last=True), "-id")


def sort_indices(keys: pa.Array | pa.ChunkedArray, sort: str) -> IntArray:
    direction = "descending" if sort.startswith("-") else "ascending"
    return np.asarray(pc.array_sort_indices(keys, direction), np.intp)
