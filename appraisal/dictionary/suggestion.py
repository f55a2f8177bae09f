"""Suggest a data dictionary for a table, from its columns' names and contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from appraisal.arrays import FloatArray
from appraisal.dictionary import names
from appraisal.dictionary.contents import (
    MIN_VALUES,
    ColumnSample,
    can_mean,
    meaning_from_contents,
    plainly_holds_dates,
    rank_correlation,
    sample_column,
    sample_rows,
)
from appraisal.dictionary.definitions import NO_DICTIONARY, ColumnDefinition, DataDictionary
from appraisal.dictionary.leaks import find_price_leaks
from appraisal.dictionary.meanings import (
    CHARACTERISTICS,
    LAND,
    PLACES,
    ROLES,
    SIZES,
    VALUES,
    Meaning,
)
from appraisal.dictionary.parcel_id import suggest_id
from appraisal.dictionary.quantities import classes_without, complete_definition
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table, map_in_threads

_SECOND_CHOICE_WORDS = {"previous", "adjusted", "effective", "commercial", "2", "3", "4"}
_VAGUE_PLACE = names.NameGuess(Meaning.DISTRICT, names.WEAK)  # as "County" in "County total" is
_MAX_PARTS_TRIED = 30
_MIN_ROWS_FOR_THREADS = 20_000
# A mistake in one of these changes every value, so a close choice is worth a look.
_KEY_ROLES = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.PRIOR_VALUE,
    Meaning.PROPERTY_CLASS,
    Meaning.LIVING_AREA,
    Meaning.LOT_SIZE,
)


@dataclass
class _Draft:
    """A column's meaning while it is being settled."""

    sample: ColumnSample
    meaning: Meaning
    strength: int = 0  # of its name's evidence; 0 if that says nothing
    doubt: str = ""

    def change(self, meaning: Meaning, doubt: str = "") -> None:
        self.meaning = meaning
        self.doubt = doubt


def suggest_dictionary(
    table: Table, known: DataDictionary = NO_DICTIONARY, only: Sequence[str] | None = None
) -> DataDictionary:
    """Return a definition for each of the table's columns, or `only` for some.

    The `known` definitions stand, and only what they leave open is filled in. Those of columns
    that the table lacks are dropped.
    """
    stated = [replace(c, name=name) for c in known.columns if (name := table.find(c.name))]
    known = DataDictionary(tuple(stated))
    wanted = [name for name in table.names if only is None or name in only or name in known]
    samples = _sample_columns(table, wanted, only_once=only is None)
    drafts = [_first_draft(sample) for name, sample in samples.items() if name not in known]
    prices = _settle_meanings(drafts, known, samples)
    suggested = {
        draft.sample.name: ColumnDefinition(
            name=draft.sample.name, meaning=draft.meaning, doubt=draft.doubt
        )
        for draft in drafts
    }
    dictionary = DataDictionary(tuple(suggested.get(name) or known[name] for name in samples))
    dictionary = _with_parcel_id(dictionary, known, samples)
    completed = [complete_definition(c, samples[c.name], prices) for c in dictionary.columns]
    return _with_class_details(DataDictionary(tuple(completed)), known, table, samples)


def _sample_columns(
    table: Table, wanted: Sequence[str], only_once: bool
) -> dict[str, ColumnSample]:
    """Sample each column. If they are needed `only_once`, they are not all kept in memory."""
    rows = sample_rows(len(table))

    def sample(name: str) -> ColumnSample:
        return sample_column(table.column_uncached(name) if only_once else table.column(name), rows)

    mapper = map_in_threads if len(table) >= _MIN_ROWS_FOR_THREADS else map
    return dict(zip(wanted, mapper(sample, wanted), strict=True))


def _first_draft(sample: ColumnSample) -> _Draft:
    """Return the likeliest meaning of one column, without regard to the others."""
    guesses = names.guess_meanings(sample.name)
    if not sample.filled.any():
        meaning = names.likeliest_meaning(sample.name)
        meaning = Meaning.IDENTIFIER if meaning in (Meaning.PARCEL_ID, Meaning.DEED) else meaning
        return _Draft(sample, ROLES.get(meaning, meaning))
    guess = next((guess for guess in guesses if can_mean(sample, guess.meaning)), None)
    from_contents = meaning_from_contents(sample)
    if sample.is_numeric and names.names_an_area(sample.name):
        from_contents = None  # lots are often laid out in round hundreds of square feet
    if guess and not (from_contents and _overrules(from_contents[0], guess)):
        return _Draft(sample, guess.meaning, guess.strength)
    if from_contents:
        return _Draft(sample, from_contents[0], doubt=from_contents[1])
    if sample.is_numeric and sample.distinct > 30 and not names.is_recognized(sample.name):
        doubt = "Nothing shows what it is. Check that it describes the property."
        return _Draft(sample, Meaning.CHARACTERISTIC, doubt=doubt)
    return _Draft(sample, Meaning.CHARACTERISTIC)


