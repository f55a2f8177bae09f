"""What to fit, and its TOML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w

from appraisal import formatting, versions
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import lags_in, with_lags
from appraisal.formula.response import Response
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import MAX_LEVELS, parse_term
from appraisal.sales.sample import Sample
from appraisal.sales.transfers import Transfers
from appraisal.serialization import (
    describe_validation_error,
    from_data,
    parse_toml,
    stored_as,
    to_data,
)
from appraisal.tables.names import american_spelling
from appraisal.tables.table import Table
from appraisal.tables.text import decode

MAX_BYTES = 8 * 2**20
MAX_TERMS = 1_000
MAX_LETTERS = 200_000  # in all of its expressions
DECISIONS = ("edits", "screens", "time")
_EXPECTED = {
    "terms": 'a list of expressions in quotes, like ["area", "category(quality)"]',
    "constant": "true or false",
    "robust": "true or false",
    "equity": "true or false",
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
    method: Literal["enter", "stepwise", "forward", "backward"] = "enter"
    enter_p: float = 0.05
    remove_p: float = 0.10
    constant: bool = True
    weight: str | None = None
    robust: bool = False
    errors: Literal["ordinary", "robust"] = "ordinary"
    level: Literal["median", "mean", "total"] = "median"
    group_by: str | None = None
    group_least: int = 30
    holdout: float = 0  # the share of the latest sales to test on as well
    # Of a market model alone.
    location: Literal["comparables", "surface", "areas"] = "comparables"
    # The term that is the neighborhood, if its name does not say so.
    neighborhood: Annotated[str | None, stored_as("neighbourhood")] = None
    equity: bool = True
    terms: tuple[str, ...]
    options: tuple[TermOptions, ...] = ()  # of each term in turn; in a file, beside the term

    def __post_init__(self) -> None:
        if not self.terms:
            raise AppraisalError("The model has no terms. Add at least one, such as living area.")
        if all(options == TermOptions() for options in self.options):
            object.__setattr__(self, "options", ())  # so that equal meanings compare equal
        if len(self.terms) > MAX_TERMS:
            raise AppraisalError(f"A model can have at most {MAX_TERMS:,} terms.")
        super().__post_init__()
        for role in ("latitude", "longitude", "x", "y", "neighborhood", "group_by", "weight"):
            if (text := getattr(self, role)) is not None:
                with error_context(role):
                    parse_expression(text)
        listed = sum(max(len(each.levels), len(each.fixed_levels)) for each in self.options)
        for number, text in enumerate(self.terms, 1):
            with error_context(f"term {number}"):
                lags_in((shape := parse_term(text)).nodes)
                listed += len(shape.knots)
        if listed > MAX_LEVELS:
            raise AppraisalError(f"The terms can name at most {MAX_LEVELS:,} knots and levels.")
        if not 0 < self.enter_p < 1 or not 0 < self.remove_p < 1:
            raise AppraisalError("The p to enter and the p to remove must be between 0 and 1.")
        if self.method == "stepwise" and self.enter_p >= self.remove_p:
            raise AppraisalError("The p to enter must be below the p to remove.")
        if not 0 <= self.holdout <= 0.5:
            raise AppraisalError("holdout is a share of the sales, from 0 to 0.5.")
        if self.form == "hybrid" and self.method != "enter":
            raise AppraisalError("A hybrid model takes all its terms. Select them in another form.")

    def options_of(self, term: int) -> TermOptions:
        return self.options[term] if term < len(self.options) else TermOptions()

    @property
    def response(self) -> Response:
        plain = super().response
        return Response.of(
            parse_expression(self.price), self.form == "multiplicative" and not plain.logged
        )

    @property
    def in_logs(self) -> bool:
        """Whether its R² is of logarithms."""
        return self.form == "market" or self.response.logged

    def transfers(self, table: Table) -> Transfers:
        found = super().transfers(table)
        nodes = [node for text in self.terms for node in parse_term(text).nodes]
        return replace(found, table=with_lags(found.table, nodes, self.date_node))

    def on(self, sample: Sample) -> Self:
        """With the sample's decisions. A market model with a time index of its own keeps that."""
        own_index = self.form == "market" and self.time is None
        return replace(
            self,
            edits=sample.edits,
            screens=sample.screens,
            time=None if own_index else sample.time,
        )

    def with_terms(self, terms: Sequence[tuple[str, TermOptions]]) -> Self:
        options = tuple(options for _, options in terms)
        return replace(self, terms=tuple(text for text, _ in terms), options=options)

    @property
    def terms_with_options(self) -> list[tuple[str, TermOptions]]:
        return [(text, self.options_of(at)) for at, text in enumerate(self.terms)]

    def as_dict(self) -> dict[str, Any]:
        """JSON-ready, without the keys that are at their defaults."""
        data = to_data(self, without_defaults=True)
        data.pop("options", None)
        data["terms"] = [
            {"term": text} | given if (given := to_data(options, without_defaults=True)) else text
            for text, options in self.terms_with_options
        ]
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
        return tomli_w.dumps(versions.SPECIFICATION.stamp | self.as_dict() | dated, indent=2)


