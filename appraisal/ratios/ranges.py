"""The ranges that the IAAO Standard on Ratio Studies gives for residential property."""

import math
from dataclasses import dataclass

from appraisal import wording
from appraisal.ratios.statistics import RatioStatistics


@dataclass(frozen=True)
class Range:
    name: str
    low: float
    high: float
    places: int
    meaning: str


RESIDENTIAL = {
    "median": Range("Median ratio", 0.9, 1.1, 3, "The middle value-to-price ratio: the level."),
    "cod": Range("COD", 5, 15, 2, "How far a typical ratio is from the median, in percent."),
    "prd": Range("PRD", 0.98, 1.03, 3, "Above 1, cheaper homes are valued higher for their price."),
    "prb": Range("PRB", -0.05, 0.05, 3, "The change in the ratio each time value doubles."),
}


@dataclass(frozen=True)
class Standing:
    name: str
    figure: str
    range: str
    verdict: str
    inside: bool
    meaning: str


def standings(statistics: RatioStatistics) -> list[Standing]:
    return [_standing(getattr(statistics, key), limits) for key, limits in RESIDENTIAL.items()]


def _standing(figure: float, limits: Range) -> Standing:
    inside = limits.low <= figure <= limits.high
    verdict = "Within range" if inside else "Above range" if figure > limits.high else "Below range"
    return Standing(
        limits.name,
        wording.fixed(figure, limits.places),
        f"{wording.figure(limits.low)} to {wording.figure(limits.high)}",
        "Not available" if math.isnan(figure) else verdict,
        inside,
        limits.meaning,
    )
