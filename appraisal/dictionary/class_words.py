"""The kinds of property, and the words and numbers by which offices name them."""

import re
from collections.abc import Mapping
from enum import StrEnum


class PropertyKind(StrEnum):
    """What a level of the property class column stands for."""

    HOUSE = "house"  # including a townhouse or a mobile home
    TWO_TO_FOUR_FAMILY = "two-to-four family"
    CONDOMINIUM = "condominium"  # a residential unit, including one in a co-op
    APARTMENTS = "apartments"
    VACANT_LAND = "vacant land"
    COMMERCIAL = "commercial"
    INDUSTRIAL = "industrial"
    FARM = "farm"
    EXEMPT = "exempt"
    UNKNOWN = "unknown"


HOMES = frozenset({PropertyKind.HOUSE, PropertyKind.TWO_TO_FOUR_FAMILY, PropertyKind.CONDOMINIUM})

_FAMILY = r"(fam\w*|fm\w*|units?|flats?|dwellings?)"
_ONE_FAMILY = rf"(single|sngl|sgl|one|(?<!\d )1) (fam\w*|fm|unit)|sf[rdha]?|single {_FAMILY}"
_TWO_TO_FOUR = (
    rf"(two|three|four|(?<!\d )([12] (to )?)?[234]) {_FAMILY}|(du|tri|four|quad\w*|[234]) ?plex\w*"
)
# A class is of the first kind that has a whole word or phrase in its name.
_WORDS = (
    (
        PropertyKind.EXEMPT,
        r"(?<!non )(?<!not )(?<!homestead )exempt\w*|church\w*|religious|charit\w+|benevolent"
        r"|non ?profit|cemeter\w+|schools?|college|university|educational|government\w*|govt?"
        r"|municipal\w*|federal|authority|public(?! util)|institutional|parsonage"
        r"|(town|city|county|state) (owned|prop\w*|of|council)",
    ),
    (
        PropertyKind.VACANT_LAND,
        r"vacant|vac|vacnt|unimp\w*|(un)?developable|undeveloped|(un)?buildable|land only",
    ),
    (
        PropertyKind.FARM,
        r"ag|agri\w*|farm(s|land|stead)?|crops?|cropland|orchards?|vineyards?|pasture\w*|grazing"
        r"|dairy|livestock|timber\w*|forest\w*|woodland|ranch ?land",
    ),
    (PropertyKind.HOUSE, r"(primarily )?residential (non )?homestead"),
    (
        PropertyKind.COMMERCIAL,
        r"(?<!non )commercial|comm?|coml|retail|stores?|shops?|shopping|offices?|restaurants?"
        r"|off condo\w*|pkg|multi ?use|funeral|asylums?|group homes?|transportation|eating"
        r"|[hm]otels?|inns?|banks?(?<!left bank)|parking|storage|business|mixed|mxd|multiple use"
        r"|hospitals?|nursing|theat(er|re)s?|golf|marinas?|(gas|service) stations?|auto\w*"
        r"|(home|trailer|rv) parks?|non ?residential",
    ),
    (
        PropertyKind.INDUSTRIAL,
        r"indust\w*|ind|manufacturing|mfg|factor(y|ies)|warehous\w+|whse|utilit(y|ies)|util"
        r"|plants?|mining|quarr(y|ies)|railroads?|corporation commission"
        r"|(state|centrally) assessed",
    ),
    (PropertyKind.UNKNOWN, r"common (area|element|land)s?|condo\w* (main|master|billing)"),
    (PropertyKind.CONDOMINIUM, r"condo\w*|cndo|co ?ops?|cooperatives?"),
    (PropertyKind.HOUSE, _ONE_FAMILY),
    (PropertyKind.TWO_TO_FOUR_FAMILY, _TWO_TO_FOUR),
    (
        PropertyKind.APARTMENTS,
        r"apartments?|apts?|rentals|multi ?fam\w*|\d+ (or more |plus )?units?|rooming|boarding"
        r"|dormitor\w+|fraternity",
    ),
    (
        PropertyKind.HOUSE,
        r"houses?|homes?|hses?|residences?|dwellings?|town ?ho\w+|twnhs\w*|row ?ho\w+|mobile"
        r"|manufactured|detached|cottages?|cabins?",
    ),
    (PropertyKind.VACANT_LAND, r"(?<!improved )(?<!leased )(land|lnd|lots?|acreage)(?! (and|b))"),
)
_PATTERNS = [(kind, re.compile(rf"\b({words})\b")) for kind, words in _WORDS]
_RESIDENTIAL = re.compile(r"\b(res|resid\w*)\b")


def _as_words(text: str) -> str:
    """Return lowercase words and numbers, with a space between each: "2 fm con" for "2fmCon"."""
    return " ".join(re.findall(r"[a-z]+|\d+", text.casefold()))


def kind_from_words(text: str) -> PropertyKind | None:
    """Return the kind that a class's name states, or None. "Residential" alone states none."""
    words = _as_words(re.sub(r"^\s*\d[\d.]*\s*[:=]|^\s*\d[\d.]*\s+-\s", "", text))
    return next((kind for kind, pattern in _PATTERNS if pattern.search(words)), None)


def says_residential(text: str) -> bool:
    return bool(_RESIDENTIAL.search(_as_words(text)))