def _overrules(from_contents: Meaning, from_name: names.NameGuess) -> bool:
    """Codes such as "Qualified" say more than the name "Type", and dollars more than "Land"."""
    if from_contents is Meaning.VALIDITY:
        return from_name.meaning is not Meaning.VALIDITY
    if from_contents is Meaning.SALE_FACT:
        return from_name.meaning in CHARACTERISTICS
    is_vague = from_name.meaning is Meaning.LAND_FACT or from_name == _VAGUE_PLACE
    return from_contents is Meaning.MONEY and is_vague


def _settle_meanings(
    drafts: list[_Draft], known: DataDictionary, samples: Mapping[str, ColumnSample]
) -> FloatArray | None:
    """Revise the drafts in the light of one another. Return the sale prices, if there are any."""

    def award(role: Meaning, prices: FloatArray | None = None) -> ColumnSample | None:
        name = _award_role(role, drafts, known.find(role), prices)
        return samples[name] if name else None

    _promote_lone_price(drafts)
    price = award(Meaning.SALE_PRICE)
    prices = price.values if price else None
    if price:
        _mark_leaks(drafts, known, samples, price)
        _read_quality_code_as_validity(drafts)
        _mark_sale_facts(drafts, price)
        _promote_class_at_sale(drafts)
        if not known.find(Meaning.SALE_YEAR):
            _promote_lone_date(drafts)
    if award(Meaning.SALE_DATE):
        for draft in _with_meaning(drafts, Meaning.SALE_YEAR, Meaning.SALE_MONTH):
            draft.change(Meaning.SALE_FACT)
    total = award(Meaning.PRIOR_VALUE, prices)
    if total:
        _prefer_parts_that_add_up(drafts, total)
    if reference := price or total:
        _mark_money(drafts, reference)
    _promote_district(drafts)
    _drop_lone_coordinate(drafts, known)
    holders = {role: award(role) for role in ROLES}
    address = holders[Meaning.ADDRESS]
    if not address or address.has_house_numbers:
        for draft in _with_meaning(drafts, Meaning.HOUSE_NUMBER):
            draft.change(Meaning.IDENTIFIER)
    return prices


def _with_meaning(drafts: Sequence[_Draft], *meanings: Meaning) -> list[_Draft]:
    return [draft for draft in drafts if draft.meaning in meanings]


def _award_role(
    role: Meaning, drafts: list[_Draft], holder: str | None, prices: FloatArray | None
) -> str | None:
    """Leave a role with its best candidate, unless it has a `holder`. Return that column's name."""
    candidates = _with_meaning(drafts, role)
    candidates.sort(key=lambda draft: _merit(draft, prices), reverse=True)
    if candidates and not holder:
        best = candidates.pop(0)
        holder = best.sample.name
        rivals = [d for d in candidates if _merit(d, prices)[:4] == _merit(best, prices)[:4]]
        if role in _KEY_ROLES and rivals:
            best.doubt = f"{rivals[0].sample.name} could also be the {role}."
        elif role in (*_KEY_ROLES, Meaning.VALIDITY) and best.strength == names.WEAK:
            best.doubt = f"Its name only hints that it is the {role}."
    for draft in candidates:
        draft.change(ROLES[role])
    return holder


def _merit(draft: _Draft, prices: FloatArray | None) -> tuple[float, ...]:
    """Return a key by which the best candidate for a role is the greatest."""
    sample = draft.sample
    words = names.own_words(sample.name)
    is_usable = sample.filled_share > 0.25 and sample.distinct > 1
    is_first_choice = _SECOND_CHOICE_WORDS.isdisjoint(words)
    fit = 0.0
    if draft.meaning is Meaning.PRIOR_VALUE and prices is not None:
        fit = _is_near_market_level(sample, prices)
    elif draft.meaning is Meaning.ADDRESS:
        fit = sample.has_house_numbers
    is_worded = (
        draft.meaning is Meaning.PROPERTY_CLASS and sample.share_matching("[A-Za-z]{4}") > 0.5
    )
    is_whole = "total" in words or "overall" in words
    filled = round(sample.filled_share, 1)
    return (
        is_usable,
        fit,
        is_first_choice,
        draft.strength,
        "appraised" in words or "market" in words,  # an assessed value may be a share of that
        filled,
        is_worded,
        is_whole,
        -len(words),
    )


