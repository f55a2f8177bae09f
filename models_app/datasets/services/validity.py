"""Keep the project's rule on validity codes, which comes from confirming a sales file."""

import numpy as np

from appraisal.sales import UNQUALIFIED_REASON, CodesScreen, suggest_valid_codes
from appraisal.tables import Levels, Table
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.datasets.models.inheritance import inheritance_key, last_described_version
from models_app.datasets.services.decisions import active_decisions, add_decision, undo_decisions


def default_valid_codes(dataset: Dataset, table: Table, column: str) -> list[str]:
    """Return the column's codes that the current rule keeps, or else the likely ones."""
    levels = table.column(column).levels()
    names = [column]
    earlier = last_described_version(dataset)
    if earlier and column == dataset.dictionary.roles.validity:  # it may have been renamed since
        names.append(earlier.roles.validity)
    for decision in validity_decisions(dataset.project):
        if decision.step.column in names and (codes := _codes_kept(decision.step, levels)):
            return codes
    key = "valid codes", inheritance_key(dataset), column
    return list(dataset.cached(key, lambda: suggest_valid_codes(table, dataset.dictionary, column)))


def _codes_kept(rule: CodesScreen, levels: Levels) -> list[str]:
    """Return the codes in a column that the rule keeps, with "" for the blank."""
    kept = np.unique(levels.codes[levels.positions_in(rule.valid) >= 0])
    has_blank = "" in rule.valid and bool((levels.codes < 0).any())
    return [levels.labels[code] for code in kept] + ([""] if has_blank else [])


def validity_decisions(project: Project) -> list[Decision]:
    """Return the active rules that came from confirming a validity column."""
    return list(active_decisions(project).filter(from_roles=True))


def set_valid_codes(
    project: Project, table: Table, column: str, codes: tuple[str, ...], user: User
) -> None:
    """Replace the project's rule on validity codes. With no column, only undo the old one."""
    current = validity_decisions(project)
    for decision in current:
        # A rule that keeps these codes stays. It may also list codes that an edit renames them to.
        is_on_column = decision.step.column == column
        if is_on_column and set(_codes_kept(decision.step, table.column(column).levels())) == set(
            codes
        ):
            return
    rule = CodesScreen(column=column, valid=codes, reason=UNQUALIFIED_REASON) if column else None
    replaced = [decision.pk for decision in current if decision.step != rule]
    undo_decisions(project.decisions.filter(pk__in=replaced), user)
    if rule:
        add_decision(project, rule, user, from_roles=True)
