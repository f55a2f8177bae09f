"""The meanings that a column's name suggests. Its contents then decide among them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from appraisal.dictionary.meanings import PLACES, Meaning, Unit
from appraisal.dictionary.words import is_known_word, split_words

MATCH_COUNT_PREFIX = "Records in "  # a join names its column this, and then the other file
STRONG = 3  # a name that can hardly mean anything else
LIKELY = 2
WEAK = 1  # a role that is taken on such a name should be checked

_AREA = "area|sqft|size|acres|meters|hectares"
_BUILDING = "building|improvements|structure|dwelling|house"
_PART_OF_BUILDING = (
    "basement|garage|porch|deck|patio|pool|attic|kitchen|fireplaces|roof|wall|walls|exterior"
    "|heating|unfinished|parking|foundation"
)
_KEY = "id|number|key|code"
_DOLLARS = "value|assessed|appraised"
_NOT_A_VALUE = f"date|id|key|code|class|type|district|status|flag|name|neighborhood|{_AREA}"
_NOT_MARKET_VALUE = (
    "taxable|exempt|homestead|ratio|per|percent|other|misc|change|difference|school|use|cost"
    f"|depreciation|special|feature|{_NOT_A_VALUE}"
)
_SALE = "sale|deed|transfer|transaction|closing|close|purchase"
_SOMEONE_ELSE = "owner|mailing|buyer|seller|grantor|grantee|taxpayer|agent|notice|billing"


def _has_any(words: tuple[str, ...], group: str) -> bool:
    """Return whether any of the words is in a group, which is written as "lot|land"."""
    return not set(group.split("|")).isdisjoint(words)


@dataclass(frozen=True)
class _Rule:
    """A name fits if it has a word from each group in `needs`, and none from `unless`.

    Groups are separated by spaces, and the words of a group by bars. A `needs` that starts with =
    is a pattern for the whole name.
    """

    meaning: Meaning
    strength: int
    needs: str
    unless: str = ""

    def fits(self, words: tuple[str, ...]) -> bool:
        if _has_any(words, self.unless):
            return False
        if self.needs.startswith("="):
            return bool(re.fullmatch(self.needs[1:], " ".join(words)))
        return all(_has_any(words, group) for group in self.needs.split())


# A column gets the first of these that fits both its name and its contents.
_RULES = (
    _Rule(Meaning.RECORD_NUMBER, STRONG, "=(.* )?(record|object|row|sequence) (id|number)( int)?"),
    _Rule(Meaning.RECORD_NUMBER, STRONG, "=order|number|fid|index|row|source (row|file)|esri id"),
    _Rule(Meaning.RECORD_NUMBER, STRONG, "unnamed"),
    _Rule(Meaning.SALE_FACT, STRONG, "buyer|seller|grantor|grantee"),
    _Rule(Meaning.IDENTIFIER, STRONG, _SOMEONE_ELSE),
    _Rule(Meaning.IDENTIFIER, STRONG, "geom|geometry|image|photo|url|link|permit|inspection"),
    # The sale
    _Rule(Meaning.PARCEL_COUNT, STRONG, "parcels"),
    _Rule(Meaning.PARCEL_COUNT, STRONG, "parcel count"),
    _Rule(Meaning.PARCEL_COUNT, STRONG, "=number (of )?parcel"),
    _Rule(Meaning.SALE_FACT, STRONG, "multiple parcel|sale"),
    _Rule(Meaning.MONEY, STRONG, "price|amount per|sqft|floor|ground|acres|ratio|list|tax|stamps"),
    _Rule(Meaning.MONEY, STRONG, f"{_SALE} tax|ratio|stamps", "class"),
    _Rule(Meaning.SALE_PRICE, STRONG, f"{_SALE} price|amount|value|consideration", "date|code"),
    _Rule(Meaning.SALE_PRICE, STRONG, "=(total |s )?(price|consideration)|value fonciere"),
    _Rule(Meaning.SALE_PRICE, LIKELY, "price|consideration", "date|code"),
    _Rule(Meaning.SALE_DATE, STRONG, "sale date"),
    _Rule(Meaning.SALE_DATE, LIKELY, f"{_SALE} date"),
    _Rule(Meaning.SALE_DATE, LIKELY, "=(s )?date|(last |recent )?sale( on)?"),
    _Rule(Meaning.SALE_DATE, WEAK, "record|recorded|recording|document|instrument|contract date"),
    _Rule(Meaning.SALE_PRICE, WEAK, "=(last |recent )?sale( for)?|amount"),
    _Rule(Meaning.SALE_YEAR, STRONG, f"{_SALE} year", "built|age"),
    _Rule(Meaning.SALE_YEAR, WEAK, "=s year"),
    _Rule(Meaning.SALE_MONTH, STRONG, f"{_SALE} month"),
    _Rule(Meaning.VALIDITY, STRONG, "valid|validity|qualified|qualification"),
    _Rule(Meaning.VALIDITY, STRONG, "=(.* )?(nal|nu)( code)?"),  # non-arm's-length, non-usable
    _Rule(Meaning.VALIDITY, STRONG, "arm|arms length"),
    _Rule(Meaning.VALIDITY, LIKELY, "verification|verified|terms|usable", _AREA),
    _Rule(Meaning.VALIDITY, WEAK, "=excl(ude|uded|usion)?( code)?"),
    _Rule(Meaning.VALIDITY, LIKELY, "sale condition|quality|term|warning|distress"),
    _Rule(Meaning.VALIDITY, WEAK, "=sale (code|description|value)"),
    _Rule(Meaning.DEED, STRONG, "book|page", "map|plat|date|census"),
    _Rule(
        Meaning.DEED, STRONG, "deed|instrument|document|clerk|reception", f"date|type|code|{_AREA}"
    ),
    _Rule(
        Meaning.SALE_FACT,
        STRONG,
        f"{_SALE}|instrument|certificate|listing|mls|conveyance",
        f"age|{_AREA}",
    ),
    _Rule(Meaning.DEED, LIKELY, "recording|excise number|id"),
    _Rule(Meaning.SALE_FACT, STRONG, "=c?dom|days on market|vi code( [0-9])?"),
    # Money
    _Rule(Meaning.PRIOR_LAND, LIKELY, f"land|site|lot {_DOLLARS}|market", _NOT_MARKET_VALUE),
    _Rule(Meaning.PRIOR_IMPROVEMENTS, LIKELY, f"{_BUILDING} {_DOLLARS}|market", _NOT_MARKET_VALUE),
    _Rule(Meaning.PRIOR_VALUE, STRONG, f"total|market|just|full {_DOLLARS}", _NOT_MARKET_VALUE),
    _Rule(Meaning.PRIOR_VALUE, LIKELY, _DOLLARS, f"{_PART_OF_BUILDING}|{_NOT_MARKET_VALUE}"),
    _Rule(Meaning.PRIOR_VALUE, LIKELY, "market total", _NOT_MARKET_VALUE),
    _Rule(Meaning.PRIOR_VALUE, WEAK, "=((current|previous) )?total|market"),
    _Rule(Meaning.PRIOR_LAND, WEAK, "land estimated|certified|taxable", _NOT_A_VALUE),
    _Rule(
        Meaning.PRIOR_IMPROVEMENTS, WEAK, f"{_BUILDING} estimated|certified|taxable", _NOT_A_VALUE
    ),
    _Rule(Meaning.PRIOR_LAND, WEAK, "=((current|previous|total) )?land"),
    _Rule(Meaning.PRIOR_IMPROVEMENTS, WEAK, f"=((current|previous|total) )?({_BUILDING})"),
    _Rule(Meaning.MONEY, STRONG, f"{_DOLLARS}|price|amount|cost|taxable|ratio", _NOT_A_VALUE),
    _Rule(Meaning.MONEY, STRONG, "tax|taxes|mortgage|loan|stamps|rcn|rcnld|sev|ppsf", _NOT_A_VALUE),
    _Rule(Meaning.MONEY, STRONG, "income|expense|rent|fee|fees|charges|hoa", _NOT_A_VALUE),
    _Rule(Meaning.MONEY, STRONG, "cap", f"{_PART_OF_BUILDING}|{_NOT_A_VALUE}"),
    _Rule(Meaning.IDENTIFIER, STRONG, "exempt|homestead|abatement|taxable"),
    _Rule(
        Meaning.IDENTIFIER, STRONG, "=(adjusted )?pre( percent)?( [0-9])*"
    ),  # principal residence
    # Which parcel it is
    _Rule(
        Meaning.PARCEL_ID,
        STRONG,
        f"parcel|account|tax|schedule {_KEY}",
        "class|use|district|type|area",
    ),
    _Rule(Meaning.PARCEL_ID, STRONG, "=account|print key|(borough|map)( block)? lot"),
    _Rule(Meaning.PARCEL_ID, LIKELY, "=parcel|reid|real estate id"),
    _Rule(Meaning.PARCEL_ID, LIKELY, "property id|number|key", "address|street|house|type|use"),
    _Rule(Meaning.PARCEL_ID, WEAK, "=id|key|(map|location|gis|unique) id|tax map"),
    _Rule(Meaning.HOUSE_NUMBER, STRONG, "street|address|house|situs|site|location number"),
    _Rule(
        Meaning.APARTMENT,
        STRONG,
        "unit|apartment|suite",
        "count|type|total|style|area|sqft|floor|living|dwelling|residential",
    ),
    _Rule(
        Meaning.IDENTIFIER,
        STRONG,
        "street|address|house|situs direction|suffix|prefix|alpha|designation|extension",
    ),
    _Rule(Meaning.IDENTIFIER, STRONG, "street|address type|code"),
    _Rule(Meaning.ADDRESS, STRONG, "address|situs", "city|zip|state"),
    _Rule(Meaning.ADDRESS, LIKELY, "street"),
    _Rule(Meaning.ADDRESS, LIKELY, "=(property |site )?location"),
    # Location
    _Rule(Meaning.LATITUDE, STRONG, "latitude"),
    _Rule(Meaning.LONGITUDE, STRONG, "longitude"),
    _Rule(Meaning.LATITUDE, LIKELY, "=(point |gis )?y|(.* )?y coordinate|northing"),
    _Rule(Meaning.LONGITUDE, LIKELY, "=(point |gis )?x|(.* )?x coordinate|easting"),
    _Rule(Meaning.NEIGHBORHOOD, STRONG, "neighborhood"),
    _Rule(Meaning.NEIGHBORHOOD, LIKELY, "market area"),
    _Rule(Meaning.CHARACTERISTIC, STRONG, "zoning"),
    _Rule(Meaning.IDENTIFIER, STRONG, "zip 4|plus|four"),
    _Rule(Meaning.IDENTIFIER, STRONG, "tract|block lot", _AREA),  # of a legal description
    _Rule(Meaning.DISTRICT, LIKELY, "zip|subdivision|tract|census|ward|district"),
    _Rule(Meaning.DISTRICT, LIKELY, "=map( page| number)?|((tax|assessed|sub) )?area( code| id)?"),
    _Rule(Meaning.DISTRICT, WEAK, "borough|city|town|township|municipality|village|school"),
    _Rule(Meaning.DISTRICT, WEAK, "county|jurisdiction|region|community|council"),
    # The property
    _Rule(Meaning.PROPERTY_CLASS, STRONG, "property class|type|use", _AREA),
    _Rule(Meaning.PROPERTY_CLASS, STRONG, "use", f"{_AREA}|{_DOLLARS}"),
    _Rule(
        Meaning.PROPERTY_CLASS, STRONG, "=class( code| description)?|state (class|code)( code)?|lu"
    ),
    _Rule(Meaning.PROPERTY_CLASS, LIKELY, "=(improvements|building|land) state (class|code)"),
    _Rule(Meaning.PROPERTY_CLASS, LIKELY, "building|home|dwelling category|type"),
    _Rule(Meaning.PROPERTY_CLASS, LIKELY, "=category( code)?( description)?|type( local)?"),
    _Rule(Meaning.PROPERTY_CLASS, WEAK, "class", "construction|quality|grade"),
    _Rule(Meaning.YEAR_BUILT, STRONG, "built", f"effective|remodeled|{_PART_OF_BUILDING}"),
    _Rule(Meaning.YEAR_BUILT, LIKELY, f"year construction|actual|{_BUILDING}", "effective"),
    _Rule(Meaning.YEAR_BUILT, WEAK, "year effective"),
    _Rule(Meaning.AGE, STRONG, "age", _PART_OF_BUILDING),
    _Rule(Meaning.CHARACTERISTIC, STRONG, "=.*(sqft|area).* [1-9][0-9]"),  # that of 15 neighbors
    _Rule(Meaning.LOT_SIZE, STRONG, f"lot|land|parcel|site {_AREA}"),
    _Rule(Meaning.LOT_SIZE, STRONG, "acres|hectares"),
    _Rule(Meaning.LOT_SIZE, WEAK, "shape area|sqft"),
    _Rule(Meaning.LOT_SIZE, WEAK, "=lot"),
    _Rule(Meaning.AMENITY, STRONG, "=(.* )?(baths|fireplaces|garage (cars|spaces|area|sqft))"),
    _Rule(Meaning.LIVING_AREA, STRONG, "living", f"units|rooms|{_PART_OF_BUILDING}"),
    _Rule(Meaning.LIVING_AREA, STRONG, f"finished|heated {_AREA}", f"quality|{_PART_OF_BUILDING}"),
    _Rule(Meaning.FLOOR_AREA, STRONG, f"1st|2nd|3rd|first|second|ground {_AREA}"),
    _Rule(Meaning.FLOOR_AREA, STRONG, f"finished {_AREA}"),  # as of a basement
    _Rule(Meaning.LIVING_AREA, WEAK, f"above {_AREA}"),
    _Rule(Meaning.LIVING_AREA, LIKELY, f"residential|floor {_AREA}", _PART_OF_BUILDING),
    _Rule(Meaning.LIVING_AREA, LIKELY, f"=(total )?({_AREA})"),
    _Rule(Meaning.LIVING_AREA, WEAK, f"{_BUILDING}|home|gross|main {_AREA}", _PART_OF_BUILDING),
    _Rule(Meaning.GRADE, STRONG, "grade", f"above|rooms|bedrooms|{_AREA}|{_PART_OF_BUILDING}"),
    _Rule(Meaning.GRADE, LIKELY, "quality", f"{_AREA}|{_PART_OF_BUILDING}"),
    _Rule(Meaning.CHARACTERISTIC, STRONG, "air condition"),
    _Rule(Meaning.CONDITION, STRONG, "=(overall |physical |building )?condition( code)?"),
    _Rule(Meaning.CONDITION, LIKELY, "condition", f"1|2|{_PART_OF_BUILDING}"),
    _Rule(Meaning.RATING, STRONG, "quality|condition|grade|view|rating", f"1|2|above|{_AREA}"),
    _Rule(Meaning.IDENTIFIER, STRONG, "=(block|lot|section|plat|major|minor)( number| suffix)?"),
    _Rule(Meaning.IDENTIFIER, STRONG, "=range|(.* )?state( or .*| code)?"),
    _Rule(Meaning.IDENTIFIER, STRONG, "=location|label|text|sub|building number"),
    _Rule(Meaning.LAND_FACT, STRONG, "lot|land|frontage|depth|topography", "year"),
    # The office's own bookkeeping
    _Rule(Meaning.IDENTIFIER, STRONG, "legal|note|status|card|source|process|batch|user"),
    _Rule(Meaning.IDENTIFIER, STRONG, "appraiser|reviewer|operator|initials|who|serial|reason"),
    _Rule(Meaning.IDENTIFIER, STRONG, "protest|error|confidential"),
    _Rule(Meaning.IDENTIFIER, STRONG, "date|modified|created|updated|edited|fiscal"),
    _Rule(Meaning.IDENTIFIER, STRONG, "=shape.*|(.* )?(name( [0-9])?|pk)", "type|class|style"),
    _Rule(
        Meaning.IDENTIFIER,
        STRONG,
        f"tax|roll|report|base|{_DOLLARS} year|type|code|flag|description",
    ),
    _Rule(Meaning.IDENTIFIER, LIKELY, "id|key", f"type|style|class|model|{_PART_OF_BUILDING}"),
)
_CODE_WORDS = (
    "code|id|type|style|class|category|kind|model|material|use|zoning|occupancy|roof|wall|walls"
    "|exterior|heating|cooling|fuel|foundation|construction|frame|structure|topography|utilities"
    "|design"
)
_QUANTITY_WORDS = (
    f"{_AREA}|count|number|total|percent|year|age|rooms|baths|bedrooms|stories|units|feet|miles"
    "|height|width|depth|frontage|distance|spaces|cars|fireplaces|fixtures|floor|floors|porch|deck"
    "|month|months|days|latitude|longitude"
)
_UNIT_WORDS = {
    "sqft": Unit.SQUARE_FEET,
    "acres": Unit.ACRES,
    "hectares": Unit.HECTARES,
    "sqm": Unit.SQUARE_METERS,
    "feet": Unit.FEET,
    "miles": Unit.MILES,
    "percent": Unit.PERCENT,
    "age": Unit.YEARS,
}


@dataclass(frozen=True)
class NameGuess:
    """One meaning that a name suggests, and how strongly."""

    meaning: Meaning
    strength: int


@lru_cache(maxsize=8192)
def guess_meanings(name: str) -> tuple[NameGuess, ...]:
    """Return the meanings that a name suggests, the likeliest first."""
    if name.startswith(MATCH_COUNT_PREFIX):
        return (NameGuess(Meaning.MATCH_COUNT, STRONG),)
    words = own_words(name)
    return tuple(NameGuess(rule.meaning, rule.strength) for rule in _RULES if rule.fits(words))


def likeliest_meaning(name: str) -> Meaning:
    guesses = guess_meanings(name)
    return guesses[0].meaning if guesses else Meaning.CHARACTERISTIC


def own_words(name: str) -> tuple[str, ...]:
    """Return a name's words, without those in parentheses, where a join puts its file's name."""
    return split_words(re.sub(r"\(.*\)", "", name)) or split_words(name)


def is_recognized(name: str) -> bool:
    """Return whether any of a name's words is known."""
    return any(map(is_known_word, own_words(name)))


