"""Choose the columns that identify a parcel, and say what a stand-in for an id costs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from appraisal.dictionary.contents import MIN_VALUES, ColumnSample
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.names import LIKELY, guess_meanings, own_words
from appraisal.tables.groups import group_codes

MAX_SUGGESTED_PARTS = 3
_PART_NAMES = ("borough", "map", "section", "block", "lot", "major", "minor")
_LIKE_AN_ID = r"^[^a-z]*\d[^a-z]*\d[^a-z]*$"  # digits, capitals and punctuation


def suggest_id(
    samples: Mapping[str, ColumnSample], dictionary: DataDictionary
) -> tuple[tuple[str, ...], str]:
    """Return the parts of the likeliest parcel id, and any reason to doubt it.

    `dictionary` has every column that is named like an id as one.
    """
    for parts, doubt in _candidates(samples, dictionary):
        address = [name for name in dictionary.address_columns if name not in parts]
        # The units of a condominium may all have their lot's id.
        for extra in (dictionary.find_all(Meaning.APARTMENT), address):
            longer = (*parts, *extra)
            is_finer = _distinct_share(samples, longer) > 1.1 * _distinct_share(samples, parts)
            if is_finer and len(parts) < len(longer) <= MAX_SUGGESTED_PARTS:
                return longer, f"Parcels at different addresses share one {parts[-1]}."
        return parts, doubt
    return (), ""


def _candidates(
    samples: Mapping[str, ColumnSample], dictionary: DataDictionary
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the possible ids, the best first."""

    def rank(name: str) -> tuple[bool, bool, int, float, int]:
        sample = samples[name]
        distinct = round(sample.distinct / max(len(sample.values), 1), 1)
        words = own_words(name)
        is_current = "previous" not in words
        return sample.filled_share > 0.8, is_current, _strength(name), distinct, -len(words)

    named = sorted(dictionary.find_all(Meaning.PARCEL_ID), key=rank, reverse=True)
    yield from (((name,), "") for name in named if _strength(name) >= LIKELY)
    parts = [name for part in _PART_NAMES for name in samples if _part_name(name) == part]
    parts = parts[-MAX_SUGGESTED_PARTS:]
    if len(parts) > 1 and _distinct_share(samples, parts) > 0.3:
        yield tuple(parts), ""
    yield from (((name,), "") for name in named)
    for name in dictionary.find_all(Meaning.IDENTIFIER):
        if _looks_like_an_id(samples[name]):
            yield (name,), "No column is named as the parcel id, but this one looks like it."
    coordinates = dictionary.find_all((Meaning.LATITUDE, Meaning.LONGITUDE))
    for stand_in in (dictionary.address_columns, coordinates if len(coordinates) == 2 else []):
        if stand_in and _distinct_share(samples, stand_in) > 0.6:
            yield tuple(stand_in), "No column looks like a parcel id, so this stands in for one."


def _part_name(name: str) -> str:
    return " ".join(own_words(name)).removesuffix(" number")


def _strength(name: str) -> int:
    guesses = [guess for guess in guess_meanings(name) if guess.meaning is Meaning.PARCEL_ID]
    return guesses[0].strength if guesses else 0


def _looks_like_an_id(sample: ColumnSample) -> bool:
    if sample.column.kind == "date" or sample.filled_share < 0.95 or sample.distinct < MIN_VALUES:
        return False
    return sample.distinct_share > 0.6 and sample.share_matching(_LIKE_AN_ID) > 0.9


def _distinct_share(samples: Mapping[str, ColumnSample], names: Sequence[str]) -> float:
    codes = group_codes(*(samples[name].codes for name in names))
    return float(len(np.unique(codes)) / max(len(codes), 1))


def describe_id_cost(dictionary: DataDictionary) -> str:
    """Return what is lost by having no real parcel id, or "" if there is one."""
    meanings = {dictionary[name].meaning for name in dictionary.roles.id}
    if Meaning.PARCEL_ID in meanings:
        return ""
    no_export = "An export has no id that the CAMA system can match."
    if not meanings:
        return (
            "With no parcel id, each row counts as a different parcel. Resales and repeated sales "
            "cannot be found, so held-out figures may look better than they are. Corrections and "
            f"overrides do not follow a parcel into another file. {no_export}"
        )
    if Meaning.ADDRESS in meanings:
        return (
            "The address stands in for the parcel id. One that is spelled in two ways counts as "
            f"two parcels, and parcels that share one count as one. {no_export}"
        )
    if Meaning.LATITUDE in meanings:
        return (
            "The coordinates stand in for the parcel id. Parcels at one point, such as the units "
            f"of a condominium, count as one. {no_export}"
        )
    return ""
