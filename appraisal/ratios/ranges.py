"""The ranges that a study is judged against, and its verdicts."""

import math
import re
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from appraisal import versions, wording
from appraisal.errors import AppraisalError
from appraisal.ratios.measures import FEWEST_FOR_LIMITS, Figures
from appraisal.ratios.statistics import RatioStatistics

MEETS, FAILS, TOO_FEW = "Meets", "Fails", "Too few sales to tell"


class Measure(NamedTuple):
    name: str
    places: int
    range: str  # the key of the range that it is judged against
    meaning: str


MEASURES = {
    "median": Measure("Median ratio", 3, "level", "The middle value-to-price ratio: the level."),
    "mean": Measure("Mean ratio", 3, "level", "The average ratio. Outliers pull it."),
    "weighted_mean": Measure("Weighted mean", 3, "level", "Total value over total price."),
    "cod": Measure("COD", 2, "cod", "How far a typical ratio is from the median, in percent."),
    "cov": Measure("COV", 2, "cov", "The ratios' standard deviation, in percent of their mean."),
    "prd": Measure("PRD", 3, "prd", "Above 1, cheaper homes are valued higher for their price."),
    "prb": Measure("PRB", 3, "prb", "The change in the ratio each time value doubles."),
    "vei": Measure("VEI", 1, "vei", "The costliest homes' level less the cheapest's, in percent."),
    "mki": Measure("MKI", 3, "mki", "Below 1 is regressive. Chance alone also lowers it."),
    "ki": Measure("KI", 3, "ki", "The same as MKI, as a difference from 0."),
    "within_10": Measure("Within 10% of price", 1, "", "The percentage of sales."),
    "within_20": Measure("Within 20% of price", 1, "", "The percentage of sales."),
    "within_10_of_median": Measure("Within 10% of the median", 1, "", "The percentage of ratios."),
    "within_20_of_median": Measure("Within 20% of the median", 1, "", "The percentage of ratios."),
}
RANGE_NAMES = {"level": "Level"} | {
    key: measure.name for key, measure in MEASURES.items() if measure.range == key
}
VERTICAL = ("prd", "prb", "vei", "mki", "ki")

CLASSES = {
    "residential": "Residential",
    "homogeneous": "Residential, newer or more alike",
    "rural": "Rural residential",
    "apartments": "Apartments",
    "commercial": "Commercial and industrial",
    "vacant": "Vacant land",
    "agricultural": "Agricultural",
}
# As the IAAO Standard on Ratio Studies is commonly cited. The MKI's range is not the IAAO's.
_COD = {
    "residential": {"2026": (5, 15), "2013": (5, 15)},
    "homogeneous": {"2026": (4, 10), "2013": (5, 10)},
    "rural": {"2026": (10, 20), "2013": (5, 20)},
    "apartments": {"2026": (7, 20), "2013": (5, 20)},
    "commercial": {"2026": (10, 25), "2013": (5, 20)},
    "vacant": {"2026": (10, 20), "2013": (5, 25)},
    "agricultural": {"2026": (10, 25)},
}
_FOR_EVERY_CLASS = {
    "level": (0.9, 1.1),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
    "vei": (-10, 10),
    "mki": (0.95, 1.05),
}
_SOUNDS_LIKE = {
    "vacant": r"vacant|^land$",
    "agricultural": r"agricultur|farm",
    "commercial": r"commercial|industrial|retail|office",
    "apartments": r"apartment|multi.?family",
    "rural": r"rural",
}


