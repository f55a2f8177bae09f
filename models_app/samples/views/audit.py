"""The data audit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.preparation.audit import audit_table
from appraisal.preparation.edits import cells_changed
from appraisal.preparation.representation import compare_tables
from appraisal.sales.transfers import Transfers, latest_day
from appraisal.tables.dates import date_of
from models_app.core.pages import author, page
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.datasets.models.decision import decide, undone
from models_app.samples.forms.edits import ComputedForm
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view

_MOST_AT_ONCE = 100_000  # parcels: with more, the page does not wait for the comparison


@dataclass(frozen=True)
class Audited:
    """The sales that screening keeps, and the parcels, both with the edits made."""

    of_parcels: bool
    sales: Transfers
    parcels: Transfers | None
    parcels_file: Dataset | None

    @property
    def rows(self) -> Transfers:
        return self.parcels if self.of_parcels and self.parcels else self.sales


@contextmanager
def audited(request: HttpRequest, sample: OpenSample) -> Iterator[Audited]:
    every = sample.screening.transfers
    sales = replace(every, table=every.table.take(np.flatnonzero(sample.screening.kept)))
    if (dataset := confirmed(sample.project.pk, Dataset.Kind.PARCELS).first()) is None:
        yield Audited(False, sales, None, None)
        return
    with dataset.table() as table:
        date = sample.definition.valuation_date or date_of(latest_day(np.append(sales.days, 0)))
        as_parcels = replace(
            sample.definition, id=dataset.roles.id_expressions, date=None, valuation_date=date
        )
        yield Audited(
            request.GET.get("of") == "parcels", sales, as_parcels.transfers(table), dataset
        )


@sample_view("data")
def audit(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    form = ComputedForm(sample, sample.screening.transfers, "", request.POST or None)
    if form.is_valid():
        decide(sample.project, form.edit, author(request))
        return redirect("audit", sample.project.pk)
    with audited(request, sample) as files:
        rows, parcels, file = files.rows, files.parcels, files.parcels_file
        about = file and (file.parquet.name, file.roles.id)
        findings = sample.cached(
            ("audit", files.of_parcels, about), lambda: audit_table(rows.table, rows.labels)
        )
        later = bool(
            parcels and len(parcels.table) > _MOST_AT_ONCE and "compared" not in request.GET
        )
        compared = None
        if parcels and not later:
            compare = partial(compare_tables, files.sales.table, parcels.table)
            compared = sample.cached(("compared", about), compare)
        counts = cells_changed(sample.table, sample.definition.edits, sample.definition.setting)
        edits = list(zip(sample.of_kind("edits"), counts, strict=True))
        return page(
            request,
            sample.project,
            "data",
            "sample/audit",
            sample=sample,
            files=files,
            findings=findings,
            compared=compared,
            later=later,
            edits=edits,
            undone=undone(sample.project, "edits"),
            form=form,
        )