def decisions_of(sample: Sample) -> dict[str, Any]:
    return {key: getattr(sample, key) for key in DECISIONS}


def without_decisions(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in DECISIONS}


def check_extent(data: Mapping[str, Any]) -> None:
    """Before any is parsed, since a file of nothing but expressions would take minutes."""
    texts = [
        each.get(inner) if isinstance(each, dict) else each
        for key, inner in (("terms", "term"), ("edits", "expression"), ("screens", "keep"))
        if isinstance(data.get(key), list)
        for each in data[key]
    ]
    if sum(len(text) for text in texts if isinstance(text, str)) > MAX_LETTERS:
        raise AppraisalError(f"The expressions come to more than {MAX_LETTERS:,} characters.")


def specification_from(data: Mapping[str, Any]) -> Specification:
    data = versions.SPECIFICATION.opened(data)
    known = [field.name for field in fields(Specification) if field.name != "options"]
    given = {american_spelling(key.strip().lower()): value for key, value in data.items()}
    for key in given.keys() - known:
        hint = (
            formatting.did_you_mean(key, known)
            or f" The keys are {formatting.comma_list(known, 20)}."
        )
        raise AppraisalError(f'The specification has an unknown key "{key}".{hint}')
    if len(given) < len(data):
        raise AppraisalError("The specification gives one key twice, with different spellings.")
    for key in ("id", "terms"):
        if isinstance(given.get(key), str):
            given[key] = [given[key]]
    for key in ("form", "method", "errors", "level", "location"):
        if isinstance(given.get(key), str):
            given[key] = given[key].strip().lower()
    if isinstance(terms := given.get("terms"), list) and any(isinstance(t, dict) for t in terms):
        tables = [dict(term) if isinstance(term, dict) else {"term": term} for term in terms]
        given |= {"terms": [table.pop("term", None) for table in tables], "options": tables}
    if isinstance(given.get("valuation_date"), int | float):
        raise AppraisalError(f"valuation_date must be {_EXPECTED['valuation_date']}.")
    check_extent(given)
    try:
        return from_data(Specification, given)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][1])
        if key in (*DECISIONS, "options") or problem["type"].startswith(
            ("literal", "float", "int")
        ):
            place = describe_validation_error(error).replace("options", "term", 1)
            message = f"The specification has a mistake at {place}."
        elif problem["type"] == "missing":
            message = f'The specification needs the key "{key}".'
        else:
            message = f"{key} must be {_EXPECTED.get(key, 'text in quotes')}."
        raise AppraisalError(message) from error


def read_specification(content: bytes) -> Specification:
    if len(content) > MAX_BYTES:
        raise AppraisalError("The file is over 8 MB, so it is not a specification.")
    return specification_from(parse_toml(decode(content), "The specification"))
