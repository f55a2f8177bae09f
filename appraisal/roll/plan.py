"""How a roll is made: which model values which parcels, and the office's rules."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from appraisal import formatting, versions
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.sales.roles import Roles

MAX_PARTS = 20
# For a parcel that its model cannot value. The last two put it up for review.
Remedy: TypeAlias = Literal["unvalued", "typical", "prior"]
REMEDIES = {
    "unvalued": "Leave it unvalued",
    "typical": "Use a typical sale's, and review it",
    "prior": "Keep its prior value, and review it",
}
BUILDINGS = {
    "area": "Add their area to the largest",
    "main": "Value only the largest",
    "together": "Add them up, with the land once",
    "cards": "Value each card, with the land once",
    "review": "Count every row, land and all",
}


@dataclass(frozen=True, kw_only=True)
class Part:
    """Some of the population, such as the condominiums. Models are named by a key."""

    model: int
    where: str = ""  # empty for all that the earlier parts leave
    land_model: int | None = None
    land_share: float | None = None

    def __post_init__(self) -> None:
        if self.where:
            with error_context("which parcels"):
                parse_expression(self.where)
        if self.land_share is not None and self.land_model is not None:
            raise AppraisalError("Take the land value from a land model or a share, not both.")
        if not 0 <= (self.land_share or 0) <= 1:
            raise AppraisalError("The land's share must be from 0 to 100%.")

    @property
    def vacant(self) -> bool:
        return self.land_share == 1

    @property
    def models(self) -> list[int]:
        return [self.model] if self.land_model is None else [self.model, self.land_model]


@dataclass(frozen=True)
class Tier:
    start: int  # the lowest value that it rounds
    step: int


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Each default is what a stored plan means by lacking it. The form has those for a new roll."""

    blank: Remedy = "unvalued"
    unseen: Remedy = "unvalued"
    buildings: Literal["review", "together", "cards"] = "review"
    main_only: bool = False  # together, a parcel's other buildings are not valued themselves
    add_area: bool = False  # but the main one is valued with their sizes added to its own
    size: str = ""  # together, the column that shows which is the main building, and which is none
    identical: tuple[str, ...] = ()  # units that agree in these columns get one value
    tiers: tuple[Tier, ...] = ()
    round_down: bool = False
    minimum: int = 0
    level: float | None = None  # the assessed value's share of the market value

    def __post_init__(self) -> None:
        starts = [tier.start for tier in self.tiers]
        if starts != sorted(set(starts)) or any(t.step < 1 or t.start < 0 for t in self.tiers):
            raise AppraisalError("Each rounding tier must start above the one before it.")
        if self.minimum < 0 or not (self.level is None or 0 < self.level <= 1):
            raise AppraisalError("The assessment level must be above 0 and at most 100%.")

    @property
    def for_buildings(self) -> str:
        """A key of BUILDINGS."""
        return "area" if self.add_area else "main" if self.main_only else self.buildings

    @property
    def level_in_words(self) -> str:
        return f"{100 * (self.level or 1):g}%"

    def describe(self, forms: Collection[str] = ()) -> list[str]:
        """`forms` are those of the roll's models."""
        gaps = [
            f"A blank: {REMEDIES[self.blank].lower()}",
            f"A level with no sales: {REMEDIES[self.unseen].lower()}",
        ] * (set(forms) != {"market"})
        gaps += ["A market model values a blank or a level with no sales, for review"] * (
            "market" in forms
        )
        units = f"Equal values for units with the same {formatting.comma_list(self.identical)}"
        return [
            *gaps,
            f"A parcel with several rows: {BUILDINGS[self.for_buildings].lower()}",
            *[f"A building's size is its {self.size}"] * bool(self.size),
            *[units] * bool(self.identical),
            *self.on_values(),
        ]

    def on_values(self) -> list[str]:
        """The rules that need nothing but a parcel's value."""
        way = "down to" if self.round_down else "to the nearest"
        tiers = [
            formatting.dollars(tier.step)
            + f" from {formatting.dollars(tier.start)}" * bool(tier.start)
            for tier in self.tiers
        ]
        said = {
            f"Rounded {way} {formatting.comma_list(tiers)}": bool(tiers),
            f"A minimum value of {formatting.dollars(self.minimum)}": bool(self.minimum),
            f"Assessed at {self.level_in_words} of value": bool(self.level),
        }
        return [words for words, applies in said.items() if applies]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """With its models and its parcels, all that a roll's values depend on, apart from overrides."""

    parts: tuple[Part, ...]
    roles: Roles = field(default_factory=Roles)
    aliases: dict[str, str] = field(default_factory=dict)  # a model's name for a column: the file's
    rules: Rules = field(default_factory=Rules)
    typical: dict[int, dict[str, str]] = field(default_factory=dict)  # by model: its typical sale
    format_version: int = versions.PLAN.version
    FORMAT: ClassVar = versions.PLAN

    def __post_init__(self) -> None:
        rules = self.rules
        if not 1 <= len(self.parts) <= MAX_PARTS:
            raise AppraisalError(f"A roll has from 1 to {MAX_PARTS} parts.")
        if not all(part.where for part in self.parts[:-1]):
            raise AppraisalError("Say which parcels each part is for. One part may take the rest.")
        if "prior" in (rules.blank, rules.unseen) and not self.roles.prior_value:
            raise AppraisalError("To keep prior values, give the parcels file a prior value role.")
        if rules.buildings == "cards" and len(self.roles.id) < 2:
            raise AppraisalError("To value cards, give the file an id of a parcel and then a card.")
        if rules.for_buildings == "together" and not self.roles.id:
            raise AppraisalError("To add up a parcel's buildings, give the file a parcel id role.")

    @property
    def models(self) -> list[int]:
        return list(dict.fromkeys(key for part in self.parts for key in part.models))

    @property
    def id_columns(self) -> list[str]:
        """Their names in the ledger."""
        return [f"id {at}" for at in range(len(self.roles.id))]
