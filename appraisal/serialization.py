"""Frozen dataclasses to JSON or TOML data, and back."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from typing import Any, Literal, TypeVar, get_type_hints

import pydantic
import pydantic_core

from appraisal.errors import AppraisalError

T = TypeVar("T")
_NESTED = (list, dict)
# tomllib takes minutes over one long dotted key.
_ENDLESS_KEY = re.compile(
    r"""(?m)(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){51}"""
)


def stored_as(key: str) -> Any:
    """Keep a field's released key in stored data and JSON output when its Python name differs.

    Write `name: Annotated[str, stored_as("released_key")]`. Input may use either name.
    """
    return pydantic.Field(alias=key)


def stored_fields(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields under the keys that they are stored by."""
    return {key: getattr(value, name) for name, key in _stored_keys(value.__class__).items()}


@cache
def _stored_keys(kind: Any) -> dict[str, str]:
    hints = get_type_hints(kind, include_extras=True)
    keys = {}
    for field in fields(kind):
        info = pydantic.fields.FieldInfo.from_annotation(hints[field.name])
        keys[field.name] = info.alias or field.name
    return keys


@cache
def _adapter(
    kind: Any, nan_as: Literal["strings", "null"] = "strings"
) -> pydantic.TypeAdapter[Any]:
    # The type is wrapped in a tuple because a bare dataclass takes no configuration.
    config = pydantic.ConfigDict(
        extra="forbid",
        serialize_by_alias=True,
        validate_by_name=True,
        ser_json_inf_nan=nan_as,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )
    return pydantic.TypeAdapter(tuple[kind], config=config)


def to_data(value: object, without_defaults: bool = False) -> dict[str, Any]:
    """Return a dataclass as JSON data to store. JSON has no NaN, so that becomes text."""
    kind: Any = type(value)
    text = _adapter(kind).dump_json((value,), exclude_defaults=without_defaults)
    data: dict[str, Any] = pydantic_core.from_json(text)[0]
    return data


def from_data(kind: Callable[..., T], data: object, keep_order: bool = False) -> T:
    """Build a dataclass from stored data. Raises ValueError if the data does not fit.

    A class with a FORMAT has its version checked. PostgreSQL does not preserve the order of keys,
    so they are sorted unless `keep_order` is set, to read the same from any database.
    """
    stored_format = getattr(kind, "FORMAT", None)
    if stored_format and isinstance(data, dict):
        data = stored_format.check_and_unstamp(data)
    value: T = _adapter(kind).validate_python((data if keep_order else _sorted(data),))[0]
    return value


def _sorted(data: object) -> object:
    """Sort the keys at every depth. Scalars are most of the data, so they skip the recursion."""
    if isinstance(data, list):
        return [_sorted(item) if isinstance(item, _NESTED) else item for item in data]
    if isinstance(data, dict):
        return {
            key: _sorted(data[key]) if isinstance(data[key], _NESTED) else data[key]
            for key in _in_order(tuple(data))
        }
    return data


@lru_cache(maxsize=64)  # the rows of a table all have the same keys
def _in_order(keys: tuple[str, ...]) -> list[str]:
    return sorted(keys, key=lambda key: key.zfill(20) if key.isdecimal() else key)


def to_plain(value: object) -> Any:
    """Return JSON data for other programs to read, with null in place of NaN."""
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if is_dataclass(value):
        kind: Any = type(value)
        return json.loads(_adapter(kind, "null").dump_json((value,)))[0]
    return json.loads(pydantic_core.to_json(value, inf_nan_mode="null"))


def parse_toml(text: str, what: str) -> dict[str, Any]:
    """Parse a user's TOML. `what` names the file in an error, as in "The layout"."""
    if _ENDLESS_KEY.search(text):
        raise AppraisalError(f"{what} has a key with more than 50 dots in it.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise AppraisalError(f"{what} is not valid TOML: {error}.") from error


def from_toml(kind: Callable[..., T], text: str, what: str) -> T:
    """Build a dataclass from a user's TOML."""
    try:
        return from_data(kind, parse_toml(text, what))
    except pydantic.ValidationError as error:
        raise AppraisalError(
            f"{what} has a mistake at {describe_validation_error(error)}."
        ) from error


def describe_validation_error(error: pydantic.ValidationError) -> str:
    """Describe where the first validation error is and what it is, counting items from 1."""
    problem = error.errors()[0]
    place = " ".join(
        str(part + 1 if isinstance(part, int) else part) for part in problem["loc"][1:]
    )
    unknown = problem["type"] == "unexpected_keyword_argument"
    return f"{place}: {'there is no such key' if unknown else problem['msg'].lower()}"