def _is_near_market_level(sample: ColumnSample, prices: FloatArray) -> bool:
    """Return whether a value is at least 70% of the price. One at half or less is an assessment."""
    both = (sample.values > 0) & (prices > 1_000)
    return bool(both.any() and np.median(sample.values[both] / prices[both]) > 0.7)


def _prefer_parts_that_add_up(drafts: list[_Draft], total: ColumnSample) -> None:
    """Of several land and improvement values, keep the pair that comes nearest to the total."""
    lands = _with_meaning(drafts, Meaning.PRIOR_LAND)
    improvements = _with_meaning(drafts, Meaning.PRIOR_IMPROVEMENTS)

    def shortfall(pair: tuple[_Draft, _Draft]) -> float:
        gaps = np.abs(pair[0].sample.values + pair[1].sample.values - total.values)
        return float(np.mean(np.fmin(gaps / np.fmax(total.values, 1), 1)))

    pairs = product(lands[:_MAX_PARTS_TRIED], improvements[:_MAX_PARTS_TRIED])
    if best := min(pairs, key=shortfall, default=None):
        for draft in (*lands, *improvements):
            if draft is not best[0] and draft is not best[1]:
                draft.change(Meaning.MONEY)


def _mark_leaks(
    drafts: list[_Draft],
    known: DataDictionary,
    samples: Mapping[str, ColumnSample],
    price: ColumnSample,
) -> None:
    sizes = [draft.sample.name for draft in _with_meaning(drafts, *SIZES)] + known.find_all(SIZES)
    columns = [sample.column for sample in samples.values() if sample is not price]
    leaks = find_price_leaks(columns, price.values, measured=sizes)
    for draft in _with_meaning(drafts, *CHARACTERISTICS, Meaning.MONEY):
        if draft.sample.name in leaks:
            draft.change(Meaning.FROM_PRICE, leaks[draft.sample.name])


def _mark_sale_facts(drafts: list[_Draft], price: ColumnSample) -> None:
    """In a file of all parcels, a column that only the sold ones have is about the sale."""
    unsold = np.isnan(price.values) | (price.values == 0)
    if min(unsold.sum(), np.sum(~unsold)) < MIN_VALUES:
        return
    for draft in _with_meaning(drafts, Meaning.CHARACTERISTIC, Meaning.GRADE):
        filled = draft.sample.filled
        if filled[unsold].mean() < 0.02 and filled[~unsold].mean() > 0.8:
            draft.change(Meaning.SALE_FACT, "Only the parcels that sold have it.")


def _mark_money(drafts: list[_Draft], reference: ColumnSample) -> None:
    """Take a column with an unknown name for money if it is large, and rises with the prices."""
    for draft in _with_meaning(drafts, Meaning.CHARACTERISTIC, Meaning.LAND_FACT):
        sample = draft.sample
        is_continuous = sample.distinct > min(len(sample.positives) / 4, 100)
        if sample.is_numeric and is_continuous and not names.names_an_area(sample.name):
            in_dollars = sample.typical > max(reference.typical / 20, 5_000)
            # Even living area seldom has a rank correlation with price of over 0.85.
            if rank_correlation(sample.values, reference.values) > (0.4 if in_dollars else 0.93):
                draft.change(Meaning.MONEY, f"It follows {reference.name} as a value or tax would.")


def _unexplained_dates(drafts: list[_Draft]) -> list[_Draft]:
    """Return the dates whose names do not say what they are the dates of, the most varied first."""
    dates = []
    for draft in drafts:
        other_words = set(names.own_words(draft.sample.name)) - {"date", "of", "last"}
        if plainly_holds_dates(draft.sample) and not any(map(names.is_recognized, other_words)):
            dates.append(draft)
    return sorted(dates, key=lambda draft: -draft.sample.distinct)


def _promote_lone_date(drafts: list[_Draft]) -> None:
    """If nothing is named as the sale's date or year, take a date whose name says nothing."""
    if not _with_meaning(drafts, Meaning.SALE_DATE, Meaning.SALE_YEAR):
        for draft in _unexplained_dates(drafts)[:1]:
            draft.change(Meaning.SALE_DATE, "No column is named as the sale date.")


def _promote_lone_price(drafts: list[_Draft]) -> None:
    """Beside a date, the only dollars in a file whose names say nothing are likely the price."""
    dollars = _with_meaning(drafts, Meaning.SALE_PRICE, *VALUES)
    has_date = _with_meaning(drafts, Meaning.SALE_DATE) or _unexplained_dates(drafts)
    if has_date and len(dollars) == 1 and not dollars[0].strength:
        dollars[0].change(Meaning.SALE_PRICE, "No column is named as the sale price.")


