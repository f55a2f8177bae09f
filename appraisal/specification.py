"""A specification says which model to fit. It is read from and written as TOML or JSON data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w

from appraisal import formatting, versions
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import add_lag_columns, lags_in
from appraisal.formula.response import Response
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import MAX_TERM_LEVELS, parse_term
from appraisal.sales.description import describe_sample
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.transfers import Transfers
from appraisal.serialization import (
    describe_validation_error,
    from_data,
    parse_toml,
    stored_as,
    to_data,
)
from appraisal.tables.encoding import decode_text
from appraisal.tables.names import american_spelling
from appraisal.tables.table import Table

MAX_SPECIFICATION_BYTES = 8 * 2**20
MAX_TERMS = 1_000
# The sample's dictionary and decisions, which belong to the project.
DECISION_KEYS = ("columns", "edits", "screens", "time")
_MAX_CHARACTERS = 200_000  # in all of its expressions
_EXPECTED = {
    "terms": 'a list of expressions in quotes, like ["area", "category(quality)"]',
    "constant": "true or false",
    "robust": "true or false",
    "equity": "true or false",
    "valuation_date": "a date like 2025-01-01",
}


def _accept_british_spelling(cls: Any) -> Any:
    """Let the constructor also take `neighbourhood=`, which is that key's spelling in files."""
    init = cls.__init__

    @wraps(init)
    def init_with_either_spelling(self: Any, **keys: Any) -> None:
        if "neighbourhood" in keys:
            keys["neighborhood"] = keys.pop("neighbourhood")
        init(self, **keys)

    cls.__init__ = init_with_either_spelling
    return cls


@_accept_british_spelling
@dataclass(frozen=True, kw_only=True)
class Specification(SampleDefinition):
    """A sample of sales, and the model to fit to them. docs/specifications.md has every key."""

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
    level: Literal["median", "mean", "total"] = "median"  # the ratio that is corrected to 1
    group_by: str | None = None
    group_least: int = 30  # the fewest sales for a group to have its own equation
    holdout: float = 0  # the share of the latest sales to test on as well
    # The next three apply only to a market model.
    location: Literal["comparables", "surface", "areas"] = "comparables"
    # The term that is the neighborhood, if its name does not say so.
    neighborhood: Annotated[str | None, stored_as("neighbourhood")] = None
    equity: bool = True
    terms: tuple[str, ...]
    options: tuple[TermOptions, ...] = ()  # one for each term; a file has them beside the term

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
        named = sum(max(len(o.levels), len(o.fixed_levels)) for o in self.options)
        for number, text in enumerate(self.terms, 1):
            with error_context(f"term {number}"):
                parsed = parse_term(text)
                lags_in(parsed.nodes)  # refuses a malformed lag
                named += len(parsed.knots)
        if named > MAX_TERM_LEVELS:
            limit = f"{MAX_TERM_LEVELS:,} knots and levels"
            raise AppraisalError(f"The terms can name at most {limit}.")
        if not 0 < self.enter_p < 1 or not 0 < self.remove_p < 1:
            raise AppraisalError("The p to enter and the p to remove must be between 0 and 1.")
        if self.method == "stepwise" and self.enter_p >= self.remove_p:
            raise AppraisalError("The p to enter must be below the p to remove.")
        if not 0 <= self.holdout <= 0.5:
            raise AppraisalError("holdout is a share of the sales, from 0 to 0.5.")
        if self.form == "hybrid" and self.method != "enter":
            raise AppraisalError("A hybrid model takes all its terms. Select them in another form.")

    def term_options(self, position: int) -> TermOptions:
        return self.options[position] if position < len(self.options) else TermOptions()

    @property
    def response(self) -> Response:
        """The dependent variable. A multiplicative model takes its logarithm, unless it is one."""
        needs_log = self.form == "multiplicative" and not super().response.is_log
        return Response.from_node(parse_expression(self.price), needs_log)

    @property
    def is_logarithmic(self) -> bool:
        """Whether its R² is of logarithms."""
        return self.form == "market" or self.response.is_log

    def read_transfers(self, table: Table) -> Transfers:
        """Return the sample's transfers, with the lagged columns that the terms need."""
        transfers = super().read_transfers(table)
        nodes = [node for text in self.terms for node in parse_term(text).nodes]
        return replace(transfers, table=add_lag_columns(transfers.table, nodes, self.date_node))

    def with_dictionary_for(self, table: Table) -> Self:
        """Return a copy in which each column that it reads has a definition, suggested if new."""
        nodes = [node for text in self.terms for node in parse_term(text).nodes]
        others = (self.latitude, self.longitude, self.x, self.y, self.group_by, self.weight)
        nodes += map(parse_expression, filter(None, others))
        return describe_sample(table, self, nodes)

    def with_decisions_from(self, sample: SampleDefinition) -> Self:
        """Return a copy with the sample's decisions. A market model that fits time still does."""
        fits_time = self.form == "market" and self.time is None
        time = None if fits_time else sample.time
        return replace(replace(self, **sample_decisions(sample)), time=time)

    def with_terms(self, terms: Sequence[tuple[str, TermOptions]]) -> Self:
        options = tuple(options for _, options in terms)
        return replace(self, terms=tuple(text for text, _ in terms), options=options)

    def with_added_term(self, text: str) -> Self:
        return self.with_terms([*self.terms_with_options, (text, TermOptions())])

    def with_term(self, position: int, text: str, options: TermOptions | None = None) -> Self:
        """Return a copy with one term replaced. It keeps its options, unless others are passed."""
        terms = self.terms_with_options
        terms[position] = text, options or self.term_options(position)
        return self.with_terms(terms)

    @property
    def terms_with_options(self) -> list[tuple[str, TermOptions]]:
        return [(text, self.term_options(i)) for i, text in enumerate(self.terms)]

    def as_dict(self) -> dict[str, Any]:
        """Return JSON data in the layout of the TOML file, without keys at their defaults."""
        data = to_data(self, without_defaults=True)
        data.pop("options", None)
        for i, (text, options) in enumerate(self.terms_with_options):
            if option_data := to_data(options, without_defaults=True):
                data["terms"][i] = {"term": text} | option_data
        if len(self.id) == 1:
            data["id"] = self.id[0]
        for key, tag in (("edits", "edit"), ("screens", "rule")):
            if key in data:  # a step's tag was dropped as a default, but it says what the step is
                steps = zip(getattr(self, key), data.pop(key), strict=True)
                data[key] = [{tag: getattr(step, tag)} | step_data for step, step_data in steps]
        return {"name": self.name, "form": self.form} | data

    def as_toml(self) -> str:
        dated = {"valuation_date": self.valuation_date} if self.valuation_date else {}
        return tomli_w.dumps(versions.SPECIFICATION.stamp | self.as_dict() | dated, indent=2)


