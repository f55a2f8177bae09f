"""A ratio study: values compared with prices, overall and by group, against a standard."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.property_classes import classify_properties
from appraisal.errors import AppraisalError
from appraisal.ratios.checks import SalesChecks
from appraisal.ratios.description import main_characteristics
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
from appraisal.ratios.pairs import ValuePricePairs, positions_among
from appraisal.ratios.standard import RatioStandard, guess_property_class
from appraisal.ratios.statistics import (
    RatioStatistics,
    coefficient_of_dispersion,
    ratio_statistics,
    value_proxy,
)
from appraisal.ratios.time_adjustment import describe_prices
from appraisal.ratios.trimming import TRIMMED, OutlierTrim
from appraisal.ratios.verdicts import RatioVerdict, overall_verdict
from appraisal.sales.doubtful_sales import name_sales
from appraisal.sales.selection import Omission
from appraisal.tables.dates import day_to_date


@dataclass(frozen=True)
class RatioStudy:
    """One set of values tested on one set of sales. Everything is computed on first use."""

    untrimmed_pairs: ValuePricePairs
    office_standard: RatioStandard
    trim: OutlierTrim | None = None
    time_method: str = ""  # how prices were adjusted for time, for display
    in_sample: bool = False  # the values come from a model that was fitted to these sales
    checks: SalesChecks = field(default_factory=SalesChecks)
    screened_outlier_count: int = 0  # of the sales that the sample's outlier rules removed
    # The untrimmed pairs, and also any outliers that were removed before the study's own trimming.
    pairs_with_outliers: ValuePricePairs | None = None

    @property
    def dictionary(self) -> DataDictionary:
        return self.untrimmed_pairs.sales.dictionary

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
    def without_trimming(self) -> Self | None:
        """The same study with every outlier put back, or None if it removes none by any rule."""
        if not self.trim and not self.pairs_with_outliers:
            return None
        pairs = self.pairs_with_outliers or self.untrimmed_pairs
        return replace(self, untrimmed_pairs=pairs, trim=None, pairs_with_outliers=None)

    @cached_property
    def untrimmed(self) -> RatioEstimates:
        study = self.without_trimming
        return study.overall if study and len(study.pairs) > len(self.pairs) else self.overall

    @property
    def omissions(self) -> tuple[Omission, ...]:
        """The rows of the file that are not in the study, counted by reason."""
        return self.pairs.sales.omissions

    @cached_property
    def doubtful(self) -> dict[str, IntArray]:
        """By warning, the positions in the file of the doubtful sales that are in the study."""
        return positions_among(self.checks.doubtful, self.pairs.sales)

    @cached_property
    def without_doubtful(self) -> RatioStatistics | None:
        """The figures that the study would have without its doubtful sales, if it has others."""
        if not self.doubtful:
            return None
        pairs = self.untrimmed_pairs
        is_sound = np.ones(len(pairs.source.amounts), bool)
        is_sound[np.concatenate(list(self.checks.doubtful.values()))] = False
        is_sound = is_sound[pairs.sales.positions]
        values, prices = pairs.values[is_sound], pairs.prices[is_sound]
        if not len(values):
            return None
        if self.trim:
            is_kept = ~self.trim.outliers(values / prices)
            values, prices = values[is_kept], prices[is_kept]
        return ratio_statistics(values, prices)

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

    def untrimmed_by_group(
        self, grouping: RowGrouping, only: Collection[str] = ()
    ) -> list[RatioEstimates]:
        """Return `by_group` with the outliers put back in their groups. Bands keep their limits."""
        study = self.without_trimming or self
        with_outliers = self._group_sales(grouping.key, study.pairs, grouping.breaks)
        codes_in_file = np.zeros(len(self.pairs.source.amounts), np.intp)
        codes_in_file[study.pairs.sales.positions] = with_outliers.codes
        new_codes = np.zeros(len(grouping.names), np.intp)
        new_codes[grouping.codes] = codes_in_file[self.pairs.sales.positions]
        estimates = study.by_group(with_outliers, only)
        return [estimates[code] for code in new_codes]

    def disclosure(self) -> str:
        """Describe the time adjustment and trimming. This goes wherever the figures are shown."""
        prices = describe_prices(self.untrimmed_pairs, self.time_method)
        text = " ".join([prices, *self._describe_trimming()])
        if self.in_sample:
            text += " The model was fitted to these sales, so held-out values are a fairer test."
        return text

    def remarks(self) -> list[str]:
        """Name the sales that the default screens left out, and then the doubtful ones in use."""
        return [*self.screening_remarks(), *self.doubtful_remarks()]

    def screening_remarks(self) -> list[str]:
        remarks = []
        for reason, positions in self.checks.left_out.items():
            parcels = name_sales(self.pairs.sales, positions)
            remarks.append(f"Left out as not one sale of one parcel ({reason}): {parcels}.")
        return [*remarks, *self.checks.notes]

    def doubtful_remarks(self) -> list[str]:
        """Name the doubtful sales in use, and give the figures that would result without them."""
        sales = self.pairs.sales
        remarks = [f"{text}: {name_sales(sales, rows)}." for text, rows in self.doubtful.items()]
        if without := self.without_doubtful:
            count = len(np.unique(np.concatenate(list(self.doubtful.values()))))
            remarks.append(
                f"Without the {formatting.pluralize(count, 'doubtful sale')}, the median ratio "
                f"would be {without.median:.3f}, the COD {formatting.fixed(without.cod, 2)}, the "
                f"PRD {formatting.fixed(without.prd, 3)} and the PRB "
                f"{formatting.fixed(without.prb, 3)}."
            )
        return remarks

    def _describe_trimming(self) -> Iterator[str]:
        total = len(self.untrimmed_pairs)
        if removed := self.screened_outlier_count:
            sales = formatting.pluralize(removed, "sale")
            no_ratio = total + removed - len(self.pairs_with_outliers or self.untrimmed_pairs)
            aside = f" ({no_ratio:,} with no ratio)" if no_ratio else ""
            yield f"The sample's outlier rules removed {sales}{aside}."
        if self.trim:
            trimmed = int(self.outliers.sum())
            yield f"Trimmed: {trimmed:,} of {formatting.pluralize(total, 'sale')}"
            yield f"({trimmed / total:.1%}). The rule trims {self.trim.describe()}."
        elif not removed:
            yield "Nothing is trimmed."
        if self.without_trimming and len(self.without_trimming.pairs) > len(self.pairs):
            yield f"The COD is {self.cod:,.2f}, and {self.without_trimming.cod:,.2f} untrimmed."

    @cached_property
    def cod(self) -> float:
        """The COD alone, which is much quicker than `overall`."""
        return coefficient_of_dispersion(self.pairs.values, self.pairs.prices)

    @cached_property
    def value_proxy(self) -> FloatArray:
        return value_proxy(self.pairs.values, self.pairs.prices, self.pairs.median)

    @cached_property
    def characteristics(self) -> dict[str, str]:
        """The column for each of neighborhood, class, size, age and grade that has one."""
        return main_characteristics(self.untrimmed_pairs.sales)

    def predominant_class(self) -> str | None:
        """Return the IAAO class that the class column suggests for over 80% of the sales."""
        classes = classify_properties(self.pairs.sales.table, self.dictionary)
        if classes is None:
            return None
        counts: Counter[str] = Counter()
        for level, count in classes.levels.counts().items():
            label = self.dictionary[classes.column].level_label(level)
            counts[guess_property_class(label, classes.guesses[level].kind)] += count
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
        return replace(self._group_sales(key, self.pairs), key=key)

    def _group_sales(
        self, key: str, pairs: ValuePricePairs, breaks: Sequence[float] = ()
    ) -> RowGrouping:
        sales, dictionary = pairs.sales, self.dictionary
        kind, _, name = key.partition(":")
        if kind == "levels":
            return group_by_level(sales.table.column(name), dictionary)
        if kind == "bands":
            return group_by_bands(sales.table.column(name), breaks or 10, dictionary)
        if key == "decile":
            proxy = value_proxy(pairs.values, pairs.prices, self.pairs.median)
            return group_by_value_decile(proxy, breaks or 10)
        if key in MONTHS_IN_PERIOD:
            sales.transfers.require_days()  # raises if the sales have no date
            return group_by_period(sales.days, key)
        if key not in self.characteristics:
            raise AppraisalError(f'These sales have no column for "{key}". Choose one by name.')
        column = sales.table.column(self.characteristics[key])
        holds_years = dictionary[column.name].meaning is Meaning.YEAR_BUILT
        if holds_years and sales.valuation_day is not None:
            return group_by_age(column, day_to_date(sales.valuation_day).year)
        if key in ("size", "age"):
            return group_by_bands(column, breaks or 5, dictionary)
        return group_by_level(column, dictionary)
