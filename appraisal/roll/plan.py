"""How a roll is made: which approach values each property class, and under which rules."""

import datetime as dt
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated, ClassVar, TypeAlias

from appraisal import versions
from appraisal.approaches.stated_values import StatedValues
from appraisal.classes.definitions import MAX_CLASSES
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.preparation.edits import Edit
from appraisal.roll.office_rules import BuildingRule, RollRules, StoredRules
from appraisal.serialization import stored_as

ROW_COLUMN = "row"  # holds the row number, in a file about parcels that have no id
_CellsByModel: TypeAlias = dict[int, dict[str, str]]


class IdKind(StrEnum):
    """What identifies a roll's parcels. The values are for sentences."""

    PARCEL_ID = "parcel id"
    ADDRESS = "address"
    COORDINATES = "coordinates"
    ROW = "row number"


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
    # With no land model or share, split a model's value as the parcel's own prior value was split.
    land_from_prior: bool = False
    # In place of the roll's rules, except for the building rule and its size column, which say how
    # the file's rows make up parcels.
    rules: StoredRules | None = None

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


@dataclass(frozen=True, kw_only=True)
class RollPlan:
    """All that a roll's values depend on, apart from its models, parcels and overrides."""

    # A parcel is in the first class whose condition it meets.
    classes: Annotated[tuple[ClassPlan, ...], stored_as("parts")]
    roles: Roles = field(default_factory=Roles)
    aliases: dict[str, str] = field(default_factory=dict)  # a model's column name: the file's
    rules: StoredRules = field(default_factory=RollRules)
    typical_sales: Annotated[_CellsByModel, stored_as("typical")] = field(default_factory=dict)
    # The parcels file's dictionary, as it was when the roll was made. A version 1 plan has none.
    columns: tuple[ColumnDefinition, ...] = ()
    # The models whose sales file is the parcels file, so that a row number means the same in both.
    models_of_same_file: tuple[int, ...] = ()
    valuation_date: dt.date | None = None  # a version 1 plan has that of its last model
    # The edits, such as computed columns, that the classes' conditions and stated values read.
    edits: tuple[Edit, ...] = ()
    district: str = ""  # the column by which the roll is also totaled; see `suggest_district`
    format_version: int = versions.PLAN.version
    FORMAT: ClassVar = versions.PLAN

    def __post_init__(self) -> None:
        rules = self.rules
        if not 1 <= len(self.classes) <= MAX_CLASSES:
            raise AppraisalError(f"A roll has from 1 to {MAX_CLASSES} property classes.")
        if not all(property_class.where for property_class in self.classes[:-1]):
            raise AppraisalError("Say which parcels each model is for. Only one may take the rest.")
        fallbacks = {f for r in self.class_rules for f in (r.if_blank, r.if_unknown_level)}
        if "prior" in fallbacks and not self.roles.prior_value:
            raise AppraisalError("To keep prior values, give the parcels file a prior value role.")
        if rules.building_rule is BuildingRule.EACH_CARD and len(self.roles.id) < 2:
            raise AppraisalError("To value cards, give the file an id of a parcel and then a card.")
        if rules.building_rule is BuildingRule.ADD_VALUES and not self.roles.id:
            raise AppraisalError("To add up a parcel's buildings, give the file a parcel id role.")

    @cached_property
    def dictionary(self) -> DataDictionary:
        return DataDictionary(self.columns)

    @cached_property
    def class_rules(self) -> tuple[RollRules, ...]:
        """The rules in force in each class, and last the roll's own, which NO_CLASS indexes."""
        roll = self.rules
        in_classes = [
            replace(c.rules or roll, building_rule=roll.building_rule, size_column=roll.size_column)
            for c in self.classes
        ]
        return (*in_classes, roll)

    def class_name(self, index: int) -> str:
        """Return a name for the class at that position, or for NO_CLASS."""
        if index < 0:
            return "No class"
        property_class = self.classes[index]
        the_rest = "All other parcels" if index else "All parcels"
        return property_class.name or property_class.where or the_rest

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