def sample_decisions(sample: SampleDefinition) -> dict[str, Any]:
    """Return the sample's dictionary, edits, screens and time adjustment, as keyword arguments."""
    return {key: getattr(sample, key) for key in DECISION_KEYS}


def without_decisions(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key not in DECISION_KEYS}


def check_expression_length(data: Mapping[str, Any]) -> None:
    """Refuse a specification's data before it is parsed, if parsing could take minutes."""
    expressions = [
        item.get(expression_key) if isinstance(item, dict) else item
        for key, expression_key in (("terms", "term"), ("edits", "expression"), ("screens", "keep"))
        if isinstance(data.get(key), list)
        for item in data[key]
    ]
    if sum(len(text) for text in expressions if isinstance(text, str)) > _MAX_CHARACTERS:
        raise AppraisalError(f"The expressions come to more than {_MAX_CHARACTERS:,} characters.")


def read_specification(content: bytes) -> Specification:
    """Read a specification from the content of a TOML file."""
    if len(content) > MAX_SPECIFICATION_BYTES:
        raise AppraisalError("The file is over 8 MB, so it is not a specification.")
    return specification_from_dict(parse_toml(decode_text(content), "The specification"))


def specification_from_dict(data: Mapping[str, Any]) -> Specification:
    """Build a specification from data that a user wrote, or that `as_dict` returned."""
    values = _normalize_keys(versions.SPECIFICATION.check_and_unstamp(data))
    for key in ("id", "terms"):
        if isinstance(values.get(key), str):
            values[key] = [values[key]]
    for key in ("form", "method", "errors", "level", "location"):
        if isinstance(values.get(key), str):
            values[key] = values[key].strip().lower()
    terms = values.get("terms")
    if isinstance(terms, list) and any(isinstance(term, dict) for term in terms):
        values["options"] = [dict(t) if isinstance(t, dict) else {"term": t} for t in terms]
        values["terms"] = [options.pop("term", None) for options in values["options"]]
    if isinstance(values.get("valuation_date"), int | float):  # pydantic would read a timestamp
        raise AppraisalError(f"valuation_date must be {_EXPECTED['valuation_date']}.")
    check_expression_length(values)
    try:
        return from_data(Specification, values)
    except pydantic.ValidationError as error:
        raise AppraisalError(_describe_mistake(error)) from error


def _normalize_keys(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the data with its keys in lowercase and American spelling. Refuse an unknown key."""
    known = [field.name for field in fields(Specification) if field.name != "options"]
    values = {american_spelling(key.strip().lower()): value for key, value in data.items()}
    for key in values:
        if key not in known:
            all_keys = f" The keys are {formatting.comma_list(known, 20)}."
            hint = formatting.did_you_mean(key, known) or all_keys
            raise AppraisalError(f'The specification has an unknown key "{key}".{hint}')
    if len(values) < len(data):
        raise AppraisalError("The specification gives one key twice, with different spellings.")
    return values


def _describe_mistake(error: pydantic.ValidationError) -> str:
    problem = error.errors()[0]
    key = str(problem["loc"][1])
    is_choice_or_number = problem["type"].startswith(("literal", "float", "int"))
    if key in (*DECISION_KEYS, "options") or is_choice_or_number:
        place = describe_validation_error(error).replace("options", "term", 1)
        return f"The specification has a mistake at {place}."
    if problem["type"] == "missing":
        return f'The specification needs the key "{key}".'
    return f"{key} must be {_EXPECTED.get(key, 'text in quotes')}."
