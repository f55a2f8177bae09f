"""What to fit, and its TOML file."""

import datetime as dt
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import pydantic
import tomli_w

from appraisal import wording
from appraisal.errors import AppraisalError
from appraisal.formula.functions import check_calls
from appraisal.formula.syntax import Node, parse
from appraisal.formula.terms import parse_term
from appraisal.tables.text import decode

MAX_BYTES = 2**20
MAX_TERMS = 1_000
_EXPECTED = {
    "terms": 'a list of expressions in quotes, like ["area", "category(quality)"]',
    "constant": "true or false",
    "valuation_date": "a date like 2025-01-01",
}


@dataclass(frozen=True, kw_only=True)
class Specification:
    name: str = ""
    form: str = "additive"
    id: tuple[str, ...] = ()
    price: str
    date: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    x: str | None = None
    y: str | None = None
    valuation_date: dt.date | None = None
    keep: str | None = None
    method: str = "enter"
    constant: bool = True
    group_by: str | None = None
    terms: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.terms:
            raise AppraisalError("The model has no terms. Add at least one, such as living area.")
        if len(self.terms) > MAX_TERMS:
            raise AppraisalError(f"A model can have at most {MAX_TERMS:,} terms.")
        roles = ("price", "date", "keep", "latitude", "longitude", "x", "y", "group_by")
        for role, text in [(r, getattr(self, r)) for r in roles] + [("id", t) for t in self.id]:
            if text is not None:
                with concerning(role):
                    parse_role(text)
        for number, text in enumerate(self.terms, 1):
            with concerning(f"term {number}"):
                parse_term(text)

    @property
    def date_node(self) -> Node | None:
        return None if self.date is None else parse(self.date)

    def as_dict(self) -> dict[str, Any]:
        """JSON-ready, without the keys that are at their defaults."""
        data = _ADAPTER.dump_python(self, mode="json", exclude_defaults=True)
        if len(self.id) == 1:
            data["id"] = self.id[0]
        return {"name": self.name, "form": self.form} | dict(data)

    def as_toml(self) -> str:
        dated = {"valuation_date": self.valuation_date} if self.valuation_date else {}
        return tomli_w.dumps(self.as_dict() | dated, indent=2)


_ADAPTER = pydantic.TypeAdapter(Specification)


def parse_role(text: str) -> Node:
    check_calls(node := parse(text))
    return node


@contextmanager
def concerning(part: str) -> Iterator[None]:
    """Say which part of the specification a refusal is about."""
    try:
        yield
    except AppraisalError as error:
        error.args = (f"{part[0].upper()}{part[1:]}: {error}",)
        raise


def specification_from(data: Mapping[str, Any]) -> Specification:
    known = [field.name for field in fields(Specification)]
    given = {key.strip().lower(): value for key, value in data.items()}
    for key in given.keys() - known:
        hint = wording.did_you_mean(key, known) or f" The keys are {wording.listing(known, 20)}."
        raise AppraisalError(f'The specification has an unknown key "{key}".{hint}')
    if len(given) < len(data):
        raise AppraisalError("The specification gives one key twice, in different cases.")
    for key in ("id", "terms"):
        if isinstance(given.get(key), str):
            given[key] = [given[key]]
    for key in ("form", "method"):
        if isinstance(given.get(key), str):
            given[key] = given[key].strip().lower()
    if isinstance(given.get("valuation_date"), int | float):
        raise AppraisalError(f"valuation_date must be {_EXPECTED['valuation_date']}.")
    try:
        return _ADAPTER.validate_python(given)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] == "missing":
            raise AppraisalError(f'The specification needs the key "{key}".') from error
        raise AppraisalError(f"{key} must be {_EXPECTED.get(key, 'text in quotes')}.") from error


def read_specification(content: bytes) -> Specification:
    if len(content) > MAX_BYTES:
        raise AppraisalError("The file is over 1 MB, so it is not a specification.")
    try:
        return specification_from(tomllib.loads(decode(content)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AppraisalError(f"The specification is not valid TOML: {error}.") from error
