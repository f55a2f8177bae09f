"""What to fit, and its TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import pydantic
import tomli_w

from appraisal import wording
from appraisal.errors import AppraisalError, concerning
from appraisal.formula.functions import parse_expression
from appraisal.formula.terms import parse_term
from appraisal.sales.sample import Sample
from appraisal.serial import first_problem, from_data, parse_toml, to_data
from appraisal.tables.text import decode

MAX_BYTES = 8 * 2**20
MAX_TERMS = 1_000
DECISIONS = ("edits", "screens", "time")
_EXPECTED = {
    "terms": 'a list of expressions in quotes, like ["area", "category(quality)"]',
    "constant": "true or false",
    "valuation_date": "a date like 2025-01-01",
}


@dataclass(frozen=True, kw_only=True)
class Specification(Sample):
    name: str = ""
    form: str = "additive"
    latitude: str | None = None
    longitude: str | None = None
    x: str | None = None
    y: str | None = None
    method: str = "enter"
    constant: bool = True
    group_by: str | None = None
    terms: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.terms:
            raise AppraisalError("The model has no terms. Add at least one, such as living area.")
        if len(self.terms) > MAX_TERMS:
            raise AppraisalError(f"A model can have at most {MAX_TERMS:,} terms.")
        super().__post_init__()
        for role in ("latitude", "longitude", "x", "y", "group_by"):
            if (text := getattr(self, role)) is not None:
                with concerning(role):
                    parse_expression(text)
        for number, text in enumerate(self.terms, 1):
            with concerning(f"term {number}"):
                parse_term(text)

    def as_dict(self) -> dict[str, Any]:
        """JSON-ready, without the keys that are at their defaults."""
        data = to_data(self, without_defaults=True)
        if len(self.id) == 1:
            data["id"] = self.id[0]
        for key, tag in (("edits", "edit"), ("screens", "rule")):
            if steps := data.pop(key, None):  # each one's kind is its default, but must be said
                data[key] = [
                    {tag: getattr(step, tag)} | each
                    for step, each in zip(getattr(self, key), steps, strict=True)
                ]
        return {"name": self.name, "form": self.form} | data

    def as_toml(self) -> str:
        dated = {"valuation_date": self.valuation_date} if self.valuation_date else {}
        return tomli_w.dumps(self.as_dict() | dated, indent=2)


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
        return from_data(Specification, given)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][1])
        if key in DECISIONS:
            message = f"The specification has a mistake at {first_problem(error)}."
        elif problem["type"] == "missing":
            message = f'The specification needs the key "{key}".'
        else:
            message = f"{key} must be {_EXPECTED.get(key, 'text in quotes')}."
        raise AppraisalError(message) from error


def read_specification(content: bytes) -> Specification:
    if len(content) > MAX_BYTES:
        raise AppraisalError("The file is over 8 MB, so it is not a specification.")
    return specification_from(parse_toml(decode(content), "The specification"))
