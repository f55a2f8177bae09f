"""One row of the builder."""

import secrets
from dataclasses import dataclass, field, fields, replace

from django.http import QueryDict

from appraisal.errors import AppraisalError
from appraisal.formula.terms import parse_term
from appraisal.sales.selection import Selection
from appraisal.sales.term_preview import TermPreview, preview_term
from models_app.forms.recipes import USES, Recipe

_MOST_BASES_OFFERED = 500


@dataclass
class TermRow:
    recipe: Recipe
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    text: str = ""
    error: str = ""
    preview: TermPreview | None = None
    bases: dict[str, int] = field(default_factory=dict)
    uses = USES

    def check(self, sales: Selection | None) -> "TermRow":
        """Without sales, as when the price is misspelt, only the wording can be checked."""
        recipe = self.recipe
        try:
            if sales and recipe.use == "category" and recipe.column:
                counts = sales.table.column(recipe.column).levels().counts()
                self.bases = counts if len(counts) <= _MOST_BASES_OFFERED else {}
            self.text = recipe.text()
            parse_term(self.text)
            self.preview = preview_term(sales, self.text) if sales else None
        except AppraisalError as error:
            self.error = str(error)
        return self

    @property
    def offers_fill(self) -> bool:
        blanks = " is blank" in (self.preview.why if self.preview else self.error)
        return self.recipe.use != "expression" and bool(self.recipe.fill or blanks)


def posted_row(data: QueryDict, key: str) -> TermRow:
    typed = {f.name: data.get(f"{key}-{f.name}", f.default) for f in fields(Recipe)}
    recipe = Recipe(**{name: str(text).replace("\0", "").strip() for name, text in typed.items()})
    return TermRow(recipe if recipe.use in USES else replace(recipe, use="expression"), key)