def names_a_code(name: str) -> bool:
    """Return whether a name says that its numbers stand for kinds, as "Style" or "RoofType" do."""
    words = own_words(name)
    ends_as_code = bool(words) and words[-1] in ("code", "id", "type", "style", "class")
    return ends_as_code or (_has_any(words, _CODE_WORDS) and not names_a_quantity(name))


def could_qualify_a_sale(name: str) -> bool:
    """Return whether a fact about a sale may say how it came about, and not what, when or who."""
    others = f"class|use|year|month|quarter|days|number|count|key|id|book|page|{_SOMEONE_ELSE}"
    return not _has_any(own_words(name), others)


def names_an_area(name: str) -> bool:
    return _has_any(split_words(name), _AREA)


def names_a_quantity(name: str) -> bool:
    return _has_any(split_words(name), _QUANTITY_WORDS)


def unit_in_name(name: str) -> Unit:
    words = split_words(name)
    if "meters" in words:
        return Unit.SQUARE_METERS if {"square", "area"} & set(words) else Unit.METERS
    if "per" in words:
        return Unit.NONE
    return next((_UNIT_WORDS[word] for word in words if word in _UNIT_WORDS), Unit.NONE)


def names_a_date(name: str) -> bool:
    """Return whether to read a column's numbers, such as 20240131, as dates where they can be."""
    return "date" in own_words(name)


def names_a_parcel_id(name: str) -> bool:
    """Return whether to keep a column as text, even if it looks like numbers or dates."""
    return likeliest_meaning(name) is Meaning.PARCEL_ID


def names_a_place_or_class(name: str) -> bool:
    """Return whether a few cells such as 5A make a column of numbers text, and are not mistakes."""
    is_place = likeliest_meaning(name) in (*PLACES, Meaning.HOUSE_NUMBER)
    words = own_words(name)
    return (is_place and words != ("area",)) or _has_any(words, "code|class")
