"""The office's rules for a roll, or for one of its property classes, as plain data."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, TypeAlias

import pydantic

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as

# What to do with a parcel that has a blank, or a level with no sales.
Fallback: TypeAlias = Literal["unvalued", "typical", "prior"]
FALLBACK_LABELS = {
    "unvalued": "Leave it unvalued",
    "typical": "Use a typical sale's, and review it",
    "prior": "Keep its prior value, and review it",
}
# What to do with a parcel that its class's model does not cover.
CoverageFallback: TypeAlias = Literal["prior", "unvalued", "model"]
COVERAGE_FALLBACK_LABELS = {
    "prior": FALLBACK_LABELS["prior"],
    "unvalued": FALLBACK_LABELS["unvalued"],
    "model": "Use the model anyway, and review it",
}
# What the rules of a version 1 plan mean by lacking the later fields.
_VERSION_1_RULES = {
    "if_not_covered": "model",
    "max_rise": None,
    "max_fall": None,
    "max_class_change": None,
    "prior_level": 1,
    "from_version_1": True,
}


class BuildingRule(StrEnum):
    """How to value a parcel that has a row for each of several buildings."""

    ADD_AREA = "area"
    LARGEST_ONLY = "main"
    ADD_VALUES = "together"
    EACH_CARD = "cards"
    EVERY_ROW = "review"

    @property
    def merges_rows(self) -> bool:
        """Whether the main row holds the parcel's whole value, and its other rows hold none."""
        return self not in (BuildingRule.EACH_CARD, BuildingRule.EVERY_ROW)


BUILDING_RULE_LABELS = {
    BuildingRule.ADD_AREA: "Add their area to the largest",
    BuildingRule.LARGEST_ONLY: "Value only the largest",
    BuildingRule.ADD_VALUES: "Add them up, with the land once",
    BuildingRule.EACH_CARD: "Value each card, with the land once",
    BuildingRule.EVERY_ROW: "Count every row, land and all",
}


@dataclass(frozen=True)
class RoundingTier:
    """Values from `start` up to the next tier are rounded to a multiple of `step`."""

    start: int
    step: int


