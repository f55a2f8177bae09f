"""The Values step: making a roll, and reviewing it."""

from collections.abc import Iterator
from dataclasses import astuple, fields
from typing import Any

import numpy as np
import pyarrow as pa
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.arrays import IntArray
from appraisal.cache import cached
from appraisal.charts.roll_map import roll_map
from appraisal.roll.areas import Area, by_neighbourhood, surface_of
from appraisal.roll.ledger import Ledger
from appraisal.roll.review import SORTS, changes_in, in_order, queue_page
from appraisal.roll.risk import concerns_in
from models_app.core.downloads import csv_of_blocks, csv_of_rows
from models_app.core.forms import refusals
from models_app.core.models.project import Project
from models_app.core.pages import number, page
from models_app.core.pagination import sort_asked, wanted_whole
from models_app.jobs.models.job import Job
from models_app.jobs.views.waiting import waiting
from models_app.rolls.forms.review import QueryForm, SelectionForm
from models_app.rolls.forms.rolls import RollForm
from models_app.rolls.models.amendment import carried_over, in_force
from models_app.rolls.models.output import file_name
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.views.base import roll_page, roll_view, start

_MOST_CAUSES = 8
_MOST_AREAS = 2_000
_ROWS_AT_ONCE = 100_000
_LISTED = ("parcel", "neighbourhood", "value", "low", "high", "prior", "risk", "status", "reason")


def values(request: HttpRequest, project_id: int) -> HttpResponse:
    project, done = get_object_or_404(Project, pk=project_id), finished_rolls(project_id)
    chosen = done.filter(pk=number((request.POST or request.GET).get("from"))).first()
    run = None if chosen else _run_in_mind(request, project)
    if "remember" in request.GET:
        return HttpResponse(status=204)
    form = RollForm(project, source := chosen or done.last(), request.POST or None, run)
    if not form.runs:
        return page(request, project, "values", "empty/no_models")
    if form.is_valid():
        roll = form.roll()
        carried = carried_over(roll.source, roll) if roll.source else []
        with refusals(form):
            with transaction.atomic():
                start(request, roll, Job.Kind.VALUE).amendments.set(carried)
            return redirect(roll)
    rolls = project.rolls.select_related("run", "dataset", "job", "source").order_by("-id")
    context = {"form": form, "source": source, "carried": len(in_force(source)) if source else 0}
    return page(
        request,
        project,
        "values",
        "values/index",
        rolls=rolls.defer("run__results_data"),
        **context,
    )


def _run_in_mind(request: HttpRequest, project: Project) -> str:
    """The model last chosen, so that it outlasts an upload; or the newest, if one was run since."""
    newest = str(project.runs.exclude(number=None).values_list("pk", flat=True).last())
    key = f"model to value with in {project.pk}"
    if run := request.GET.get("run"):
        request.session[key] = run[:20], newest
    run, newest_then = request.session.get(key, (newest, newest))
    return str(run) if newest_then == newest else newest


def detail(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponseBase:
    roll = get_object_or_404(Roll, project=project_id, pk=roll_id)
    if roll.number is None and roll.job:
        title = f"Values from {roll.run.title}"
        return waiting(request, "values", title, roll.job, template="values/waiting", roll=roll)
    return queue(request, roll)


def queue(
    request: HttpRequest, roll: Roll, selection: SelectionForm | None = None
) -> HttpResponseBase:
    form, sort = QueryForm(roll, request.GET), sort_asked(request, SORTS, "-risk")
    order = sort.removeprefix("-"), sort[0] == "-"
    with roll.entries() as ledger:
        if wanted_whole(request, "parcels"):
            name = file_name(roll, form.describe()[:80] or "parcels", "csv")
            return csv_of_blocks(_listed(ledger, in_order(ledger, form.query, *order)), name)
        found = queue_page(ledger, form.query, *order, number(request.GET.get("page"), 1))
        areas = ledger.column("neighbourhood").dictionary[:_MOST_AREAS].to_pylist()
    causes = roll.totals.causes
    return roll_page(
        request,
        roll,
        "roll",
        form=form,
        found=found,
        sort=sort,
        areas=sorted(areas),
        causes=[causes[:_MOST_CAUSES], causes[_MOST_CAUSES:]],
        selection=selection or SelectionForm(initial={"seen": found.matches}),
    )


def _listed(ledger: Ledger, found: IntArray) -> Iterator[pa.Table]:
    table = ledger.table(_LISTED)
    changes, concerns = changes_in(ledger), np.asarray(ledger.column("concerns"))
    for some in np.array_split(found, len(found) // _ROWS_AT_ONCE + 1):
        kinds, places = np.unique(concerns[some], return_inverse=True)
        words = pa.array([", ".join(concerns_in(bits)) for bits in kinds], pa.string())
        change = pa.array((100 * changes[some]).round(2), from_pandas=True)
        block = table.take(some).add_column(_LISTED.index("risk"), "change, %", change)
        yield block.append_column("concerns", words.take(places))


@roll_view
def areas(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    def surveyed() -> Any:
        with roll.entries() as ledger:
            return by_neighbourhood(ledger), surface_of(ledger)

    key = f"{roll.ledger.name}:{roll.revision}:areas"
    found, surface = cached(key, surveyed)
    if wanted_whole(request, "areas"):
        name = file_name(roll, "neighbourhoods", "csv")
        return csv_of_rows([each.name for each in fields(Area)], map(astuple, found), name)
    changes = surface is not None and not np.isnan(surface.change).all()
    of_change = changes and request.GET.get("map") != "value"
    return roll_page(
        request,
        roll,
        "areas",
        areas=found[:_MOST_AREAS],
        unlisted=max(len(found) - _MOST_AREAS, 0),
        surface=surface,
        changes=changes,
        of_change=of_change,
        figure=surface and roll_map(surface, of_change),
    )


@require_POST
def discard(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponse:
    """Only one that never finished."""
    get_object_or_404(Roll, project=project_id, pk=roll_id, number=None).delete()
    return redirect("values", project_id)
