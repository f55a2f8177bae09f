"""Frozen dataclasses to JSON or TOML data, and back."""

import json
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, TypeVar

import pydantic
import pydantic_core

from appraisal.errors import AppraisalError

T = TypeVar("T")
_NESTED = (list, dict)
# tomllib takes minutes over one long dotted key.
_ENDLESS_KEY = re.compile(
    r"""(?m)(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){51}"""
)


@cache
def _adapter(kind: Any) -> pydantic.TypeAdapter[Any]:
    # Wrapped, because a bare dataclass takes no configuration. JSON has no NaN, so it is text.
    config = pydantic.ConfigDict(
        ser_json_inf_nan="strings", ser_json_bytes="base64", val_json_bytes="base64", extra="forbid"
    )
    return pydantic.TypeAdapter(tuple[kind], config=config)


def to_data(value: object, without_defaults: bool = False) -> dict[str, Any]:
    kind: Any = type(value)
    text = _adapter(kind).dump_json((value,), exclude_defaults=without_defaults)
    data: dict[str, Any] = pydantic_core.from_json(text)[0]
    return data


def from_data(kind: Callable[..., T], data: object, keep_order: bool = False) -> T:
    """Raises ValueError if the data does not fit. A kind with a FORMAT has its version checked.

    PostgreSQL does not keep the order of keys, so they are sorted, to read alike from any store.
    """
    if isinstance(data, dict) and (form := getattr(kind, "FORMAT", None)):
        data = form.opened(data)
    value: T = _adapter(kind).validate_python((data if keep_order else _sorted(data),))[0]
    return value


def _sorted(data: object) -> object:
    """Most of the data is numbers and text, which are not worth a call each."""
    if isinstance(data, list):
        return [_sorted(part) if isinstance(part, _NESTED) else part for part in data]
    if isinstance(data, dict):
        return {
            key: _sorted(part) if isinstance(part := data[key], _NESTED) else part
            for key in _in_order(tuple(data))
        }
    return data


@lru_cache(maxsize=64)  # the rows of a table all have the same keys
def _in_order(keys: tuple[str, ...]) -> list[str]:
    return sorted(keys, key=lambda key: key.zfill(20) if key.isdecimal() else key)


def to_plain(value: object) -> Any:
    """For other programs to read: null where a figure does not exist."""
    return json.loads(pydantic_core.to_json(value, inf_nan_mode="null"))


def parse_toml(text: str, what: str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):
        raise AppraisalError(f"{what} has a key with more than 50 dots in it.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise AppraisalError(f"{what} is not valid TOML: {error}.") from error


def from_toml(kind: Callable[..., T], text: str, what: str) -> T:
    try:
        return from_data(kind, parse_toml(text, what))
    except pydantic.ValidationError as error:
        raise AppraisalError(f"{what} has a mistake at {first_problem(error)}.") from error


def first_problem(error: pydantic.ValidationError) -> str:
    problem = error.errors()[0]
    place = " ".join(
        str(part + 1 if isinstance(part, int) else part) for part in problem["loc"][1:]
    )
    unknown = problem["type"] == "unexpected_keyword_argument"
    return f"{place}: {'there is no such key' if unknown else problem['msg'].lower()}"
