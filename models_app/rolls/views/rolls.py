"""Pages for making a roll, and for reviewing it by parcel and by neighborhood."""

from dataclasses import astuple, fields

import numpy as np
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.cache import cached
from appraisal.charts import roll_map
from appraisal.roll import (
    NEIGHBORHOOD,
    QUEUE_SORT_KEYS,
    EntryTag,
    NeighborhoodTotals,
    ValueGrid,
    build_value_grid,
    queue_download,
    queue_page,
    sort_queue,
    total_by_neighborhood,
)
from appraisal.tables import american_spelling
from models_app.core.downloads import rows_csv_download, tables_csv_download
from models_app.core.forms import errors_to_form
from models_app.core.models.project import Project
from models_app.core.pages import current_user, parse_int, render_project_page
from models_app.core.pagination import requested_sort, wants_full_table
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.jobs.models.job import Job
from models_app.jobs.views.waiting import render_waiting_page
from models_app.modeling.models import finished_runs
from models_app.rolls.forms.review import AmendSelectionForm, QueueFilterForm
from models_app.rolls.forms.rolls import RollForm
from models_app.rolls.models.output import download_name
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.services.amendments import amendments_in_force
from models_app.rolls.services.carry_over import carry_over_amendments
from models_app.rolls.views.base import render_roll_tab, roll_view, save_and_submit

_MAX_CAUSES = 8
_MAX_NEIGHBORHOODS = 2_000
_ROWS_AT_ONCE = 100_000  # in a download


def index(request: HttpRequest, project_id: int) -> HttpResponse:
    """List the project's rolls, and plan a new one from the requested or the latest one's rules."""
    project = get_object_or_404(Project, pk=project_id)
    finished = finished_rolls(project_id)
    requested = finished.filter(pk=parse_int((request.POST or request.GET).get("from"))).first()
    run_id = None if requested else _remember_run(request, project)
    if "remember" in request.GET:
        return HttpResponse(status=204)
    has_runs = finished_runs(project_id).exists()
    if not (has_runs or confirmed_datasets(project_id, Dataset.Kind.PARCELS).exists()):
        return render_project_page(request, project, "values", "empty/no_models")
    source = requested or finished.last()
    form = RollForm(project, source, request.POST or None, run_id, repeats_source=bool(requested))
    if form.is_valid():
        roll = form.build_roll()
        carried = carry_over_amendments(roll.source, roll) if roll.source else []
        with errors_to_form(form):
            with transaction.atomic():
                form.save_class_choices(current_user(request))
                save_and_submit(request, roll, Job.Kind.VALUE).amendments.set(carried)
            return redirect(roll)
    rolls = project.rolls.select_related("run", "dataset", "job", "source").order_by("-id")
    context = {
        "rolls": rolls.defer("run__results_data"),
        "source": source,
        "source_amendments": len(amendments_in_force(source)) if source else 0,
    }
    return render_project_page(request, project, "values", "rolls/index", form=form, **context)


def _remember_run(request: HttpRequest, project: Project) -> str | None:
    """Return the id of the run last chosen, even before an upload, unless there is a newer one."""
    if project.classes.count() > 1:  # each class keeps its own choice
        return (request.POST or request.GET).get("run")
    newest = str(finished_runs(project.pk).values_list("pk", flat=True).last())
    key = f"model to value with in {project.pk}"
    if run_id := request.GET.get("run"):
        request.session[key] = run_id[:20], newest
    chosen, newest_when_chosen = request.session.get(key, (None, newest))
    return chosen if newest_when_chosen == newest else None


def detail(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponseBase:
    roll = get_object_or_404(Roll, project=project_id, pk=roll_id)
    if roll.number is None and roll.job:
        title = f"Values from {roll.valued_with}"
        return render_waiting_page(
            request, "values", title, roll.job, template="rolls/waiting", roll=roll
        )
    return render_queue(request, roll)


def render_queue(
    request: HttpRequest, roll: Roll, selection_form: AmendSelectionForm | None = None
) -> HttpResponseBase:
    """Render a page of the review queue, or download all of it."""
    form = QueueFilterForm(roll, request.GET)
    sort = american_spelling(requested_sort(request, (*QUEUE_SORT_KEYS, NEIGHBORHOOD), "-risk"))
    sort_key, descending = sort.removeprefix("-"), sort.startswith("-")
    with roll.open_ledger() as ledger:
        if wants_full_table(request, "parcels"):
            positions = sort_queue(ledger, form.filters, sort_key, descending)
            name = download_name(roll, form.describe()[:80] or "parcels", "csv")
            return tables_csv_download(queue_download(ledger, positions, _ROWS_AT_ONCE), name)
        page_number = parse_int(request.GET.get("page"), 1)
        queue = queue_page(ledger, form.filters, sort_key, descending, page_number)
        names = ledger.column(NEIGHBORHOOD).dictionary[:_MAX_NEIGHBORHOODS].to_pylist()
    context = {
        "queue": queue,
        "lists_rows": form.filters.concern is EntryTag.SHARED,  # otherwise, a line is a parcel
        "neighborhoods": sorted(names),
        "causes": roll.totals.causes[:_MAX_CAUSES],
        "more_causes": roll.totals.causes[_MAX_CAUSES:],
        "selection_form": selection_form or AmendSelectionForm(initial={"seen": queue.matches}),
    }
    return render_roll_tab(request, roll, "roll", form=form, sort=sort, **context)


@roll_view
def neighborhoods(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    """Show the roll's totals by neighborhood, and its map."""

    def summarize() -> tuple[list[NeighborhoodTotals], ValueGrid | None]:
        with roll.open_ledger() as ledger:
            return total_by_neighborhood(ledger), build_value_grid(ledger)

    totals, grid = cached((roll.ledger.name, roll.revision, "neighborhoods"), summarize)
    if wants_full_table(request, "areas"):
        header = [field.name for field in fields(NeighborhoodTotals)]
        name = download_name(roll, "neighborhoods", "csv")
        return rows_csv_download(header, map(astuple, totals), name)
    has_change = grid is not None and not np.isnan(grid.change).all()
    show_change = has_change and request.GET.get("map") != "value"
    context = {
        "neighborhoods": totals[:_MAX_NEIGHBORHOODS],
        "unlisted": len(totals[_MAX_NEIGHBORHOODS:]),
        "has_change": has_change,
        "show_change": show_change,
        "figure": roll_map(grid, show_change) if grid else None,
    }
    return render_roll_tab(request, roll, "areas", grid=grid, **context)


@require_POST
def discard(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponse:
    """Delete a roll that never finished."""
    get_object_or_404(Roll, project=project_id, pk=roll_id, number=None).delete()
    return redirect("values", project_id)
