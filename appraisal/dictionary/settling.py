"""Revise each column's meaning in the light of the file's other columns."""

from collections.abc import Mapping

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.dictionary import names
from appraisal.dictionary.contents import (
    MAX_VALIDITY_CODES,
    MIN_VALUES,
    ColumnSample,
    can_mean,
    plainly_holds_dates,
    rank_correlation,
)
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.drafts import Draft, drafts_of
from appraisal.dictionary.leaks import find_price_leaks
from appraisal.dictionary.meanings import (
    CHARACTERISTICS,
    PLACES,
    ROLES,
    SIZES,
    VALUES,
    Meaning,
)
from appraisal.dictionary.role_choice import award_role, prefer_parts_that_add_up


def settle_meanings(
    drafts: list[Draft], known: DataDictionary, samples: Mapping[str, ColumnSample]
) -> FloatArray | None:
    """Revise the drafts in the light of one another. Return the sale prices, if there are any."""

    def award(role: Meaning, prices: FloatArray | None = None) -> ColumnSample | None:
        name = award_role(role, drafts, known.find(role), prices)
        return samples[name] if name else None

    _promote_lone_price(drafts)
    price = award(Meaning.SALE_PRICE)
    prices = price.values if price else None
    if price:
        _mark_leaks(drafts, known, samples, price)
        _read_quality_code_as_validity(drafts)
        _mark_sale_facts(drafts, price)
        _promote_class_at_sale(drafts)
        _promote_sale_code(drafts, price)
        if not known.find(Meaning.SALE_YEAR):
            _promote_lone_date(drafts)
    if award(Meaning.SALE_DATE):
        for draft in drafts_of(drafts, Meaning.SALE_YEAR, Meaning.SALE_MONTH):
            draft.change(Meaning.SALE_FACT)
    total = award(Meaning.PRIOR_VALUE, prices)
    if total:
        prefer_parts_that_add_up(drafts, total)
    if reference := price or total:
        _mark_money(drafts, reference)
        _mark_document_numbers(drafts)
    _promote_district(drafts)
    _drop_lone_coordinate(drafts, known)
    holders = {role: award(role) for role in ROLES}
    address = holders[Meaning.ADDRESS]
    if not address or address.has_house_numbers:
        for draft in drafts_of(drafts, Meaning.HOUSE_NUMBER):
            draft.change(Meaning.IDENTIFIER)
    return prices


def _mark_leaks(
    drafts: list[Draft],
    known: DataDictionary,
    samples: Mapping[str, ColumnSample],
    price: ColumnSample,
) -> None:
    sizes = [draft.sample.name for draft in drafts_of(drafts, *SIZES)] + known.find_all(SIZES)
    columns = [sample.column for sample in samples.values() if sample is not price]
    leaks = find_price_leaks(columns, price.values, measured=sizes)
    for draft in drafts_of(drafts, *CHARACTERISTICS, Meaning.MONEY):
        if draft.sample.name in leaks:
            draft.change(Meaning.FROM_PRICE, leaks[draft.sample.name])


def _mark_sale_facts(drafts: list[Draft], price: ColumnSample) -> None:
    """In a file of all parcels, a column that only the sold ones have is about the sale."""
    unsold = np.isnan(price.values) | (price.values == 0)
    if min(unsold.sum(), np.sum(~unsold)) < MIN_VALUES:
        return
    for draft in drafts_of(drafts, Meaning.CHARACTERISTIC, Meaning.GRADE):
        filled = draft.sample.filled
        if filled[unsold].mean() < 0.02 and filled[~unsold].mean() > 0.8:
            draft.change(Meaning.SALE_FACT, "Only the parcels that sold have it.")


def _mark_money(drafts: list[Draft], reference: ColumnSample) -> None:
    """Take a column with an unknown name for money if it is large, and rises with the prices."""
    for draft in drafts_of(drafts, Meaning.CHARACTERISTIC, Meaning.LAND_FACT):
        sample = draft.sample
        is_continuous = sample.distinct > min(len(sample.positives) / 4, 100)
        if sample.is_numeric and is_continuous and not names.names_an_area(sample.name):
            in_dollars = sample.typical > max(reference.typical / 20, 5_000)
            # Even living area seldom has a rank correlation with price of over 0.85.
            if rank_correlation(sample.values, reference.values) > (0.4 if in_dollars else 0.93):
                draft.change(Meaning.MONEY, f"It follows {reference.name} as a value or tax would.")


def _mark_document_numbers(drafts: list[Draft]) -> None:
    """Long whole numbers that never repeat, and are not money or a measure, were handed out."""
    for draft in drafts_of(drafts, Meaning.CHARACTERISTIC):
        sample = draft.sample
        is_long = sample.is_whole and sample.typical >= 100_000
        is_unique = sample.distinct >= MIN_VALUES and sample.distinct_share > 0.9
        is_measure = names.names_an_area(sample.name) or names.unit_in_name(sample.name)
        if is_long and is_unique and not is_measure:
            draft.change(Meaning.IDENTIFIER, "Nearly every row has a long number of its own.")


