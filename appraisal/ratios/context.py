"""Assembles a ratio study from its inputs, for the pages and the `ratio` command alike."""

import datetime as dt
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.errors import AppraisalError
from appraisal.ratios.change import TaxBase, studies_on_same_sales
from appraisal.ratios.chasing import ChasingTest, run_chasing_tests
from appraisal.ratios.checks import SalesChecks, check_sales
from appraisal.ratios.description import read_through
from appraisal.ratios.listing import SalesListing
from appraisal.ratios.pairs import (
    SaleValues,
    ValuePricePairs,
    drop_sales,
    pair_values,
    positions_among,
    sales_at,
)
from appraisal.ratios.population import OTHER_CLASS_REASON, ParcelMatch, ParcelPopulation
from appraisal.ratios.sources import MODEL_INDEX, StudySales, ValueSet
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.time_adjustment import adjust_by_ratio_trend, rebase_prices, sold_between
from appraisal.ratios.trimming import OutlierTrim
from appraisal.sales.selection import SelectedSales
from appraisal.tables.profile import ColumnProfile, profile_column

T = TypeVar("T")
_RATIO_TREND = "by the trend of these ratios"


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The user's choices of time adjustment, study period, trimming and screens."""

    time: Literal["sample", "none", "trend"] = "sample"  # "sample" leaves prices as they come
    as_of: dt.date | None = None
    first_sale: dt.date | None = None
    last_sale: dt.date | None = None
    trim: OutlierTrim | None = None
    default_screens: bool = False  # leave out repeated rows and multi-parcel deeds


