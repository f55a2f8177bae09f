"""One row of the builder."""

import secrets
from dataclasses import dataclass, field, fields, replace
from typing import Any

from django.http import QueryDict

from appraisal.approaches import guess_hybrid_part
from appraisal.dictionary import NO_DICTIONARY
from appraisal.errors import AppraisalError
from appraisal.formula import HYBRID_PARTS, FlagCode, parse_term
from appraisal.sales import SelectedSales, TermPreview, preview_term
from appraisal.tables import Table, format_plain_number
from models_app.modeling.forms.term_choices import (
    USES,
    TermChoices,
    choices_for,
    number_text,
    parse_level_numbers,
)

_MAX_BASES_OFFERED = 500
_FILLABLE = (FlagCode.BLANK, FlagCode.UNKNOWN_VALUE)
_FIELDS_BY_USE = {
    "category": ("base", "merge"),
    "power": ("power",),
    "rate": ("by", "merge"),
    "times": ("by",),
    "curve": ("breaks",),
    "bands": ("breaks",),
    "lookup": ("scale",),
    "lag": ("back",),
    "expression": ("expression",),
}


@dataclass(frozen=True)
class TypedOptions:
    """A term's options, as they are typed."""

    part: str = ""
    force: str = ""
    singly: str = ""
    fixed: str = ""
    least: str = ""
    most: str = ""
    order: str = ""
    levels: str = ""

    @classmethod
    def from_term(cls, data: dict[str, Any]) -> "TypedOptions":
        """Return the options of a term in a specification, as a user would type them."""

        def typed(value: Any) -> str:
            if isinstance(value, dict):
                return "; ".join(f"{level} = {typed(n)}" for level, n in value.items())
            if isinstance(value, list):
                return "; ".join(value)
            return format_plain_number(value) if isinstance(value, float) else str(value)

        return cls(**{key: typed(value) for key, value in data.items() if key != "term"})

    def data(self) -> dict[str, Any]:
        """Return the options that are filled in, as keys of a term in a specification."""
        data: dict[str, Any] = {key: value for key, value in vars(self).items() if value}
        for key in data.keys() & {"fixed", "least", "most"}:
            if key == "fixed" and "=" in self.fixed:
                data[key] = parse_level_numbers(self.fixed)
            else:
                data[key] = number_text(data[key], "A limit")
        if self.levels:
            data["levels"] = [level.strip() for level in self.levels.split(";") if level.strip()]
        return data

    @property
    def in_use(self) -> bool:
        """Whether any option is set, besides the hybrid part, which is always visible."""
        return bool(set(vars(self).values()) - {"", self.part})


@dataclass
class TermRow:
    """One term in the builder. `key` is the prefix of its fields' names."""

    choices: TermChoices
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    options: TypedOptions = field(default_factory=TypedOptions)
    text: str = ""
    error: str = ""
    has_blanks: bool = False
    likely_part: str = ""
    preview: TermPreview | None = None
    bases: dict[str, int] = field(default_factory=dict)
    uses = USES
    parts = HYBRID_PARTS

    @classmethod
    def from_term(cls, term: str | dict[str, Any], table: Table) -> "TermRow":
        data = term if isinstance(term, dict) else {"term": term}
        return cls(choices_for(data["term"], table), options=TypedOptions.from_term(data))

    @classmethod
    def from_post(cls, data: QueryDict, key: str) -> "TermRow":
        choices = TermChoices(**_posted_fields(TermChoices, data, key))
        if choices.use not in USES:
            choices = replace(choices, use="expression")
        return cls(choices, key, TypedOptions(**_posted_fields(TypedOptions, data, key)))

    def data(self) -> dict[str, Any]:
        """Return the term and its options, as a specification holds them."""
        return {"term": self.choices.text()} | self.options.data()

    def check(self, sales: SelectedSales | None) -> None:
        """Set the row's preview or its error. Without sales, only its syntax is checked."""
        choices = self.choices
        try:
            if sales and choices.use == "category" and choices.column:
                counts = sales.table.column(choices.column).levels().counts()
                self.bases = counts if len(counts) <= _MAX_BASES_OFFERED else {}
            self.text = choices.text()
            dictionary = sales.dictionary if sales else NO_DICTIONARY
            self.likely_part = guess_hybrid_part(parse_term(self.text), dictionary)
            self.options.data()
            if sales:
                self.preview = preview_term(sales, self.text)
                self.has_blanks = not self.preview.codes.isdisjoint(_FILLABLE)
        except AppraisalError as error:
            self.error = str(error)
            self.has_blanks = error.code in _FILLABLE

    @property
    def visible_fields(self) -> tuple[str, ...]:
        return _FIELDS_BY_USE.get(self.choices.use, ())

    @property
    def hidden_fields(self) -> list[tuple[str, str]]:
        """What was typed for other uses, kept in case the appraiser switches back."""
        hidden = {name for names in _FIELDS_BY_USE.values() for name in names}
        hidden -= set(self.visible_fields)
        return [(name, getattr(self.choices, name)) for name in sorted(hidden)]

    @property
    def fill_label(self) -> str:
        return "If blank, the year" if self.choices.use == "age" else "If blank"

    @property
    def offers_fill(self) -> bool:
        """Whether to ask what a blank cell stands for."""
        if self.choices.use in ("expression", "lag"):
            return False
        return bool(self.choices.fill) or self.has_blanks


def _posted_fields(kind: type[Any], data: QueryDict, key: str) -> dict[str, str]:
    """Return the text posted for each of a dataclass's fields, in the row with this key."""
    posted = {item.name: data.get(f"{key}-{item.name}", item.default) for item in fields(kind)}
    return {name: str(text).replace("\0", "").strip() for name, text in posted.items()}