@dataclass(frozen=True, kw_only=True)
class RollRules:
    """The office's rules. Shares are fractions, such as 0.25, and None turns a threshold off."""

    if_blank: Annotated[Fallback, stored_as("blank")] = "unvalued"
    if_unknown_level: Annotated[Fallback, stored_as("unseen")] = "unvalued"
    if_not_covered: CoverageFallback = "prior"  # one with no prior value is left unvalued
    building_rule: Annotated[BuildingRule, stored_as("buildings")] = BuildingRule.EVERY_ROW
    # The column of a building's size, which decides a parcel's main row.
    size_column: Annotated[str, stored_as("size")] = ""
    identical_columns: Annotated[tuple[str, ...], stored_as("identical")] = ()
    tiers: tuple[RoundingTier, ...] = ()
    round_down: bool = False
    minimum: int = 0
    assessment_level: Annotated[float | None, stored_as("level")] = None  # assessed / market value
    # The share of market value that the file's prior values stand at. They are divided by it before
    # they are kept, trended or compared. None, for not stated, takes them as they are.
    prior_level: float | None = None
    # A parcel needs review if it moves from its prior value by more than one of these shares,
    max_rise: float | None = 0.5
    max_fall: float | None = 0.25
    min_dollar_change: int = 10_000  # and by at least this much.
    max_class_change: float | None = 0.2  # a class's total that moves further is announced
    review_all: bool = False  # for a class whose approach is in doubt
    # A version 1 roll gives the values and statuses that it was signed with: it puts an override or
    # a kept value on each of a parcel's rows, raises a kept value to the minimum, and checks no
    # model's coverage.
    from_version_1: bool = False

    def __post_init__(self) -> None:
        starts = [tier.start for tier in self.tiers]
        if starts != sorted(set(starts)) or any(t.step < 1 or t.start < 0 for t in self.tiers):
            raise AppraisalError("Each rounding tier must start above the one before it.")
        level = self.assessment_level
        if self.minimum < 0 or not (level is None or 0 < level <= 1):
            raise AppraisalError("The assessment level must be above 0 and at most 100%.")
        if not (self.prior_level is None or 0 < self.prior_level <= 1):
            raise AppraisalError("The level of the prior values must be above 0 and at most 100%.")
        shares = (self.max_rise, self.max_fall, self.max_class_change)
        if not all(limit is None or limit >= 0 for limit in (*shares, self.min_dollar_change)):
            raise AppraisalError("Give each threshold for a change as zero or more.")
        if (self.max_fall or 0) > 1:
            raise AppraisalError("A value cannot fall by more than 100%. Lower that threshold.")

    @property
    def prior_level_is_unclear(self) -> bool:
        """Whether the prior values could be either market values or a legal fraction of them."""
        return self.prior_level is None and (self.assessment_level or 1) < 1

    @property
    def level_label(self) -> str:
        return format_share(self.assessment_level or 1)

    def describe(self, model_forms: Collection[str] = ()) -> list[str]:
        """Return a phrase for each rule that applies to a roll with models of these forms."""
        phrases = []
        if set(model_forms) != {"market"}:
            phrases += [
                f"A blank: {FALLBACK_LABELS[self.if_blank].lower()}",
                f"A level with no sales: {FALLBACK_LABELS[self.if_unknown_level].lower()}",
            ]
        if "market" in model_forms:
            phrases.append("A market model values a blank or a level with no sales, for review")
        if model_forms and not self.from_version_1:
            fallback = COVERAGE_FALLBACK_LABELS[self.if_not_covered].lower()
            phrases.append(f"A parcel that its model does not cover: {fallback}")
        several_rows = BUILDING_RULE_LABELS[self.building_rule].lower()
        phrases.append(f"A parcel with several rows: {several_rows}")
        if self.size_column:
            phrases.append(f"A building's size is its {self.size_column}")
        if self.identical_columns:
            columns = formatting.comma_list(self.identical_columns)
            phrases.append(f"Equal values for units with the same {columns}")
        return phrases + self.describe_value_rules() + self._describe_prior_rules()

    def _describe_prior_rules(self) -> list[str]:
        phrases = []
        if self.prior_level and self.prior_level < 1:
            phrases.append(f"Prior values stand at {format_share(self.prior_level)} of market")
        limits = {"a rise": self.max_rise, "a fall": self.max_fall}
        moves = [f"{n} of over {format_share(s)}" for n, s in limits.items() if s is not None]
        if moves:
            least = formatting.dollars(self.min_dollar_change)
            phrases.append(f"Review {' or '.join(moves)}, if it is {least} or more")
        if self.review_all:
            phrases.append("Review every value, since the approach is in doubt")
        return phrases

    def describe_value_rules(self) -> list[str]:
        """Describe the rules that need only a parcel's value: rounding, minimum and level."""
        phrases = []
        steps = []
        for tier in self.tiers:
            start = f" from {formatting.dollars(tier.start)}" if tier.start else ""
            steps.append(formatting.dollars(tier.step) + start)
        if steps:
            direction = "down to" if self.round_down else "to the nearest"
            phrases.append(f"Rounded {direction} {formatting.comma_list(steps)}")
        if self.minimum:
            phrases.append(f"A minimum value of {formatting.dollars(self.minimum)}")
        if self.assessment_level:
            phrases.append(f"Assessed at {self.level_label} of value")
        return phrases


def format_share(share: float) -> str:
    return f"{100 * share:g}%"


def _load_rules(stored: dict[str, Any]) -> dict[str, Any]:
    """Read the building rule, which is stored as "buildings", "main_only" and "add_area"."""
    rules = dict(stored) if "if_not_covered" in stored else _VERSION_1_RULES | stored
    if rules.pop("main_only", False):
        rules["buildings"] = BuildingRule.LARGEST_ONLY
    if rules.pop("add_area", False):
        rules["buildings"] = BuildingRule.ADD_AREA
    return rules


def _dump_rules(rules: RollRules, dump: pydantic.SerializerFunctionWrapHandler) -> Any:
    rule = rules.building_rule
    return dump(rules) | {
        "buildings": BuildingRule.ADD_VALUES if rule.merges_rows else rule,
        "main_only": rule in (BuildingRule.ADD_AREA, BuildingRule.LARGEST_ONLY),
        "add_area": rule is BuildingRule.ADD_AREA,
    }


StoredRules: TypeAlias = Annotated[
    RollRules, pydantic.BeforeValidator(_load_rules), pydantic.WrapSerializer(_dump_rules)
]
