"""Open the sales and the parcels together for the audit, and record an edit to both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from django.db import transaction

from appraisal import formatting
from appraisal.formula import find_parcel_rows
from appraisal.preparation import CellCorrection, Edit, LevelRecode, count_changed_cells
from appraisal.sales import Transfers, latest_sale_day, recode_screen
from appraisal.tables import day_to_date
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.services.decisions import active_decisions, add_decision, undo_decisions
from models_app.samples.services import ProjectSample


@dataclass(frozen=True)
class AuditFiles:
    """The screened sales and the project's parcels, if it has any, with the edits applied."""

    sales: Transfers
    parcels: Transfers | None = None
    parcels_dataset: Dataset | None = None
    of_parcels: bool = False  # whether it is the parcels that are being audited

    @property
    def audited(self) -> Transfers:
        return self.parcels if self.of_parcels and self.parcels else self.sales


@contextmanager
def open_audit_files(sample: ProjectSample, of_parcels: bool) -> Iterator[AuditFiles]:
    screened = sample.edited_table.take(np.flatnonzero(sample.screening.passed))
    sales = replace(sample.transfers, table=screened)
    dataset = confirmed_datasets(sample.project.pk, Dataset.Kind.PARCELS).first()
    if dataset is None:
        yield AuditFiles(sales)
        return
    # The extra day stands in when no sale has a date.
    date = sample.definition.valuation_date or day_to_date(
        latest_sale_day(np.append(sales.days, 0))
    )
    ids = dataset.roles.id_expressions
    definition = replace(sample.definition, id=ids, date=None, valuation_date=date)
    with dataset.table() as table:
        yield AuditFiles(sales, definition.read_transfers(table), dataset, of_parcels)


@transaction.atomic
def record_edit(sample: ProjectSample, parcels: Transfers | None, edit: Edit, user: User) -> str:
    """Record an edit. Return a message about what it changed, which may be less than was meant."""
    add_decision(sample.project, edit, user)
    if isinstance(edit, LevelRecode):
        for decision in sample.decisions_of_kind("screens"):
            screen = recode_screen(decision.step, edit)
            if screen != decision.step:
                undo_decisions(sample.project.decisions.filter(pk=decision.pk), user)
                add_decision(sample.project, screen, user)
    sentences = [f"Recorded: {edit.describe()}."]
    for name, rows in (("sales", sample.transfers), ("parcels", parcels)):
        if rows is None:
            continue
        context = replace(sample.definition, id=rows.id_expressions).edit_context
        changed = count_changed_cells(rows.table, [edit], context)[0] or 0
        sentences.append(f"In the {name} file it changes {formatting.pluralize(changed, 'cell')}.")
        if changed or not isinstance(edit, CellCorrection):
            continue
        if len(find_parcel_rows(rows.parcel_ids, [edit.parcel])):
            sentences.append(f"The parcel has another value in the {name}: correct it there too.")
    before = sample.screening.passed.sum()
    after = replace(sample, decisions=list(active_decisions(sample.project))).screening.passed.sum()
    if before != after:
        sentences.append(f"The sales that screening keeps go from {before:,} to {after:,}.")
    return " ".join(sentences)
