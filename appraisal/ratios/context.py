"""A study, with what its further tests need: earlier values, and the parcels that did not sell."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property

from appraisal.ratios.change import TaxBase, on_the_same_sales
from appraisal.ratios.chasing import Sign, signs_of_chasing
from appraisal.ratios.pairs import Values
from appraisal.ratios.population import Match, Population
from appraisal.ratios.study import Study


@dataclass(frozen=True)
class Earlier:
    name: str
    values: Values
    population: Population | None = None


@dataclass(frozen=True)
class Inquiry:
    study: Study
    name: str  # of the values
    as_of: dt.date | None = None  # when they were set
    earlier: Earlier | None = None
    match: Match | None = None

    @cached_property
    def compared(self) -> tuple[Study, Study] | None:
        return on_the_same_sales(self.study, self.earlier.values) if self.earlier else None

    @cached_property
    def whole_base(self) -> TaxBase | None:
        """Where sold and unsold parcels alike have both values."""
        before = self.earlier.population if self.earlier else None
        if before is None or self.match is None or self.match.population.amounts is None:
            return None
        sold = self.match.sold(self.study.every.sales)
        return TaxBase.of_parcels(before, self.match.population, sold)

    @cached_property
    def signs(self) -> list[Sign]:
        return signs_of_chasing(self.study, self.whole_base, self.as_of)
