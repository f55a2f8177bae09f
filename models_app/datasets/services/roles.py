"""Suggest the roles of a dataset's columns, and keep the rule on its validity codes."""

from dataclasses import asdict, replace
from typing import Any

from appraisal.dictionary import Roles
from appraisal.sales import UNQUALIFIED_REASON, CodesScreen, suggest_roles
from appraisal.tables import Table
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.services.decisions import active_decisions, add_decision, undo_decisions


def initial_roles(dataset: Dataset, table: Table) -> Roles:
    """Return the confirmed roles, or else those of its sources or last version, or else a guess."""
    if dataset.is_described:
        return dataset.roles
    inherited: dict[str, Any] = {}
    for ancestor in filter(None, [*reversed(dataset.sources), dataset.previous]):
        for role, name in asdict(ancestor.roles).items():
            columns = tuple(map(table.find, name if role == "id" else [name]))
            if name and all(columns):
                inherited[role] = columns if role == "id" else columns[0]
    roles = replace(suggest_roles(dataset.profile), **inherited)
    return replace(roles, year="", month="") if roles.date else roles


def validity_decisions(project: Project) -> list[Decision]:
    """Return the active rules that came from confirming a validity column."""
    return list(active_decisions(project).filter(from_roles=True))


def set_valid_codes(project: Project, column: str, codes: tuple[str, ...], user: User) -> None:
    """Replace the project's rule on validity codes. With no column, only undo the old one."""
    rule = CodesScreen(column=column, valid=codes, reason=UNQUALIFIED_REASON) if column else None
    replaced = [decision.pk for decision in validity_decisions(project) if decision.step != rule]
    undo_decisions(project.decisions.filter(pk__in=replaced), user)
    if rule:
        add_decision(project, rule, user, from_roles=True)
