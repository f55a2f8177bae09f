"""The acceptable ranges of the ratio statistics: the IAAO's, and any that an office sets."""

import math
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, TypeAlias

from appraisal import formatting, versions
from appraisal.dictionary.class_words import PropertyKind, kind_from_words
from appraisal.errors import AppraisalError
from appraisal.ratios.definitions import LEVEL, RANGE_NAMES, RATIO_STATISTICS
from appraisal.ratios.estimates import MIN_SALES_FOR_INTERVAL
from appraisal.serialization import stored_as

Bounds: TypeAlias = tuple[float, float]
PROPERTY_CLASSES = {
    "residential": "Residential",
    "homogeneous": "Residential, newer or homogeneous",
    "rural": "Rural residential",
    "apartments": "Apartments",
    "commercial": "Commercial and industrial",
    "vacant": "Vacant land",
    "agricultural": "Agricultural",
}
# As the IAAO Standard on Ratio Studies is commonly cited. The MKI's range is not the IAAO's.
_COD_RANGES = {
    "residential": {"2026": (5, 15), "2013": (5, 15)},
    "homogeneous": {"2026": (4, 10), "2013": (5, 10)},
    "rural": {"2026": (10, 20), "2013": (5, 20)},
    "apartments": {"2026": (7, 20), "2013": (5, 20)},
    "commercial": {"2026": (10, 25), "2013": (5, 20)},
    "vacant": {"2026": (10, 20), "2013": (5, 25)},
    "agricultural": {"2026": (10, 25)},
}
_RANGES_FOR_EVERY_CLASS: dict[str, Bounds] = {
    "level": (0.9, 1.1),
    "prd": (0.98, 1.03),
    "prb": (-0.05, 0.05),
    "vei": (-10, 10),
    "mki": (0.95, 1.05),
}
_CLASS_OF_KIND = {
    PropertyKind.VACANT_LAND: "vacant",
    PropertyKind.FARM: "agricultural",
    PropertyKind.COMMERCIAL: "commercial",
    PropertyKind.INDUSTRIAL: "commercial",
    PropertyKind.APARTMENTS: "apartments",
}


@dataclass(frozen=True, kw_only=True)
class RatioStandard:
    """The performance standard that an office tests its ratio studies against."""

    property_class: str = "residential"
    edition: Literal["2026", "2013"] = "2026"
    level: float = 1  # the legal assessment level, as a share of market value
    confidence: float = 0.9
    min_sales: Annotated[int, stored_as("fewest")] = MIN_SALES_FOR_INTERVAL  # for any verdict
    custom_ranges: Annotated[dict[str, Bounds], stored_as("own")] = field(default_factory=dict)
    format_version: int = versions.RANGES.version
    FORMAT: ClassVar = versions.RANGES

    def __post_init__(self) -> None:
        if self.property_class not in PROPERTY_CLASSES:
            raise AppraisalError(f"The property classes are {', '.join(PROPERTY_CLASSES)}.")
        if not 0.01 <= self.level <= 2:
            raise AppraisalError("Give the assessment level in percent, from 1 to 200, such as 40.")
        if not 0.5 <= self.confidence <= 0.999:
            raise AppraisalError("Give the confidence in percent, from 50 to 99.9, such as 90.")
        for key, (low, high) in self.custom_ranges.items():
            if key not in RANGE_NAMES:
                raise AppraisalError(f"A range can be set only for {', '.join(RANGE_NAMES)}.")
            if not -math.inf < low < high < math.inf:
                raise AppraisalError(f"{RANGE_NAMES[key]}: the low end must be below the high end.")
            if key == "level" and not 0 < low <= 1 <= high <= 2:
                raise AppraisalError("Level: give shares of the legal level, such as 0.9 to 1.1.")
        if self.range_for("cod") is None:
            raise AppraisalError(
                f"There is no COD range for {self.property_class} property in the {self.edition} "
                "edition's table. Give your own."
            )

    @property
    def published_ranges(self) -> dict[str, Bounds]:
        cod = _COD_RANGES[self.property_class].get(self.edition)
        return _RANGES_FOR_EVERY_CLASS | ({"cod": cod} if cod else {})

    @property
    def deciding_keys(self) -> tuple[str, ...]:
        """The keys of the statistics that decide the overall verdict.

        The COV, MKI and KI count only with a custom range: noise in prices alone lowers the MKI.
        """
        optional = [key for key in ("cov", "mki", "ki") if key in self.custom_ranges]
        return ("median", "cod", "prd", "prb", "vei", *optional)

    def range_for(self, key: str) -> Bounds | None:
        """Return a statistic's acceptable range, if it has one."""
        if RATIO_STATISTICS[key].kind is LEVEL:
            return self.level_range
        return self.custom_ranges.get(key) or self.published_ranges.get(key)

    @property
    def level_range(self) -> Bounds:
        """The range of the measures of level, scaled by the legal level."""
        low, high = self.custom_ranges.get("level", _RANGES_FOR_EVERY_CLASS["level"])
        return round(low * self.level, 12), round(high * self.level, 12)

    @property
    def confidence_text(self) -> str:
        return f"{formatting.quantity(100 * self.confidence)}%"

    def describe(self) -> str:
        text = f"{PROPERTY_CLASSES[self.property_class]} ranges of the {self.edition} IAAO standard"
        if custom := [name for key, name in RANGE_NAMES.items() if key in self.custom_ranges]:
            text += f", with the office's own for {formatting.comma_list(custom, len(custom))}"
        if self.level != 1:
            text += f", at {formatting.quantity(100 * self.level)}% of market value"
        return text


def guess_property_class(description: str, kind: PropertyKind | None = None) -> str:
    """Return the key of the IAAO class for an office's own class, whose `kind` may be known."""
    kind = kind or kind_from_words(description)
    if kind in _CLASS_OF_KIND:
        return _CLASS_OF_KIND[kind]
    return "rural" if "rural" in description.casefold() else "residential"


def describe_range(bounds: Bounds | None) -> str:
    return " to ".join(map(formatting.quantity, bounds)) if bounds else ""
