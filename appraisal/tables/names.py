"""Column names: matching them, making them unique, and guessing a meaning from them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

# For each meaning, patterns for the whole name without case or punctuation, the strongest first.
_PATTERNS = {
    "id": (
        r"(parcel|par|tax|apn|pin|account|acct|folio)(id|no|num|nbr|number|key)|pid|pinx?|apn",
        r"parcel|account|folio|strap|prop(erty)?id",
        r"id",
    ),
    "borough": (r"boro(ugh)?",),
    "map": (r"map",),
    "block": (r"block",),
    "lot": (r"lot",),
    "price": (
        r"(sales?|sold|selling)(price|prc|amount|amt)|price|consideration|valeurfonciere",
        r".*price",
    ),
    "date": (
        r"(sales?|sold|deed|transfer)(date|dt)|dateof(sale|transfer)|datesold",
        r"date.*|.*date",
    ),
    "any date": (r"date.*|.*date|(sales?|deed)dt",),
    "sale year": (r"(sales?|sold)(year|yr)|(year|yr)(of)?(sale|sold)",),
    "sale month": (r"(sales?|sold)(month|mo)|(month|mo)(of)?(sale|sold)",),
    "neighborhood": (
        r"(neighbou?rhood|nbhd|nbrhd|nghd)(code|cd|id)?",
        r"zip(code)?|marketarea|mktar",
    ),
    "latitude": (r"lat(itude)?",),
    "longitude": (r"lon|lng|long(itude)?",),
    "prior value": (r"(prior|previous|current|old|total)?(assessed|appraised|market)?val(ue)?",),
    "money": (
        r".*(price|ppsf|assess|apprais|mortgage|loan|tax(es|amount|amt|bill)).*|(sales?)?ratio|apr(tot|bldg|land).*|.*(totapr|asmt|asmnt|rcnld).*|jv|[fe]mv|(tot(al)?|land|bldg)?av(sd|nsd)?|.*(land|tot|total|improvement|imp|bldg|building|market|just|taxable)val(ue)?.*",
    ),
    "validity": (r"(sales?)?valid(ity)?(code|cd)?|sales?(condition|verification)|qualcd",),
    "year built": (r"(year|yr)(built|blt)|(built|build)(year|yr)",),
    "living area": (r".*(liv|finishedsq|finsq).*|totsf|sfla|gla", r".*(sqft|squarefeet|area).*"),
    "size": (
        r"(?!.*15$)(.*(liv|finishedsq|finsq|lotarea|lotsize|lotsq|lotsf|landsq|landarea|grosssq).*|totsf|sfla|gla|sqftlot|acres|acreage)",
    ),
    # The area of the whole lot or building, under a name that "size" does not match.
    "whole area": (
        r"sqft|squarefeet|tla|(lot|land)(sf|acres)|(tot|total|heated|bldg|building|fin|res)?(lvg|floor)?(area|sf|sqft|squarefeet)(?<!^area)",
    ),
    "floor area": (
        r"(?!.*15$)(.*(liv(ing)?(area|sf|sq)|finishedsq|finsq|footagefin|flrsf|floorarea|heated(area|sq|sf)|(bldg|building)(area|sq|sf)).*|.*living|sqft(above)?|squarefeet|totsf|sfla|gla|tla|.*(lvg|fin|finished|res|dwelling)(area|sf|sq).*)",
    ),
    "district": (
        r"area|.*(district|mappage|subdivision|tract|township|marketarea)(code|cd|id)?|ward|boro(ugh)?",
    ),
    "rating": (r".*(cond|condition|cndtn|cdu|qual|qlty|view|rating)(code|cd)?",),
    "amenity": (
        r".*(bath|garagecars|garagespaces|garagearea|pool|fireplace|waterfront|wfnt|basement|bsmtsf).*",
    ),
    "about the sale": (
        r"sale(type|id|key).*|recordsin.*|streetn.*|address|unit|c?dom|daysonmarket",
    ),
    "age": (r"age",),
    "property class": (
        r"(prop(erty)?|bldg|building|use|landuse)(type|class|use|code|cd)(code|category)?|class|doruc",
    ),
    "land": (r".*(lot|land|acre).*",),
    "grade": (r".*(grade|overallqual|quality).*|grd",),
    "record number": (
        r"(record|object|row|rec)(id|no|num|number)(int)?|order|no|sourcerow|sourcefile|fid",
    ),
    "deed": (r"bookpage|(deed|instrument|document|doc|clerk)(no|num|number|id)?",),
    "book": (r"(or|deed)?book",),
    "page": (r"(or|deed)?page",),
    "parcel count": (r"(no|num|number)?ofparcels|parcelcount|numparcels",),
    "code": (r".*(zip|code|class|district|mappage|streetnum|stnum|mktar|nbhd|neighbou?rhood).*",),
}


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """Return what identifies a column, whatever its case, spaces, underscores or spelling."""
    lowercase = unicodedata.normalize("NFKC", name).casefold()
    return american_spelling(re.sub(r"[\s_]", "", lowercase))


def american_spelling(word: str) -> str:
    """Respell a lowercase "neighbourhood", since users type it both ways."""
    return word.replace("neighbour", "neighbor")


def name_suggests(name: str, *meanings: str) -> bool:
    """Return whether a column's name suggests any of the meanings, such as "price"."""
    return any(best_name_match([name], meaning) is not None for meaning in meanings)


def best_name_match(names: Sequence[str], meaning: str) -> str | None:
    """Return the name that most strongly suggests the meaning, or None if none does."""
    for pattern in _PATTERNS[meaning]:
        for name in names:
            if re.fullmatch(pattern, re.sub(r"\(.*\)|\W", "", name_key(name))):
                return name
    return None


def unique_column_names(header: Sequence[str], width: int) -> list[str]:
    """Return `width` unique names. Every duplicate is renamed, so that none is used by mistake."""
    titles = [" ".join(cell.split()) for cell in header] + [""] * (width - len(header))
    names = [title or f"Column {number}" for number, title in enumerate(titles[:width], 1)]
    while duplicates := {name for name, count in Counter(names).items() if count > 1}:
        for index, name in enumerate(names):
            if name in duplicates:
                names[index] = f"{name} (column {index + 1})"
    return names
