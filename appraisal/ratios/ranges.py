"""The ranges that a study is judged against, and its verdicts."""

import math
import re
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from appraisal import formatting, versions
from appraisal.errors import AppraisalError
from appraisal.ratios.measures import FEWEST_FOR_LIMITS, Figures
from appraisal.ratios.statistics import RatioStatistics

MEETS, FAILS, TOO_FEW = "Meets", "Fails", "Too few sales to tell"


class Family(NamedTuple):
    """How a kind of statistic is read."""

    ideal: float
    above: str = ""  # what a failure on that side of the range means
    below: str = ""


LEVEL = Family(1, "Values are too high", "Values are too low")
SPREAD = Family(0, "Not uniform")
SHARE = Family(100)
_REGRESSIVE = "Regressive"
_RISES_FROM_1 = Family(1, _REGRESSIVE, "Progressive")
_FALLS_FROM_0, _FALLS_FROM_1 = (Family(ideal, "Progressive", _REGRESSIVE) for ideal in (0, 1))


class Measure(NamedTuple):
    name: str
    places: int
    family: Family
    meaning: str


MEASURES = {
    "median": Measure("Median ratio", 3, LEVEL, "The middle value-to-price ratio: the level."),
    "mean": Measure("Mean ratio", 3, LEVEL, "The average ratio. Outliers pull it."),
    "weighted_mean": Measure("Weighted mean", 3, LEVEL, "Total value over total price."),
    "cod": Measure("COD", 2, SPREAD, "How far a typical ratio is from the median, in percent."),
    "cov": Measure("COV", 2, SPREAD, "The ratios' standard deviation, in percent of their mean."),
    "prd": Measure(
        "PRD", 3, _RISES_FROM_1, "Above 1, cheaper parcels are valued higher for their price."
    ),
    "prb": Measure("PRB", 3, _FALLS_FROM_0, "The change in the ratio each time value doubles."),
    "vei": Measure(
        "VEI", 1, _FALLS_FROM_0, "The costliest parcels' level less the cheapest's, in percent."
    ),
    "mki": Measure(
        "MKI", 3, _FALLS_FROM_1, "The values' inequality over the prices'. Below 1 is regressive."
    ),
    "ki": Measure("KI", 3, _FALLS_FROM_0, "The same as MKI, as a difference from 0."),
    **{
        f"within_{reach}{key}": Measure(f"Within {reach}% of {mark}", 1, SHARE, meaning)
        for key, mark, meaning in (
            ("", "price", "The percentage of sales valued that near their price."),
            ("_of_median", "the median", "The percentage of ratios that near the median ratio."),
        )
        for reach in (10, 20)
    },
}
# The measures of level share one range, and a share of the sales has none.
RANGE_OF = {
    key: "level" if measure.family is LEVEL else key
    for key, measure in MEASURES.items()
    if measure.family is not SHARE
}
RANGE_NAMES = {own: MEASURES[key].name if own == key else "Level" for key, own in RANGE_OF.items()}
VERTICAL = tuple(key for key, measure in MEASURES.items() if _REGRESSIVE in measure.family)
_ALWAYS_DECISIVE = ("median", "cod", "prd", "prb", "vei")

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
            raise AppraisalError(
                f"The property classes are {formatting.comma_list(list(CLASSES), 9)}."
            )
        if not 0.01 <= self.level <= 2:
            raise AppraisalError("Give the assessment level in percent, from 1 to 200, such as 40.")
        if not 0.5 <= self.confidence <= 0.999:
            raise AppraisalError("Give the confidence in percent, from 50 to 99.9, such as 90.")
        for key, (low, high) in self.own.items():
            if key not in RANGE_NAMES:
                raise AppraisalError(
                    f"Ranges are for {formatting.comma_list(list(RANGE_NAMES), 9)}."
                )
            if not -math.inf < low < high < math.inf:
                raise AppraisalError(f"{RANGE_NAMES[key]}: the low end must be below the high end.")
            if key == "level" and not 0 < low <= 1 <= high <= 2:
                raise AppraisalError("Level: give shares of the legal level, such as 0.9 to 1.1.")
        if "cod" not in self.in_force:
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
        asked = [key for key in MEASURES if key in self.own and key not in _ALWAYS_DECISIVE]
        return (*_ALWAYS_DECISIVE, *asked)

    @property
    def in_force(self) -> dict[str, tuple[float, float]]:
        return self.published | self.own

    def range_for(self, key: str) -> tuple[float, float] | None:
        found = self.in_force.get(RANGE_OF.get(key, ""))
        if found and MEASURES[key].family is LEVEL:
            return round(found[0] * self.level, 12), round(found[1] * self.level, 12)
        return found

    def describe(self) -> str:
        own = formatting.comma_list(
            [name for key, name in RANGE_NAMES.items() if key in self.own], 9
        )
        return (
            f"{CLASSES[self.property_class]} ranges, after the IAAO's {self.edition} standard"
            + f", with the office's own for {own}" * bool(own)
            + f", at {formatting.quantity(100 * self.level)}% of market value" * (self.level != 1)
        )


def likely_class(words: str) -> str:
    """From what the office calls its property class."""
    found = (name for name, pattern in _SOUNDS_LIKE.items() if re.search(pattern, words, re.I))
    return next(found, "residential")


def range_in_words(limits: tuple[float, float] | None) -> str:
    return " to ".join(map(formatting.quantity, limits)) if limits else ""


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
    family = MEASURES[key].family
    spread = family is SPREAD
    if low > most or (high < least and not spread):
        return Verdict(FAILS, family.above if low > most else family.below)
    if low < least and high > most:
        return Verdict(TOO_FEW, "Its interval spans the range")
    if spread and figure < least:
        return Verdict(MEETS, "Below the range: check for sales chasing")
    if least <= figure <= most:
        return Verdict(MEETS)
    return Verdict(TOO_FEW, "Borderline: its interval crosses a limit")


def overall_verdict(figures: Figures, standard: Standard, vertical: bool = True) -> Verdict:
    """Meets takes a level and a COD that meet, and nothing that fails."""
    keys = [key for key in standard.decisive if vertical or key not in VERTICAL]
    words = {key: verdict(figures, key, standard).word for key in keys}
    if failed := [RANGE_NAMES[RANGE_OF[key]] for key in keys if words[key] == FAILS]:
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
    ranges = (standard or Standard()).in_force
    return [
        _standing(getattr(statistics, key), MEASURES[key], *ranges[RANGE_OF[key]])
        for key in ("median", "cod", "prd", "prb")
    ]


def _standing(figure: float, measure: Measure, low: float, high: float) -> Standing:
    inside = low <= figure <= high
    place = "Within range" if inside else "Above range" if figure > high else "Below range"
    return Standing(
        measure.name,
        formatting.fixed(figure, measure.places),
        range_in_words((low, high)),
        "Not available" if math.isnan(figure) else place,
        inside,
        measure.meaning,
    )
