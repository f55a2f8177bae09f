"""Which of a dataset's columns hold the id, price, date and so on, and a first guess at that."""

from dataclasses import replace

import numpy as np

from appraisal.dictionary.contents import MAX_VALIDITY_CODES
from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import quote_column
from appraisal.tables.names import best_name_match
from appraisal.tables.profile import TableProfile
from appraisal.tables.table import Table


def suggest_roles(profile: TableProfile) -> Roles:
    """Guess the roles from the names, types and numbers of levels of the columns with any data."""
    columns = [column for column in profile.columns if column.missing < profile.rows]
    names = [column.name for column in columns]
    dates = [column.name for column in columns if column.type == "date"]
    codes = [column.name for column in columns if column.distinct <= MAX_VALIDITY_CODES]
    date = _best_name(dates, "date") or next(iter(dates), "")
    return replace(
        roles_from_names(names),
        id=_suggest_id(names),
        date=date,
        year="" if date else _best_name(names, "sale year"),
        month="" if date else _best_name(names, "sale month"),
        validity=_best_name(codes, "validity"),
    )


def _best_name(names: list[str], meaning: str) -> str:
    return best_name_match(names, meaning) or ""


def _suggest_id(names: list[str]) -> tuple[str, ...]:
    if name := best_name_match(names, "id"):
        return (name,)
    candidates = [best_name_match(names, part) for part in ("borough", "map", "block", "lot")]
    parts = tuple(filter(None, candidates))
    return parts[:3] if len(parts) > 1 else ()


def roles_from_names(names: list[str]) -> Roles:
    """Guess only the roles that a column's name is enough for."""
    return Roles(
        price=_best_name(names, "price"),
        neighborhood=_best_name(names, "neighborhood"),
        latitude=_best_name(names, "latitude"),
        longitude=_best_name(names, "longitude"),
        prior_value=_best_name(names, "prior value"),
    )


def check_roles(table: Table, roles: Roles) -> None:
    """Refuse a price or date that is mostly unreadable. A few bad cells are left to screening."""
    evaluator = Evaluator(table)
    checks = [(quote_column(roles.price), evaluator.numbers)]
    if roles.date_expression:
        checks.append((roles.date_expression, evaluator.days))
    for expression, evaluate in checks:
        missing = np.isnan(evaluate(parse_expression(expression)))
        if missing.mean() > 0.5:
            raise_for_errors(evaluator.pop_flags(missing), table.row_numbers)
            if missing.all():
                raise AppraisalError(f"{expression} is blank in every row.")