def _unexplained_dates(drafts: list[Draft]) -> list[Draft]:
    """Return the dates whose names do not say what they are the dates of, the most varied first."""
    dates = []
    for draft in drafts:
        other_words = set(names.own_words(draft.sample.name)) - {"date", "of", "last"}
        if plainly_holds_dates(draft.sample) and not any(map(names.is_recognized, other_words)):
            dates.append(draft)
    return sorted(dates, key=lambda draft: -draft.sample.distinct)


def _promote_lone_date(drafts: list[Draft]) -> None:
    """If nothing is named as the sale's date or year, take a date whose name says nothing."""
    if not drafts_of(drafts, Meaning.SALE_DATE, Meaning.SALE_YEAR):
        for draft in _unexplained_dates(drafts)[:1]:
            draft.change(Meaning.SALE_DATE, "No column is named as the sale date.")


def _promote_lone_price(drafts: list[Draft]) -> None:
    """Beside a date, the only dollars in a file whose names say nothing are likely the price."""
    dollars = drafts_of(drafts, Meaning.SALE_PRICE, *VALUES)
    has_date = drafts_of(drafts, Meaning.SALE_DATE) or _unexplained_dates(drafts)
    if has_date and len(dollars) == 1 and not dollars[0].strength:
        dollars[0].change(Meaning.SALE_PRICE, "No column is named as the sale price.")


def _read_quality_code_as_validity(drafts: list[Draft]) -> None:
    """A "qual code" qualifies the sale, if the file describes no building or has another grade."""
    grades = drafts_of(drafts, Meaning.GRADE)
    if len(grades) > 1 or not drafts_of(drafts, Meaning.LIVING_AREA, Meaning.YEAR_BUILT):
        for draft in grades:
            if names.own_words(draft.sample.name)[:2] == ("quality", "code"):
                draft.change(Meaning.VALIDITY, "It could also be the grade of the building.")


def _promote_sale_code(drafts: list[Draft], price: ColumnSample) -> None:
    """With no validity code, offer the sale's own code, such as its kind of deed.

    Of several, it is the one that best tells the lowest prices, which are nominal, from the rest.
    """
    if drafts_of(drafts, Meaning.VALIDITY):
        return
    is_low = np.nan_to_num(price.values) < price.typical / 10

    def separation(draft: Draft) -> tuple[float, int]:
        codes = draft.sample.codes[draft.sample.filled]
        low = is_low[draft.sample.filled]
        by_code = np.bincount(codes, low) / np.maximum(np.bincount(codes), 1)
        return round(float(np.var(by_code[codes])), 3), draft.sample.distinct

    candidates = [
        draft
        for draft in drafts_of(drafts, Meaning.SALE_FACT)
        if names.could_qualify_a_sale(draft.sample.name)
        and draft.sample.column.kind != "date"
        and 2 < draft.sample.distinct <= min(MAX_VALIDITY_CODES, draft.sample.counts.sum() / 10)
    ]
    if best := max(candidates, key=separation, default=None):
        best.change(Meaning.VALIDITY, "No column is named as the validity code.")


def _promote_class_at_sale(drafts: list[Draft]) -> None:
    """A file of sales may give only the class that each parcel had when it sold."""
    if drafts_of(drafts, Meaning.PROPERTY_CLASS):
        return
    for draft in drafts_of(drafts, Meaning.SALE_FACT):
        is_named = not {"class", "use"}.isdisjoint(names.own_words(draft.sample.name))
        if is_named and draft.sample.distinct and can_mean(draft.sample, Meaning.PROPERTY_CLASS):
            draft.change(Meaning.PROPERTY_CLASS, "It is the class at the time of the sale.")
            return


def _promote_district(drafts: list[Draft]) -> None:
    """With no neighborhood, offer the district that divides the file best."""
    if drafts_of(drafts, Meaning.NEIGHBORHOOD):
        return
    districts = [
        draft
        for draft in drafts_of(drafts, *PLACES)
        if draft.sample.filled_share > 0.8
        and draft.sample.repeats
        and draft.sample.counts.max() < 0.8 * draft.sample.counts.sum()
    ]
    if best := max(districts, key=lambda d: (d.strength, d.sample.distinct), default=None):
        best.change(Meaning.NEIGHBORHOOD, "No column is named as the neighborhood.")


def _drop_lone_coordinate(drafts: list[Draft], known: DataDictionary) -> None:
    """An x with no y is only a variable."""
    axes = (Meaning.LATITUDE, Meaning.LONGITUDE)
    if not all(known.find(axis) or drafts_of(drafts, axis) for axis in axes):
        for draft in drafts_of(drafts, *axes):
            draft.change(Meaning.CHARACTERISTIC)
