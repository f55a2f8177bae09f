"""A ratio study: values compared with prices, overall and by group, against a standard."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import quote_column
from appraisal.ratios.estimates import RatioEstimates, estimate_ratios
from appraisal.ratios.groupings import (
    MONTHS_IN_PERIOD,
    RowGrouping,
    choose_period,
    group_by_age,
    group_by_bands,
    group_by_level,
    group_by_period,
    group_by_value_decile,
)
from appraisal.ratios.pairs import SaleValues, ValuePricePairs, pair_values
from appraisal.ratios.sources import StudySales
from appraisal.ratios.standard import RatioStandard, guess_property_class
from appraisal.ratios.statistics import value_proxy
from appraisal.ratios.time_adjustment import describe_prices
from appraisal.ratios.trimming import TRIMMED, OutlierTrim
from appraisal.ratios.verdicts import RatioVerdict, overall_verdict
from appraisal.sales.sample import SampleDefinition
from appraisal.tables.dates import day_to_date
from appraisal.tables.frames import as_table
from appraisal.tables.names import best_name_match, name_suggests
from appraisal.tables.table import Table


@dataclass(frozen=True)
class RatioStudy:
    """One set of values tested on one set of sales. Everything is computed on first use."""

    untrimmed_pairs: ValuePricePairs
    office_standard: RatioStandard
    trim: OutlierTrim | None = None
    roles: Roles = field(default_factory=Roles)
    time_method: str = ""  # how prices were adjusted for time, for display
    in_sample: bool = False  # the values come from a model that was fitted to these sales

    @cached_property
    def standard(self) -> RatioStandard:
        """The office's standard, at the level that these values aim at."""
        return replace(self.office_standard, level=self.untrimmed_pairs.source.level)

    @cached_property
    def outliers(self) -> BoolArray:
        ratios = self.untrimmed_pairs.ratios
        return self.trim.outliers(ratios) if self.trim else np.zeros(len(ratios), bool)

    @cached_property
    def pairs(self) -> ValuePricePairs:
        """The sales in the study, after any trimming."""
        return self.untrimmed_pairs.exclude({TRIMMED: self.outliers})

    @cached_property
    def overall(self) -> RatioEstimates:
        return self.measure(self.pairs)[0]

    @cached_property
    def untrimmed(self) -> RatioEstimates:
        return self.measure(self.untrimmed_pairs)[0] if self.outliers.any() else self.overall

    @property
    def verdict(self) -> RatioVerdict:
        return overall_verdict(self.overall, self.standard)

    def measure(
        self, pairs: ValuePricePairs, codes: IntArray | None = None, only: Collection[str] = ()
    ) -> list[RatioEstimates]:
        """Return the statistics of `pairs`, or of each group code, with this study's settings."""
        level, confidence = pairs.source.level, self.office_standard.confidence
        return estimate_ratios(
            pairs.values, pairs.prices, codes, level=level, confidence=confidence, only=only
        )

    def by_group(self, grouping: RowGrouping, only: Collection[str] = ()) -> list[RatioEstimates]:
        """Return the statistics of every group, in the order of `grouping.names`."""
        return self.measure(self.pairs, grouping.codes, only)

    def for_groups(self, grouping: RowGrouping, codes: Sequence[int]) -> list[RatioEstimates]:
        """Return the statistics of only the groups with those codes, in that order."""
        new_codes = np.full(len(grouping.names), -1)
        new_codes[list(codes)] = range(len(codes))
        row_codes = new_codes[grouping.codes]
        pairs = replace(self.pairs, sales=self.pairs.sales.take(np.flatnonzero(row_codes >= 0)))
        return self.measure(pairs, row_codes[row_codes >= 0])

    def disclosure(self) -> str:
        """Describe the time adjustment and trimming. This goes wherever the figures are shown."""
        text = describe_prices(self.untrimmed_pairs, self.time_method)
        if self.trim:
            trimmed, total = int(self.outliers.sum()), len(self.untrimmed_pairs)
            text += f" Trimmed: {trimmed:,} of {formatting.pluralize(total, 'sale')} "
            text += f"({trimmed / total:.1%}). The rule trims {self.trim.describe()}."
        else:
            text += " Nothing is trimmed."
        if self.in_sample:
            text += " The model was fitted to these sales, so held-out values are a fairer test."
        return text

    @cached_property
    def value_proxy(self) -> FloatArray:
        return value_proxy(self.pairs.values, self.pairs.prices, self.pairs.median)

    @cached_property
    def characteristics(self) -> dict[str, str]:
        """The column for each of neighborhood, class, size, age and grade that has one."""
        table = self.untrimmed_pairs.sales.table
        names = list(table.names)
        sizes = [name for name in names if name_suggests(name, "size")]
        building_sizes = [name for name in sizes if not name_suggests(name, "land")]

        def first_usable(*candidates: str | None) -> str | None:
            """Most sales must have it: vacant land has no living area and no age."""
            for name in filter(None, candidates):
                column = table.column(name)
                if column.kind == "number" and np.mean(column.values > 0) >= 0.5:
                    return column.name
            return None

        living_area = best_name_match(building_sizes, "living area")
        year_built = best_name_match(names, "year built")
        columns = {
            "neighborhood": self.roles.neighborhood and table.find(self.roles.neighborhood),
            "class": best_name_match(names, "property class"),
            "size": first_usable(living_area, best_name_match(sizes, "land")),
            "age": first_usable(year_built, best_name_match(names, "age")),
            "grade": best_name_match(names, "grade"),
        }
        return {key: name for key, name in columns.items() if name}

    def predominant_class(self) -> str | None:
        """Return the IAAO class that the class column suggests for over 80% of the sales."""
        if "class" not in self.characteristics:
            return None
        counts: Counter[str] = Counter()
        column = self.pairs.sales.table.column(self.characteristics["class"])
        for label, count in column.levels().counts().items():
            counts[guess_property_class(label)] += count
        return next((key for key, count in counts.items() if count > 0.8 * len(self.pairs)), None)

    @cached_property
    def period(self) -> str | None:
        """The period for a chart over time, or None if the sales do not span two months."""
        return choose_period(self.pairs.sales.days)

    def standard_groupings(self) -> dict[str, str]:
        """Return the key and display name of each standard grouping that these sales allow."""
        keys = ("neighborhood", "decile", "class", "size", "age")
        available = {key: key.capitalize() for key in self.characteristics}
        available["decile"] = "Value decile"
        names = {key: available[key] for key in keys if key in available}
        if self.period:
            names |= {period: f"{period.capitalize()} of sale" for period in MONTHS_IN_PERIOD}
        return names

    def grouping(self, key: str) -> RowGrouping:
        """Group the sales by a key of `standard_groupings`, `levels:COLUMN` or `bands:COLUMN`."""
        return replace(self._group_sales(key), key=key)

    def _group_sales(self, key: str) -> RowGrouping:
        sales = self.pairs.sales
        kind, _, name = key.partition(":")
        if kind == "levels":
            return group_by_level(sales.table.column(name))
        if kind == "bands":
            return group_by_bands(sales.table.column(name))
        if key == "decile":
            return group_by_value_decile(self.value_proxy)
        if key in MONTHS_IN_PERIOD:
            sales.transfers.require_days()  # raises if the sales have no date
            return group_by_period(sales.days, key)
        if key not in self.characteristics:
            raise AppraisalError(f'These sales have no column for "{key}". Choose one by name.')
        column = sales.table.column(self.characteristics[key])
        holds_years = key == "age" and name_suggests(column.name, "year built")
        if holds_years and sales.valuation_day is not None:
            return group_by_age(column, day_to_date(sales.valuation_day).year)
        return group_by_bands(column, 5) if key in ("size", "age") else group_by_level(column)


def ratio_study(
    data: Table | pd.DataFrame,
    value: str,
    price: str,
    standard: RatioStandard | None = None,
    trim: OutlierTrim | None = None,
) -> RatioStudy:
    """Study two columns of any table. Rows that lack a value or a price are excluded."""
    table = as_table(data)
    standard = standard or RatioStandard()
    sample = SampleDefinition(price=quote_column(table.column(price).name))
    sales = StudySales.from_table(table, sample)
    values = SaleValues.from_column(sales.selection, value, standard.level)
    return RatioStudy(pair_values(sales.selection, values, sales.unpriced()), standard, trim)
