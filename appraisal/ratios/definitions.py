"""The name, precision and meaning of each ratio statistic."""

from typing import NamedTuple


class StatisticKind(NamedTuple):
    """The ideal value of a statistic, and what it means to be above or below the range."""

    ideal: float
    too_high: str = ""
    too_low: str = ""


LEVEL = StatisticKind(1, "Values are too high", "Values are too low")
UNIFORMITY = StatisticKind(0, "Not uniform")
_DIFFERENTIAL = StatisticKind(1, "Regressive", "Progressive")
_BIAS = StatisticKind(0, "Progressive", "Regressive")
_INDEX = StatisticKind(1, "Progressive", "Regressive")
_PERCENT = StatisticKind(100)


class RatioStatistic(NamedTuple):
    """How one statistic is shown and explained."""

    name: str
    decimals: int
    kind: StatisticKind
    meaning: str


_NEAR_MEDIAN = "Percent of ratios that close to the median ratio."
_DEFINITIONS = {
    "median": ("Median ratio", 3, LEVEL, "The middle value-to-price ratio: the appraisal level."),
    "mean": ("Mean ratio", 3, LEVEL, "The average ratio. It is sensitive to outliers."),
    "weighted_mean": ("Weighted mean", 3, LEVEL, "Total value divided by total price."),
    "cod": ("COD", 2, UNIFORMITY, "How far a typical ratio is from the median, in percent."),
    "cov": ("COV", 2, UNIFORMITY, "The ratios' standard deviation, as a percent of their mean."),
    "prd": ("PRD", 3, _DIFFERENTIAL, "Above 1, lower-priced parcels have higher ratios."),
    "prb": ("PRB", 3, _BIAS, "The relative change in the ratio each time value doubles."),
    "vei": ("VEI", 1, _BIAS, "The level of high-value parcels minus low-value ones, in percent."),
    "mki": ("MKI", 3, _INDEX, "Inequality of values over that of prices. Below 1 is regressive."),
    "ki": ("KI", 3, _BIAS, "Inequality of values minus that of prices. Below 0 is regressive."),
    "within_10": ("Within 10% of price", 1, _PERCENT, "Percent of values that close to the price."),
    "within_20": ("Within 20% of price", 1, _PERCENT, "Percent of values that close to the price."),
    "within_10_of_median": ("Within 10% of the median", 1, _PERCENT, _NEAR_MEDIAN),
    "within_20_of_median": ("Within 20% of the median", 1, _PERCENT, _NEAR_MEDIAN),
}
RATIO_STATISTICS = {key: RatioStatistic(*fields) for key, fields in _DEFINITIONS.items()}
VERTICAL_KEYS = ("prd", "prb", "vei", "mki", "ki")  # the measures of vertical equity
# The ranges that can be set. The measures of level share one, and the percentages have none.
RANGE_NAMES = {"level": "Level"} | {key: key.upper() for key in ("cod", "cov", *VERTICAL_KEYS)}
