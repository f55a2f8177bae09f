"""One column: what is odd in it, and the edits that mend it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from appraisal import formatting
from appraisal.charts.exploration import histogram_figure, levels_figure
from appraisal.charts.figure import Figure
from appraisal.exploration.scatter import Axis
from appraisal.formula.identity import rows_of_parcels
from appraisal.preparation.audit import Oddity, oddities
from appraisal.preparation.edits import Correction, Edit, Recode, cells_changed
from appraisal.sales.screens import following
from appraisal.sales.transfers import Transfers
from appraisal.tables.column import Column
from appraisal.tables.levels import MOST_LEVELS
from appraisal.tables.profile import profile_column
from models_app.core.downloads import csv_of_rows
from models_app.core.pages import author, page
from models_app.core.pagination import wanted_whole
from models_app.datasets.models.decision import decide, in_force, undo
from models_app.samples.forms.edits import CorrectionForm, FillForm, RecodeForm
from models_app.samples.services import OpenSample
from models_app.samples.views.audit import Audited, audited
from models_app.samples.views.base import sample_view

_MOST_CELLS_LISTED = 50


@sample_view("data")
def column(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    with audited(request, sample) as files:
        rows = files.rows
        found = rows.table.column(request.GET.get("name", ""))
        # A sale that a bad cell got screened out must still be correctable.
        every = rows if files.of_parcels else sample.screening.transfers
        forms = {
            str(kind.prefix): kind(
                sample, every, found.name, request.POST if kind.prefix in request.POST else None
            )
            for kind in (CorrectionForm, FillForm, RecodeForm)
        }
        forms["correct"].initial = {key: request.GET.get(key) for key in ("parcel", "old")}
        for form in forms.values():
            if form.is_valid():
                _record(request, sample, files, form.edit)
                back = "audit" if "to_audit" in request.POST else "column"
                query = {"name": found.name} if back == "column" else {}
                query["of"] = request.GET.get("of", "sales")
                return redirect(reverse(back, args=[sample.project.pk], query=query))
        if wanted_whole(request, "odd"):
            headings = "row", "parcel", "reads", "what"
            return csv_of_rows(headings, _odd_cells(rows, found, oddities(found)), "odd-cells.csv")
        odd = list(_odd_cells(rows, found, kinds := oddities(found), _MOST_CELLS_LISTED))
        profile = profile_column(found)
        figure = (
            _figure(files, found)
            if found.kind != "text" or profile.distinct <= MOST_LEVELS
            else None
        )
        return page(
            request,
            sample.project,
            "data",
            "sample/column",
            files=files,
            profile=profile,
            odd=odd,
            stand_ins=[(each.what, each.stand_ins(found)) for each in kinds],
            more_odd=any(len(each.rows) > _MOST_CELLS_LISTED for each in kinds),
            figure=figure,
            **forms,
        )


def _odd_cells(
    rows: Transfers, column: Column, kinds: Iterable[Oddity], most: int | None = None
) -> Iterator[tuple[int, str, str, str]]:
    for oddity in kinds:
        at = oddity.rows[:most]
        parcels, cells = rows.labels.take(at).to_pylist(), column.take(at).clean_text.to_pylist()
        yield from zip(rows.table.row_numbers[at].tolist(), parcels, cells, repeat(oddity.what))


@transaction.atomic
def _record(request: HttpRequest, sample: OpenSample, files: Audited, edit: Edit) -> None:
    """Say what the edit did to each file and to the sample, since it may be less than was meant."""
    decide(sample.project, edit, author(request))
    for rule in sample.of_kind("screens"):
        if isinstance(edit, Recode) and (renamed := following(rule.step, edit)) != rule.step:
            undo(sample.project.decisions.filter(pk=rule.pk), author(request))
            decide(sample.project, renamed, author(request))
    said = [f"Recorded: {edit.describe()}."]
    for name, rows in (("sales", sample.screening.transfers), ("parcels", files.parcels)):
        if rows:
            setting = replace(sample.definition, id=rows.ids).setting
            changed = cells_changed(rows.table, [edit], setting)[0] or 0
            said.append(f"In the {name} file it changes {formatting.pluralize(changed, 'cell')}.")
            if (
                isinstance(edit, Correction)
                and not changed
                and len(rows_of_parcels(rows.labels, [edit.parcel]))
            ):
                said.append(f"The parcel reads differently in the {name}: correct it there too.")
    after = replace(sample, decisions=list(in_force(sample.project))).screening.kept.sum()
    if (before := sample.screening.kept.sum()) != after:
        said.append(f"The sales that screening keeps go from {before:,} to {after:,}.")
    messages.success(request, " ".join(said))


def _figure(files: Audited, found: Column) -> Figure:
    both = [
        each.table.column(found.name)
        for each in (files.sales, files.parcels)
        if each and each.table.find(found.name)
    ]
    first, second = both if len(both) == 2 else (found, None)
    if found.kind in ("number", "date"):
        along = Axis(found.name, first.values, dated=found.kind == "date")
        return histogram_figure(along, None if second is None else second.values)
    return levels_figure(found.name, first.levels(), None if second is None else second.levels())