# Numberings that whole states use. A code is of the first kind whose pattern fits all of it.
_NUMBERINGS: dict[str, Mapping[PropertyKind, str]] = {
    "Massachusetts and its neighbors": {  # a fourth character is the town's own
        PropertyKind.HOUSE: r"10[139]\w?|010[139]",
        PropertyKind.CONDOMINIUM: r"102\w?",
        PropertyKind.TWO_TO_FOUR_FAMILY: r"10[45]\w?|010[45]",
        PropertyKind.APARTMENTS: r"1[12]\d\w?|011\d",
        PropertyKind.VACANT_LAND: r"(106|13\d|2\d\d|39[0-2]|44[0-2])\w?",
        PropertyKind.FARM: r"([678]\d\d|393)\w?|0[678]\d\d|01[678]\w?",
        PropertyKind.COMMERCIAL: r"(3\d\d|140|013|03\d)\w?",
        PropertyKind.INDUSTRIAL: r"(4\d\d|04\d)\w?",
        PropertyKind.EXEMPT: r"9\d\d\w?",
    },
    "Michigan": {
        PropertyKind.HOUSE: r"401|410",
        PropertyKind.CONDOMINIUM: r"407",
        PropertyKind.VACANT_LAND: r"[2346]02",
        PropertyKind.FARM: r"[15][01]\d",
        PropertyKind.COMMERCIAL: r"2[01]\d",
        PropertyKind.INDUSTRIAL: r"3[01]\d",
    },
    "New York": {
        PropertyKind.HOUSE: r"2[145678]\d",
        PropertyKind.TWO_TO_FOUR_FAMILY: r"2[23]0",
        PropertyKind.APARTMENTS: r"411",
        PropertyKind.VACANT_LAND: r"3\d\d",
        PropertyKind.FARM: r"1\d\d|91\d",
        PropertyKind.COMMERCIAL: r"[45]\d\d",
        PropertyKind.INDUSTRIAL: r"[78]\d\d",
        PropertyKind.EXEMPT: r"[69]\d\d",
    },
    "Ohio and Indiana": {
        PropertyKind.HOUSE: r"5[14]\d",
        PropertyKind.TWO_TO_FOUR_FAMILY: r"5[23]\d",
        PropertyKind.CONDOMINIUM: r"55\d",
        PropertyKind.APARTMENTS: r"40[123]",
        PropertyKind.VACANT_LAND: r"50\d|[34]00",
        PropertyKind.FARM: r"1\d\d",
        PropertyKind.COMMERCIAL: r"4\d\d",
        PropertyKind.INDUSTRIAL: r"[38]\d\d",
        PropertyKind.EXEMPT: r"6\d\d",
    },
    "Florida": {
        PropertyKind.HOUSE: r"00[12]",
        PropertyKind.CONDOMINIUM: r"00[45]",
        PropertyKind.TWO_TO_FOUR_FAMILY: r"008",
        PropertyKind.APARTMENTS: r"00[36]",
        PropertyKind.VACANT_LAND: r"0[0147]0|009|09[4-9]",
        PropertyKind.COMMERCIAL: r"0[123]\d",
        PropertyKind.INDUSTRIAL: r"04\d|09[12]",
        PropertyKind.FARM: r"0[56]\d",
        PropertyKind.EXEMPT: r"0[78]\d",
    },
    "New Jersey": {
        PropertyKind.HOUSE: r"2",
        PropertyKind.VACANT_LAND: r"1",
        PropertyKind.FARM: r"3[AB]",
        PropertyKind.COMMERCIAL: r"4A",
        PropertyKind.INDUSTRIAL: r"4B",
        PropertyKind.APARTMENTS: r"4C",
        PropertyKind.EXEMPT: r"15[A-F]",
    },
    "Texas": {
        PropertyKind.HOUSE: r"A\d",
        PropertyKind.TWO_TO_FOUR_FAMILY: r"B[234]",
        PropertyKind.APARTMENTS: r"B1",
        PropertyKind.VACANT_LAND: r"C\d|O1",
        PropertyKind.FARM: r"[DE]\d",
        PropertyKind.COMMERCIAL: r"F1",
        PropertyKind.INDUSTRIAL: r"F2|J\d",
        PropertyKind.EXEMPT: r"X\w*",
    },
    "initials": {
        PropertyKind.HOUSE: r"R\d?",
        PropertyKind.VACANT_LAND: r"VL?|[RCI]V",
        PropertyKind.FARM: r"[AF]",
        PropertyKind.COMMERCIAL: r"C\d?",
        PropertyKind.INDUSTRIAL: r"I\d?",
        PropertyKind.EXEMPT: r"[EX]|EX",
    },
}


def kinds_by_numbering(levels: list[str]) -> list[dict[str, PropertyKind]]:
    """Return, for each common numbering, the kinds of the levels that start with its codes."""
    readings = []
    codes = {level: re.split(r"[\s:=-]", level)[0].upper() for level in levels}
    for patterns in _NUMBERINGS.values():
        kinds: dict[str, PropertyKind] = {}
        for kind, pattern in patterns.items():
            fitting = [level for level in levels if re.fullmatch(pattern, codes[level])]
            kinds = dict.fromkeys(fitting, kind) | kinds
        # Any office may number its classes 1, 2 and 3.
        if not all(re.fullmatch(r"\d", codes[level]) for level in kinds):
            readings.append(kinds)
    return readings