@dataclass(frozen=True, kw_only=True)
class Standard:
    property_class: str = "residential"
    edition: Literal["2026", "2013"] = "2026"
    level: float = 1  # the legal assessment level, as a share of market value
    confidence: float = 0.9
    fewest: int = FEWEST_FOR_LIMITS  # sales, for any verdict
    own: dict[str, tuple[float, float]] = field(default_factory=dict)  # in place of the published
    format_version: int = versions.RANGES.version
    FORMAT: ClassVar = versions.RANGES

    def __post_init__(self) -> None:
        if self.property_class not in CLASSES:
            raise AppraisalError(f"The property classes are {wording.listing(list(CLASSES), 9)}.")
        if not 0.01 <= self.level <= 2:
            raise AppraisalError("Give the assessment level in percent, from 1 to 200, such as 40.")
        if not 0.5 <= self.confidence <= 0.999:
            raise AppraisalError("Give the confidence in percent, from 50 to 99.9, such as 90.")
        for key, (low, high) in self.own.items():
            if key not in RANGE_NAMES:
                raise AppraisalError(f"Ranges are for {wording.listing(list(RANGE_NAMES), 9)}.")
            if not -math.inf < low < high < math.inf:
                raise AppraisalError(f"{RANGE_NAMES[key]}: the low end must be below the high end.")
            if key == "level" and not 0 < low <= 1 <= high <= 2:
                raise AppraisalError("Level: give shares of the legal level, such as 0.9 to 1.1.")
        if "cod" not in self.published | self.own:
            raise AppraisalError(
                f"There is no COD range for {self.property_class} property in the {self.edition} "
                "edition's table. Give your own."
            )

    @property
    def published(self) -> dict[str, tuple[float, float]]:
        cod = _COD[self.property_class].get(self.edition)
        return {**_FOR_EVERY_CLASS, **({"cod": cod} if cod else {})}

    @property
    def decisive(self) -> tuple[str, ...]:
        """The median stands for the level. Chance alone lowers the MKI, so it counts if asked."""
        asked = [key for key in ("cov", "mki", "ki") if key in self.own]
        return ("median", "cod", "prd", "prb", "vei", *asked)

    def range_for(self, key: str) -> tuple[float, float] | None:
        found = (self.published | self.own).get(MEASURES[key].range)
        if found and MEASURES[key].range == "level":
            return round(found[0] * self.level, 12), round(found[1] * self.level, 12)
        return found

    def describe(self) -> str:
        own = wording.listing([name for key, name in RANGE_NAMES.items() if key in self.own], 9)
        return (
            f"{CLASSES[self.property_class]} ranges, after the IAAO's {self.edition} standard"
            + f", with the office's own for {own}" * bool(own)
            + f", at {wording.figure(100 * self.level)}% of market value" * (self.level != 1)
        )


def likely_class(words: str) -> str:
    """From what the office calls its property class."""
    found = (name for name, pattern in _SOUNDS_LIKE.items() if re.search(pattern, words, re.I))
    return next(found, "residential")


def range_in_words(limits: tuple[float, float] | None) -> str:
    return " to ".join(map(wording.figure, limits)) if limits else ""


class Verdict(NamedTuple):
    word: str  # MEETS, FAILS or TOO_FEW; empty where there is no range
    remark: str = ""


def verdict(figures: Figures, key: str, standard: Standard) -> Verdict:
    """A measure fails only when its whole interval is outside the range."""
    if (limits := standard.range_for(key)) is None:
        return Verdict("")
    (least, most), (figure, low, high) = limits, figures[key]
    if figures.n < standard.fewest or math.isnan(low + high):
        return Verdict(TOO_FEW)
    spread = key in ("cod", "cov")
    if low > most or (high < least and not spread):
        return Verdict(FAILS, _leaning(key, above=low > most))
    if low < least and high > most:
        return Verdict(TOO_FEW, "Its interval spans the range")
    if spread and figure < least:
        return Verdict(MEETS, "Below the range: check for sales chasing")
    if least <= figure <= most:
        return Verdict(MEETS)
    return Verdict(TOO_FEW, "Borderline")


def _leaning(key: str, above: bool) -> str:
    if key in ("cod", "cov"):
        return "Not uniform"
    if MEASURES[key].range == "level":
        return "Values are too high" if above else "Values are too low"
    return "Regressive" if above == (key == "prd") else "Progressive"


def overall_verdict(figures: Figures, standard: Standard, vertical: bool = True) -> Verdict:
    """Meets takes a level and a COD that meet, and nothing that fails."""
    keys = [key for key in standard.decisive if vertical or key not in VERTICAL]
    words = {key: verdict(figures, key, standard).word for key in keys}
    if failed := [RANGE_NAMES[MEASURES[key].range] for key in keys if words[key] == FAILS]:
        return Verdict(FAILS, ", ".join(failed))
    if TOO_FEW in (words["median"], words["cod"]):
        return Verdict(TOO_FEW)
    return Verdict(MEETS, "On level and COD" * (TOO_FEW in words.values()))


@dataclass(frozen=True)
class Standing:
    name: str
    figure: str
    range: str
    verdict: str
    inside: bool
    meaning: str


def standings(statistics: RatioStatistics, standard: Standard | None = None) -> list[Standing]:
    """Where a model's bare figures lie. A model gives market values, whatever the legal level."""
    ranges = (standard := standard or Standard()).published | standard.own
    return [
        _standing(getattr(statistics, key), MEASURES[key], *ranges[MEASURES[key].range])
        for key in ("median", "cod", "prd", "prb")
    ]


def _standing(figure: float, measure: Measure, low: float, high: float) -> Standing:
    inside = low <= figure <= high
    place = "Within range" if inside else "Above range" if figure > high else "Below range"
    return Standing(
        measure.name,
        wording.fixed(figure, measure.places),
        range_in_words((low, high)),
        "Not available" if math.isnan(figure) else place,
        inside,
        measure.meaning,
    )
