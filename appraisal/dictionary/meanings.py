"""The meanings that a column can have, and the units that it can be in."""

from enum import StrEnum
from typing import Self


class _TypedByHand(StrEnum):
    """An enum whose values people type into a file, in any case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        typed = " ".join(str(value).casefold().replace("_", " ").split())
        return next((member for member in cls if member == typed), None)


class Meaning(_TypedByHand):
    """What a column holds. Dictionary files store these values."""

    # Which parcel it is
    PARCEL_ID = "parcel id"
    ADDRESS = "address"  # or only the street, beside a house number
    HOUSE_NUMBER = "house number"
    APARTMENT = "apartment number"
    RECORD_NUMBER = "record number"  # differs between two records of one thing
    MATCH_COUNT = "match count"  # the records that a join found for the row
    IDENTIFIER = "identifier"  # any other id, name or note of the office's
    # The sale
    SALE_PRICE = "sale price"
    SALE_DATE = "sale date"
    SALE_YEAR = "sale year"
    SALE_MONTH = "sale month"
    VALIDITY = "validity code"
    DEED = "deed"  # a book and a page are two such columns
    PARCEL_COUNT = "parcels in the sale"
    SALE_FACT = "fact about the sale"
    FROM_PRICE = "computed from the price"
    # Values
    PRIOR_VALUE = "prior value"
    PRIOR_LAND = "prior land value"
    PRIOR_IMPROVEMENTS = "prior improvement value"
    MONEY = "other money"
    # Location
    NEIGHBORHOOD = "neighborhood"
    DISTRICT = "district"  # any other place, such as a ward or a ZIP code
    LATITUDE = "latitude"  # or y
    LONGITUDE = "longitude"  # or x
    # The property
    PROPERTY_CLASS = "property class"
    LIVING_AREA = "living area"
    FLOOR_AREA = "other floor area"  # such as the gross area, or that of the first floor
    LOT_SIZE = "lot size"
    LAND_FACT = "fact about the land"
    YEAR_BUILT = "year built"
    AGE = "age"
    GRADE = "grade"
    CONDITION = "condition"
    RATING = "other rating"  # such as of the view or the kitchen
    AMENITY = "amenity"  # more of it is better, as with baths or garage spaces
    CHARACTERISTIC = "characteristic"

    @property
    def label(self) -> str:
        return self.value.capitalize()


# A role is a meaning that only one column can have. Each maps to what its other candidates are.
ROLES = {
    Meaning.ADDRESS: Meaning.IDENTIFIER,
    Meaning.HOUSE_NUMBER: Meaning.IDENTIFIER,
    Meaning.APARTMENT: Meaning.IDENTIFIER,
    Meaning.SALE_PRICE: Meaning.MONEY,
    Meaning.SALE_DATE: Meaning.SALE_FACT,
    Meaning.SALE_YEAR: Meaning.SALE_FACT,
    Meaning.SALE_MONTH: Meaning.SALE_FACT,
    Meaning.VALIDITY: Meaning.SALE_FACT,
    Meaning.PARCEL_COUNT: Meaning.SALE_FACT,
    Meaning.PRIOR_VALUE: Meaning.MONEY,
    Meaning.PRIOR_LAND: Meaning.MONEY,
    Meaning.PRIOR_IMPROVEMENTS: Meaning.MONEY,
    Meaning.NEIGHBORHOOD: Meaning.DISTRICT,
    Meaning.LATITUDE: Meaning.IDENTIFIER,
    Meaning.LONGITUDE: Meaning.IDENTIFIER,
    Meaning.PROPERTY_CLASS: Meaning.CHARACTERISTIC,
    Meaning.LIVING_AREA: Meaning.FLOOR_AREA,
    Meaning.LOT_SIZE: Meaning.LAND_FACT,
    Meaning.YEAR_BUILT: Meaning.CHARACTERISTIC,
    Meaning.GRADE: Meaning.RATING,
    Meaning.CONDITION: Meaning.RATING,
}
# A building always has these, so a 0 stands for unknown, and a value without one is only a guess.
NEVER_ZERO = (Meaning.LIVING_AREA, Meaning.LOT_SIZE, Meaning.YEAR_BUILT)
PLACES = frozenset({Meaning.NEIGHBORHOOD, Meaning.DISTRICT})
FLOOR_AREAS = frozenset({Meaning.LIVING_AREA, Meaning.FLOOR_AREA})
SIZES = FLOOR_AREAS | {Meaning.LOT_SIZE}
LAND = frozenset({Meaning.LOT_SIZE, Meaning.LAND_FACT})
RATINGS = frozenset({Meaning.GRADE, Meaning.CONDITION, Meaning.RATING})
VALUES = frozenset(
    {Meaning.PRIOR_VALUE, Meaning.PRIOR_LAND, Meaning.PRIOR_IMPROVEMENTS, Meaning.MONEY}
)
SALE_FACTS = frozenset(
    {
        Meaning.SALE_DATE,
        Meaning.SALE_YEAR,
        Meaning.SALE_MONTH,
        Meaning.VALIDITY,
        Meaning.DEED,
        Meaning.PARCEL_COUNT,
        Meaning.SALE_FACT,
    }
)
# The meanings that a model uses by default.
CHARACTERISTICS = (
    PLACES
    | FLOOR_AREAS
    | LAND
    | RATINGS
    | {
        Meaning.PROPERTY_CLASS,
        Meaning.YEAR_BUILT,
        Meaning.AGE,
        Meaning.AMENITY,
        Meaning.CHARACTERISTIC,
    }
)


class Unit(_TypedByHand):
    """What a quantity is measured in. Dictionary files store these values."""

    NONE = ""
    SQUARE_FEET = "sq ft"
    ACRES = "acres"
    SQUARE_METERS = "sq m"
    HECTARES = "hectares"
    FEET = "feet"
    MILES = "miles"
    METERS = "meters"
    YEARS = "years"
    PERCENT = "percent"
    DOLLARS = "dollars"


_METERS_PER_FOOT = 0.3048
_AREAS = {
    Unit.SQUARE_FEET: 1.0,
    Unit.ACRES: 43_560.0,
    Unit.SQUARE_METERS: 1 / _METERS_PER_FOOT**2,
    Unit.HECTARES: 10_000 / _METERS_PER_FOOT**2,
}
_LENGTHS = {Unit.FEET: 1.0, Unit.MILES: 5_280.0, Unit.METERS: 1 / _METERS_PER_FOOT}


def conversion_factor(source: Unit, target: Unit) -> float | None:
    """Return what turns one unit into another, or None if they measure different things.

    A quantity with no stated unit is taken as it is.
    """
    if source == target or Unit.NONE in (source, target):
        return 1.0
    for sizes in (_AREAS, _LENGTHS):
        if source in sizes and target in sizes:
            return sizes[source] / sizes[target]
    return None