@dataclass(frozen=True, kw_only=True)
class StudyContext:
    """A study, with the earlier values and the unsold parcels that its further tests need.

    Large files are slow to open, so each input is loaded only when an uncached result needs it.
    """

    load_sales: Callable[[], StudySales]
    values: ValueSet
    earlier: ValueSet | None = None
    load_parcels: Callable[[], ParcelPopulation] | None = None  # if `values` has none of its own
    dictionary: DataDictionary  # of the sales file
    standard: RatioStandard
    options: StudyOptions = field(default_factory=StudyOptions)
    data_key: str | None = None  # identifies the sales, parcels and values; None disables caching

    @property
    def as_of(self) -> dt.date | None:
        return self.options.as_of or self.values.as_of

    def cached(self, name: object, compute: Callable[[], T], **options: Any) -> T:
        """Call `cached` with a key for this study. Requests share the result: do not modify it."""
        key = self.data_key and (self.data_key, self.options, self.standard, name)
        return cached(key, compute, **options)

    @cached_property
    def _sales(self) -> StudySales:
        return self.load_sales()

    @cached_property
    def _screened_outliers(self) -> IntArray:
        return self._sales.screened_outliers()

    def _match(self, population: ParcelPopulation, name: str) -> ParcelMatch:
        """Match the sales to the parcels. It is the slowest step, so all options share it."""

        def find_rows() -> IntArray:
            sales = _with_rows(self._sales.selection, self._screened_outliers)
            return population.match_sales(sales)

        key = self.data_key and (self.data_key, "match", name)
        rows = cached(key, find_rows, lambda rows: rows.nbytes)
        return ParcelMatch(population, rows)

    @cached_property
    def _value_match(self) -> ParcelMatch | None:
        population = self.values.load_population()
        return self._match(population, "values") if population else None

    @cached_property
    def parcel_match(self) -> ParcelMatch | None:
        """The sales matched to all the parcels, if there are any parcels."""
        if self._value_match is None and self.load_parcels:
            return self._match(self.load_parcels(), "parcels")
        return self._value_match

    @cached_property
    def study(self) -> RatioStudy:
        """Find each sale's value, limit the sales to the period, check, adjust and pair them."""
        options, match = self.options, self._value_match
        sales = read_through(self._sales.selection, self.dictionary)
        values = match.sale_values(sales) if match else self._sales.model_values
        if match:
            is_other = match.is_of_other_class[sales.positions]
            sales = drop_sales(sales, {OTHER_CLASS_REASON: is_other})
        sales = sold_between(sales, options.first_sale, options.last_sale)
        values = values or SaleValues.from_column(sales, self.values.column, self.values.level)
        checks, outliers = self._check(sales, values)
        left_out = positions_among(checks.left_out, sales)
        if left_out:
            masks = {reason: np.isin(sales.positions, rows) for reason, rows in left_out.items()}
            sales = drop_sales(sales, masks)
        if match:
            sales = match.add_parcel_columns(sales)
        sales, method = self._adjust_for_time(sales, values)
        return RatioStudy(
            pair_values(sales, values, self._sales.unpriced() | left_out),
            self.standard,
            options.trim,
            time_method=method,
            in_sample=self._is_in_sample(sales),
            checks=replace(checks, left_out=left_out, notes=tuple(self._sales.notes())),
            screened_outlier_count=len(outliers),
            pairs_with_outliers=self._pair_with_outliers(sales, values, outliers),
        )

    def _is_in_sample(self, sales: SelectedSales) -> bool:
        last_day = self.values.fitted_through
        return self.values.in_sample or (
            last_day is not None and bool(np.any(sales.days <= last_day))
        )

    def _check(self, sales: SelectedSales, values: SaleValues) -> tuple[SalesChecks, IntArray]:
        """Check the sales and the period's screened outliers. Return those outliers that pass."""
        options, sample, outliers = self.options, self._sales.sample, self._screened_outliers
        if self._value_match:
            outliers = outliers[~self._value_match.is_of_other_class[outliers]]
        if len(outliers):
            sales = _with_rows(sales, outliers)
            sales = sold_between(sales, options.first_sale, options.last_sale)
        checks = cached(
            self.data_key and (self.data_key, "checks", replace(options, trim=None)),
            lambda: check_sales(sales, values.amounts, sample, options.default_screens),
        )
        outliers = outliers[np.isin(outliers, sales.positions)]
        for rows in checks.left_out.values():
            outliers = np.setdiff1d(outliers, rows)
        return checks, outliers

    def _pair_with_outliers(
        self, sales: SelectedSales, values: SaleValues, positions: IntArray
    ) -> ValuePricePairs | None:
        """Pair the adjusted sales and the screened outliers, which take the same time index."""
        if not len(positions):
            return None
        combined = _with_rows(sales, positions)
        if sales.time_factors is None:
            return pair_values(combined, values)
        if sales.time_index is None:
            return None
        outliers = sales_at(sales, positions)
        factors = sales.time_index.lookup(outliers.days, outliers.table)
        if self.options.time == "sample":
            day = self._sales.selection.valuation_day
            outliers = replace(outliers, time_factors=factors, valuation_day=day)
            rebased = rebase_prices(outliers, self.options.as_of).time_factors
            factors = factors if rebased is None else rebased
        factors = np.r_[sales.time_factors, factors]
        combined = replace(combined, time_factors=factors)
        return pair_values(combined.take(np.flatnonzero(~np.isnan(factors))), values)

    def _adjust_for_time(
        self, sales: SelectedSales, values: SaleValues
    ) -> tuple[SelectedSales, str]:
        """Return the sales with the chosen time adjustment, and a description of its method."""
        time, as_of = self._sales.sample.time, self.options.as_of
        if self.options.time == "trend":
            return adjust_by_ratio_trend(sales, values, as_of), _RATIO_TREND
        if self.options.time == "none":
            return replace(sales, time_index=None, time_factors=None), ""
        if self.values.needs_time_adjustment and sales.time_factors is None:
            with suppress(AppraisalError):  # too few sales for one, as the disclosure then shows
                return adjust_by_ratio_trend(sales, values, as_of, "best"), _RATIO_TREND
        method = self._sales.time_method or (time.describe() if time else MODEL_INDEX)
        return rebase_prices(sales, as_of), method if sales.time_index or time else ""

    @cached_property
    def _earlier_population(self) -> ParcelPopulation | None:
        return self.earlier.load_population() if self.earlier else None

    @cached_property
    def before_and_after(self) -> tuple[RatioStudy, RatioStudy] | None:
        """Studies of the earlier values and of these, on the same sales."""
        if self.earlier is None:
            return None
        sales = self.study.untrimmed_pairs.sales
        population, match = self._earlier_population, self._value_match
        if population is None:
            values = SaleValues.from_column(sales, self.earlier.column, self.earlier.level)
        elif match and population.ids is match.population.ids and population.ids_increase:
            values = ParcelMatch(population, match.rows).sale_values(sales)  # the same parcels
        else:
            values = self._match(population, "earlier").sale_values(sales)
        return studies_on_same_sales(self.study, values)

    @cached_property
    def full_tax_base(self) -> TaxBase | None:
        """All the parcels, if unsold parcels have both sets of values too."""
        if self._earlier_population is None or self._value_match is None:
            return None
        is_sold = self._value_match.is_sold(self.study.untrimmed_pairs.sales)
        return TaxBase.from_parcels(self._earlier_population, self._value_match.population, is_sold)

    @cached_property
    def chasing_tests(self) -> list[ChasingTest]:
        return run_chasing_tests(self.study, self.full_tax_base, self.as_of)

    def listing(self) -> SalesListing:
        """List every sale, with its main characteristics."""
        return self.cached(
            "listing",
            lambda: SalesListing.from_pairs(self.study.pairs, self.study.characteristics.values()),
            size=lambda listing: listing.nbytes,
        )

    def groupable_columns(self, stored: Iterable[ColumnProfile]) -> list[ColumnProfile]:
        """Return the columns to group by. Price and value are left out: they bias the ratios.

        `stored` has the files' profiles, which hold for any column that has not been edited.
        """

        def compute() -> list[ColumnProfile]:
            profiles = {profile.name: profile for profile in stored}
            edited = {edit.column for edit in self._sales.sample.edits}
            table, dictionary = self.study.pairs.sales.table, self.study.dictionary
            skipped = [dictionary.roles.price, self.values.column, *dictionary.roles.id[-1:]]
            skipped += dictionary.find_all(Meaning.RECORD_NUMBER)
            columns = [
                profile_column(table.column(name)) if name in edited else profiles.get(name)
                for name in table.names
                if name not in skipped
            ]
            return [column for column in columns if column and column.distinct > 1]

        return self.cached("columns", compute)


def _with_rows(sales: SelectedSales, positions: IntArray) -> SelectedSales:
    return sales_at(sales, np.r_[sales.positions, positions]) if len(positions) else sales
