"""What a dataset's columns stand for, and a first guess at that from their names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.formula.flags import raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import reference
from appraisal.serialization import stored_as
from appraisal.tables.names import best_named
from appraisal.tables.profile import Profile
from appraisal.tables.table import Table

MAX_VALIDITY_CODES = 100
NOT_VALID = "Not coded as an arm's-length sale"
_MID_YEAR = 7
_SOUNDS_VALID = re.compile(r"(?i)(\w+:)?(normal|valid|qualified|arm.?s.?length|market)( sale)?")


@dataclass(frozen=True)
class Roles:
    """Column names; empty where the dataset has no such column."""

    id: tuple[str, ...] = ()
    price: str = ""
    date: str = ""
    year: str = ""
    month: str = ""
    neighborhood: Annotated[str, stored_as("neighbourhood")] = ""
    latitude: str = ""
    longitude: str = ""
    prior_value: str = ""
    validity: str = ""

    @property
    def id_expressions(self) -> tuple[str, ...]:
        return tuple(map(reference, self.id))

    @property
    def date_expression(self) -> str | None:
        if self.date:
            return reference(self.date)
        month = reference(self.month) if self.month else _MID_YEAR
        return f"date({reference(self.year)}, {month})" if self.year else None


def suggest_roles(profile: Profile) -> Roles:
    filled = [column for column in profile.columns if column.missing < profile.rows]
    names = [column.name for column in filled]

    def named(meaning: str, among: list[str] = names) -> str:
        return best_named(among, meaning) or ""

    dates = [column.name for column in filled if column.type == "date"]
    date = named("date", dates) or next(iter(dates), "")
    parts = tuple(name for part in ("borough", "map", "block", "lot") if (name := named(part)))
    few_codes = [column.name for column in filled if column.distinct <= MAX_VALIDITY_CODES]
    return replace(
        roles_by_name(names),
        id=(named("id"),) if named("id") else parts[:3] if len(parts) > 1 else (),
        date=date,
        year="" if date else named("sale year"),
        month="" if date else named("sale month"),
        validity=named("validity", few_codes),
    )


def roles_by_name(names: list[str]) -> Roles:
    """The roles that a column's name alone suggests."""
    price, neighborhood, latitude, longitude, prior_value = (
        best_named(names, meaning) or ""
        for meaning in ("price", "neighborhood", "latitude", "longitude", "prior value")
    )
    return Roles(
        price=price,
        neighborhood=neighborhood,
        latitude=latitude,
        longitude=longitude,
        prior_value=prior_value,
    )


def suggest_valid_codes(codes: Iterable[str]) -> tuple[str, ...]:
    """Only codes that say so in words: 0 means valid in some offices and invalid in others."""
    return tuple(code for code in codes if _SOUNDS_VALID.fullmatch(code))


def check_roles(table: Table, roles: Roles) -> None:
    """Refuse a price or date that is mostly unreadable. A few bad cells are for screening."""
    scope = Scope(table)
    for text, read in (
        (reference(roles.price), scope.numbers),
        (roles.date_expression, scope.days),
    ):
        if text and (missing := np.isnan(read(parse_expression(text)))).mean() > 0.5:
            raise_for_errors(scope.take_flags(missing), table.row_numbers)
            if missing.all():
                raise AppraisalError(f"{text} is blank in every row.")
