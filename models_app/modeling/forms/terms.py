"""One row of the builder."""

import secrets
from dataclasses import dataclass, field, fields, replace
from typing import Any

from django.http import QueryDict

from appraisal.approaches.regression.hybrid_parts import likely_part
from appraisal.errors import AppraisalError
from appraisal.formula.term_options import PARTS
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import Selection
from appraisal.sales.term_preview import TermPreview, preview_term
from appraisal.tables.numbers import plain_number
from appraisal.tables.table import Table
from models_app.modeling.forms.recipes import USES, Recipe, level_numbers, number_text, recipe_of

_MOST_BASES_OFFERED = 500
_SHOWN = {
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
    def of(cls, data: dict[str, Any]) -> "TypedOptions":
        def typed(value: Any) -> str:
            if isinstance(value, dict):
                return "; ".join(f"{level} = {typed(n)}" for level, n in value.items())
            if isinstance(value, list):
                return "; ".join(value)
            return plain_number(value) if isinstance(value, float) else str(value)

        return cls(**{key: typed(value) for key, value in data.items() if key != "term"})

    def data(self) -> dict[str, Any]:
        given: dict[str, Any] = {key: value for key, value in vars(self).items() if value}
        for key in given.keys() & {"fixed", "least", "most"}:
            by_level = key == "fixed" and "=" in self.fixed
            given[key] = (
                level_numbers(self.fixed) if by_level else number_text(given[key], "A limit")
            )
        if self.levels:
            given["levels"] = [level.strip() for level in self.levels.split(";") if level.strip()]
        return given

    @property
    def any(self) -> bool:
        return bool(set(vars(self).values()) - {"", self.part})


@dataclass
class TermRow:
    recipe: Recipe
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    options: TypedOptions = field(default_factory=TypedOptions)
    text: str = ""
    error: str = ""
    likely_part: str = ""
    preview: TermPreview | None = None
    bases: dict[str, int] = field(default_factory=dict)
    uses = USES
    parts = PARTS

    @classmethod
    def of(cls, term: str | dict[str, Any], table: Table) -> "TermRow":
        data = term if isinstance(term, dict) else {"term": term}
        return cls(recipe_of(data["term"], table), options=TypedOptions.of(data))

    def data(self) -> dict[str, Any]:
        return {"term": self.recipe.text()} | self.options.data()

    def check(self, sales: Selection | None) -> "TermRow":
        """Without sales, as when the price is misspelt, only the wording can be checked."""
        recipe = self.recipe
        try:
            if sales and recipe.use == "category" and recipe.column:
                counts = sales.table.column(recipe.column).levels().counts()
                self.bases = counts if len(counts) <= _MOST_BASES_OFFERED else {}
            self.text = recipe.text()
            self.likely_part = likely_part(parse_term(self.text))
            self.options.data()
            self.preview = preview_term(sales, self.text) if sales else None
        except AppraisalError as error:
            self.error = str(error)
        return self

    @property
    def shown(self) -> tuple[str, ...]:
        return _SHOWN.get(self.recipe.use, ())

    @property
    def waiting(self) -> list[tuple[str, str]]:
        """What was typed for other uses, kept in case the appraiser switches back."""
        names = {name for shown in _SHOWN.values() for name in shown} - set(self.shown)
        return [(name, getattr(self.recipe, name)) for name in sorted(names)]

    @property
    def fill_label(self) -> str:
        return "If blank, the year" if self.recipe.use == "age" else "If blank"

    @property
    def offers_fill(self) -> bool:
        blanks = " is blank" in (self.preview.why if self.preview else self.error)
        return self.recipe.use not in ("expression", "lag") and bool(self.recipe.fill or blanks)


def posted_row(data: QueryDict, key: str) -> TermRow:
    def typed(kind: type[Any]) -> dict[str, str]:
        found = {f.name: data.get(f"{key}-{f.name}", f.default) for f in fields(kind)}
        return {name: str(text).replace("\0", "").strip() for name, text in found.items()}

    recipe = Recipe(**typed(Recipe))
    recipe = recipe if recipe.use in USES else replace(recipe, use="expression")
    return TermRow(recipe, key, TypedOptions(**typed(TypedOptions)))
