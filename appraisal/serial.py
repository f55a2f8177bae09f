"""Frozen dataclasses to JSON data and back."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import pydantic
import pydantic_core

T = TypeVar("T")


@cache
def _adapter(kind: Any) -> pydantic.TypeAdapter[Any]:
    # Wrapped, because a bare dataclass takes no configuration. JSON has no NaN, so it is text.
    config = pydantic.ConfigDict(ser_json_inf_nan="strings")
    return pydantic.TypeAdapter(tuple[kind], config=config)


def to_data(value: object) -> dict[str, Any]:
    kind: Any = type(value)
    data: dict[str, Any] = json.loads(_adapter(kind).dump_json((value,)))[0]
    return data


def from_data(kind: Callable[..., T], data: object) -> T:
    """Raises ValueError if the data does not fit."""
    value: T = _adapter(kind).validate_python((data,))[0]
    return value


def to_plain(value: object) -> Any:
    """For other programs to read: null where a figure does not exist."""
    return json.loads(pydantic_core.to_json(value, inf_nan_mode="null"))
