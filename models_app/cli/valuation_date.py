"""The valuation date, as every command prints it."""

import datetime as dt
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from appraisal import formatting

if TYPE_CHECKING:  # the ratio command starts faster without the models
    from appraisal.approaches import ValuationModel


@dataclass(frozen=True)
class ValuationDate:
    """A valuation date, and whether the user stated it. If not, it is the latest sale's."""

    date: dt.date | None
    is_stated: bool

    @classmethod
    def from_model(cls, model: "ValuationModel") -> Self:
        return cls(model.valuation_date, model.specification.valuation_date is not None)

    def describe(self) -> str:
        if self.date is None:
            return "Valuation date: none, since the sales have no dates."
        source = "" if self.is_stated else ", the date of the latest sale"
        return f"Valuation date: {formatting.long_date(self.date)}{source}."

    def as_json(self) -> dict[str, Any]:
        source = "stated" if self.is_stated else "latest sale"
        return {"valuation_date": self.date, "valuation_date_source": source if self.date else None}
