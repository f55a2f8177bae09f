"""The Values step: making a roll, and reviewing it."""

from typing import Any

import numpy as np
from django.core.cache import cache
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.charts.roll_map import roll_map
from appraisal.valuation.areas import by_neighbourhood, surface_of
from appraisal.valuation.review import SORTS, queue_page
from models_app.forms.base import refusals
from models_app.forms.review import QueryForm, SelectionForm
from models_app.forms.rolls import RollForm
from models_app.models import Job, Project, Roll
from models_app.models.amendment import carried_over, in_force
from models_app.models.roll import finished_rolls
from models_app.views.page import number, page, waiting
from models_app.views.roll_page import roll_page, roll_view, start

_MOST_CAUSES = 8
_MOST_AREAS = 2_000


def values(request: HttpRequest, project_id: int) -> HttpResponse:
    project, done = get_object_or_404(Project, pk=project_id), finished_rolls(project_id)
    chosen = done.filter(pk=number((request.POST or request.GET).get("from"))).first()
    newest = project.runs.exclude(number=None).values_list("pk", flat=True).last()
    run = request.GET.get("run") or (None if chosen else str(newest))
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


def detail(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponse:
    roll = get_object_or_404(Roll, project=project_id, pk=roll_id)
    if roll.number is None and roll.job:
        title = f"Values from {roll.run.title}"
        return waiting(request, "values", title, roll.job, template="values/waiting", roll=roll)
    return queue(request, roll)


def queue(request: HttpRequest, roll: Roll, selection: SelectionForm | None = None) -> HttpResponse:
    form, asked = QueryForm(roll, request.GET), request.GET.get("sort", "")
    sort = asked if asked.removeprefix("-") in SORTS else "-risk"
    with roll.entries() as ledger:
        found = queue_page(
            ledger,
            form.query,
            sort.removeprefix("-"),
            sort[0] == "-",
            number(request.GET.get("page"), 1),
        )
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


@roll_view
def areas(request: HttpRequest, roll: Roll) -> HttpResponse:
    def surveyed() -> Any:
        with roll.entries() as ledger:
            return by_neighbourhood(ledger), surface_of(ledger)

    found, surface = cache.get_or_set(f"{roll.ledger.name}:{roll.revision}:areas", surveyed) or (
        [],
        None,
    )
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
