"""How a roll is made: which model values each property class, and the office's rules."""

import datetime as dt
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import pydantic

from appraisal import formatting, versions
from appraisal.approaches.stated_values import StatedValues
from appraisal.classes.definitions import MAX_CLASSES
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.serialization import stored_as

ROW_COLUMN = "row"  # holds the row number, in a file about parcels that have no id
_CellsByModel: TypeAlias = dict[int, dict[str, str]]
# What to do with a parcel that has a blank, or a level with no sales.
Fallback: TypeAlias = Literal["unvalued", "typical", "prior"]
FALLBACK_LABELS = {
    "unvalued": "Leave it unvalued",
    "typical": "Use a typical sale's, and review it",
    "prior": "Keep its prior value, and review it",
}


class IdKind(StrEnum):
    """What identifies a roll's parcels. The values are for sentences."""

    PARCEL_ID = "parcel id"
    ADDRESS = "address"
    COORDINATES = "coordinates"
    ROW = "row number"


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


@dataclass(frozen=True, kw_only=True)
class ClassPlan:
    """A set of parcels that one approach values, such as the condominiums."""

    name: str = ""
    # Its approach is a model, or else stated values. With neither, its parcels are unvalued.
    model: int | None = None  # a key into the roll's models, as is land_model
    stated: StatedValues | None = None
    where: str = ""  # empty for all the parcels that earlier classes leave
    land_model: int | None = None
    land_share: float | None = None

    def __post_init__(self) -> None:
        if self.where:
            with error_context("the condition on the parcels"):
                parse_expression(self.where)
        if self.model is not None and self.stated:
            raise AppraisalError("A class is valued by a model or by stated values, not both.")
        if self.land_share is not None and self.land_model is not None:
            raise AppraisalError("Take the land value from a land model or a share, not both.")
        if not 0 <= (self.land_share or 0) <= 1:
            raise AppraisalError("The land's share must be from 0 to 100%.")

    @property
    def vacant(self) -> bool:
        return self.land_share == 1

    @property
    def models(self) -> list[int]:
        return [key for key in (self.model, self.land_model) if key is not None]


@dataclass(frozen=True)
class RoundingTier:
    """Values from `start` up to the next tier are rounded to a multiple of `step`."""

    start: int
    step: int


@dataclass(frozen=True, kw_only=True)
class RollRules:
    """The office's rules. Each default is what a stored plan means by lacking that field."""

    if_blank: Annotated[Fallback, stored_as("blank")] = "unvalued"
    if_unknown_level: Annotated[Fallback, stored_as("unseen")] = "unvalued"
    building_rule: Annotated[BuildingRule, stored_as("buildings")] = BuildingRule.EVERY_ROW
    # The column of a building's size, which decides a parcel's main row.
    size_column: Annotated[str, stored_as("size")] = ""
    identical_columns: Annotated[tuple[str, ...], stored_as("identical")] = ()
    tiers: tuple[RoundingTier, ...] = ()
    round_down: bool = False
    minimum: int = 0
    assessment_level: Annotated[float | None, stored_as("level")] = None  # assessed / market value

    def __post_init__(self) -> None:
        starts = [tier.start for tier in self.tiers]
        if starts != sorted(set(starts)) or any(t.step < 1 or t.start < 0 for t in self.tiers):
            raise AppraisalError("Each rounding tier must start above the one before it.")
        level = self.assessment_level
        if self.minimum < 0 or not (level is None or 0 < level <= 1):
            raise AppraisalError("The assessment level must be above 0 and at most 100%.")

    @property
    def level_label(self) -> str:
        return f"{100 * (self.assessment_level or 1):g}%"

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
        several_rows = BUILDING_RULE_LABELS[self.building_rule].lower()
        phrases.append(f"A parcel with several rows: {several_rows}")
        if self.size_column:
            phrases.append(f"A building's size is its {self.size_column}")
        if self.identical_columns:
            columns = formatting.comma_list(self.identical_columns)
            phrases.append(f"Equal values for units with the same {columns}")
        return phrases + self.describe_value_rules()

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


def _load_rules(stored: dict[str, Any]) -> dict[str, Any]:
    """Read the building rule, which is stored as "buildings", "main_only" and "add_area"."""
    rules = dict(stored)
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


@dataclass(frozen=True, kw_only=True)
class RollPlan:
    """All that a roll's values depend on, apart from its models, parcels and overrides."""

    # A parcel is in the first class whose condition it meets.
    classes: Annotated[tuple[ClassPlan, ...], stored_as("parts")]
    roles: Roles = field(default_factory=Roles)
    aliases: dict[str, str] = field(default_factory=dict)  # a model's column name: the file's
    rules: Annotated[
        RollRules, pydantic.BeforeValidator(_load_rules), pydantic.WrapSerializer(_dump_rules)
    ] = field(default_factory=RollRules)
    typical_sales: Annotated[_CellsByModel, stored_as("typical")] = field(default_factory=dict)
    # The parcels file's dictionary, as it was when the roll was made. A version 1 plan has none.
    columns: tuple[ColumnDefinition, ...] = ()
    # The models whose sales file is the parcels file, so that a row number means the same in both.
    models_of_same_file: tuple[int, ...] = ()
    valuation_date: dt.date | None = None  # a version 1 plan has that of its last model
    format_version: int = versions.PLAN.version
    FORMAT: ClassVar = versions.PLAN

    def __post_init__(self) -> None:
        rules = self.rules
        if not 1 <= len(self.classes) <= MAX_CLASSES:
            raise AppraisalError(f"A roll has from 1 to {MAX_CLASSES} property classes.")
        if not all(property_class.where for property_class in self.classes[:-1]):
            raise AppraisalError("Say which parcels each model is for. Only one may take the rest.")
        if "prior" in (rules.if_blank, rules.if_unknown_level) and not self.roles.prior_value:
            raise AppraisalError("To keep prior values, give the parcels file a prior value role.")
        if rules.building_rule is BuildingRule.EACH_CARD and len(self.roles.id) < 2:
            raise AppraisalError("To value cards, give the file an id of a parcel and then a card.")
        if rules.building_rule is BuildingRule.ADD_VALUES and not self.roles.id:
            raise AppraisalError("To add up a parcel's buildings, give the file a parcel id role.")

    @cached_property
    def dictionary(self) -> DataDictionary:
        return DataDictionary(self.columns)

    @cached_property
    def id_kind(self) -> IdKind:
        if not self.roles.id:
            return IdKind.ROW
        meanings = {part.meaning for part in map(self.dictionary.get, self.roles.id) if part}
        if Meaning.PARCEL_ID in meanings:
            return IdKind.PARCEL_ID
        if Meaning.ADDRESS in meanings:
            return IdKind.ADDRESS
        return IdKind.COORDINATES if Meaning.LATITUDE in meanings else IdKind.PARCEL_ID

    @property
    def has_parcel_id(self) -> bool:
        return self.id_kind is IdKind.PARCEL_ID

    @property
    def models(self) -> list[int]:
        """The keys of the roll's models, land models included."""
        return list(dict.fromkeys(key for c in self.classes for key in c.models))

    @property
    def id_columns(self) -> list[str]:
        """The names of the ledger's columns for the parts of the parcel id."""
        return [f"id {index}" for index in range(len(self.roles.id))]