def _read_quality_code_as_validity(drafts: list[_Draft]) -> None:
    """A "qual code" qualifies the sale, if the file describes no building or has another grade."""
    grades = _with_meaning(drafts, Meaning.GRADE)
    if len(grades) > 1 or not _with_meaning(drafts, Meaning.LIVING_AREA, Meaning.YEAR_BUILT):
        for draft in grades:
            if names.own_words(draft.sample.name)[:2] == ("quality", "code"):
                draft.change(Meaning.VALIDITY, "It could also be the grade of the building.")


def _promote_class_at_sale(drafts: list[_Draft]) -> None:
    """A file of sales may give only the class that each parcel had when it sold."""
    if _with_meaning(drafts, Meaning.PROPERTY_CLASS):
        return
    for draft in _with_meaning(drafts, Meaning.SALE_FACT):
        is_named = not {"class", "use"}.isdisjoint(names.own_words(draft.sample.name))
        if is_named and draft.sample.distinct and can_mean(draft.sample, Meaning.PROPERTY_CLASS):
            draft.change(Meaning.PROPERTY_CLASS, "It is the class at the time of the sale.")
            return


def _promote_district(drafts: list[_Draft]) -> None:
    """With no neighborhood, offer the district that divides the file best."""
    if _with_meaning(drafts, Meaning.NEIGHBORHOOD):
        return
    districts = [
        draft
        for draft in _with_meaning(drafts, *PLACES)
        if draft.sample.filled_share > 0.8
        and draft.sample.repeats
        and draft.sample.counts.max() < 0.8 * draft.sample.counts.sum()
    ]
    if best := max(districts, key=lambda d: (d.strength, d.sample.distinct), default=None):
        best.change(Meaning.NEIGHBORHOOD, "No column is named as the neighborhood.")


def _drop_lone_coordinate(drafts: list[_Draft], known: DataDictionary) -> None:
    """An x with no y is only a variable."""
    axes = (Meaning.LATITUDE, Meaning.LONGITUDE)
    if not all(known.find(axis) or _with_meaning(drafts, axis) for axis in axes):
        for draft in _with_meaning(drafts, *axes):
            draft.change(Meaning.CHARACTERISTIC)


def _with_parcel_id(
    dictionary: DataDictionary, known: DataDictionary, samples: Mapping[str, ColumnSample]
) -> DataDictionary:
    if known.roles.id:
        return dictionary.with_id(known.roles.id)
    undecided = DataDictionary(tuple(c for c in dictionary.columns if c.name not in known))
    parts, doubt = suggest_id(
        {name: samples[name] for name in samples if name not in known}, undecided
    )
    dictionary = dictionary.with_id(parts)
    if not doubt:
        return dictionary
    return dictionary.updated(replace(dictionary[name], doubt=doubt) for name in parts)


def _with_class_details(
    dictionary: DataDictionary,
    known: DataDictionary,
    table: Table,
    samples: Mapping[str, ColumnSample],
) -> DataDictionary:
    """Add the classes that have no lot or no building, and labels for the class codes."""
    class_name = dictionary.find(Meaning.PROPERTY_CLASS)
    if not class_name:
        return dictionary
    changes = {}
    for name in dictionary.find_all(SIZES | LAND):
        is_open = name not in known or known[name].minimum is None
        if is_open and dictionary[name].minimum and not dictionary[name].zero_for:
            classes = classes_without(table.column(name), table.column(class_name))
            changes[name] = replace(dictionary[name], zero_for=classes)
    if class_name not in known and (source := _description_of(samples[class_name], samples)):
        codes, labels = table.column(class_name).levels(), table.column(source).levels()
        first_rows = np.flatnonzero(is_first_in_group(group_codes(codes.codes)))
        pairs = zip(codes.codes[first_rows], labels.codes[first_rows], strict=True)
        levels = {codes.labels[i]: labels.labels[j] for i, j in pairs if min(i, j) >= 0}
        changes[class_name] = replace(dictionary[class_name], levels=levels)
        if source not in known:
            changes[source] = dictionary[source].with_meaning(Meaning.IDENTIFIER)
    return DataDictionary(tuple(changes.get(column.name, column) for column in dictionary.columns))


def _description_of(codes: ColumnSample, samples: Mapping[str, ColumnSample]) -> str | None:
    """Return a column of words that has one value for each of the codes, or None."""
    if codes.distinct < 2 or codes.share_matching("[A-Za-z]{4}") > 0.5:
        return None
    for name, sample in samples.items():
        is_comparable = 0.7 * codes.distinct <= sample.distinct <= 1.3 * codes.distinct
        if (
            is_comparable
            and sample.column.kind == "text"
            and "description" in names.own_words(name)
        ):
            pairs = len(np.unique(group_codes(codes.codes, sample.codes)))
            if pairs <= 1.3 * codes.distinct + 1:
                return name
    return None
