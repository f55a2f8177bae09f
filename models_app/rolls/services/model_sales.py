"""The sales behind a roll's models: held in memory, and chosen as a parcel's comparables."""

from collections.abc import Iterable
from dataclasses import replace

from django.db import transaction

from appraisal.cache import cached
from appraisal.evidence import CandidateSales
from appraisal.roll import RollPlan
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User
from models_app.modeling.models import Run
from models_app.rolls.models.comparable_choice import ComparableChoice


def load_model_sales(run: Run) -> CandidateSales:
    """Return the sales that the run used. They are cached and shared, so do not modify them."""
    dictionary = run.dataset.dictionary

    def load() -> CandidateSales:
        with run.dataset.table() as table:
            transactions = run.sales("row", "parcel", "date", "sold_for")
            return CandidateSales.load(run.model, table, transactions, dictionary)

    def size(sales: CandidateSales) -> int:  # 8 bytes a cell, and 200 a row for ids and addresses
        return len(sales.table) * (8 * len(sales.table.names) + 200)

    # A run never changes, and no other run's file has the same name.
    key = ("model sales", run.model_file.name, dictionary.roles, *dictionary.address_columns)
    return cached(key, load, size)


def with_typical_sales(plan: RollPlan, runs: Iterable[Run]) -> RollPlan:
    """Return the plan with each model's typical sale, if its rules fall back on that."""
    if not any("typical" in (r.if_blank, r.if_unknown_level) for r in plan.class_rules):
        return replace(plan, typical_sales={})
    typical_sales = {run.pk: load_model_sales(run).typical_cells for run in runs}
    return replace(plan, typical_sales=typical_sales)


@transaction.atomic
def choose_comparables(run: Run, parcel: str, rows: list[int], author: User) -> None:
    """Save a parcel's comparables. With no rows, it goes back to the usual sales."""

    def describe(sale_rows: list[int] | None) -> str:
        return ", ".join(map(str, sale_rows)) if sale_rows else "the usual sales"

    existing = ComparableChoice.objects.filter(run=run, parcel=parcel)
    old_rows = existing.values_list("rows", flat=True).first()
    summary = f"Chose the comparables of parcel {parcel}, for {run.title}"
    change = ("Rows of the sales file", describe(old_rows), describe(rows))
    record_event(run.project, AuditKind.VALUES, summary, [change], ("comparables", run.pk, parcel))
    existing.delete()
    if rows:
        ComparableChoice.objects.create(run=run, parcel=parcel, rows=rows, author=author)
