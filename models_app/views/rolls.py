"""The Values and Export steps."""

from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import slugify

from appraisal.valuation.ledger import ledger_entry, ledger_page
from appraisal.valuation.line_items import break_down
from appraisal.valuation.values import STATUSES
from models_app.forms.rolls import RollForm
from models_app.jobs import queue
from models_app.models import Job, Project, Roll
from models_app.models.outcome import opened
from models_app.views.page import author, number, page, waiting

_FINISHED = Roll.objects.filter(number__isnull=False).select_related("run", "dataset")


def values(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = RollForm(project, request.POST or None, initial={"run": request.GET.get("run")})
    if not form.runs:
        return page(request, project, "values", "empty/no_models")
    if form.is_valid():
        with transaction.atomic():
            roll = Roll.objects.create(
                project=project,
                author=author(request),
                job=queue.submit(project, Job.Kind.VALUE),
                aliases=form.aliases,
                ids=form.cleaned_data["dataset"].roles.id_expressions,
                **form.cleaned_data,
            )
        return redirect(roll)
    rolls = project.rolls.select_related("run", "dataset", "job").order_by("-id")
    return page(request, project, "values", "values/index", form=form, rolls=rolls)


def detail(request: HttpRequest, project_id: int, roll_id: int) -> HttpResponse:
    roll = get_object_or_404(Roll, project=project_id, pk=roll_id)
    if roll.number is None and roll.job:
        return waiting(request, "values", f"Values from {roll.run.title}", roll.job)
    filters = {name: request.GET.get(name, "").strip() for name in ("search", "status", "cause")}
    with opened(roll.ledger) as file:
        found = ledger_page(file, number(request.GET.get("page"), 1), **filters)
    context = {"roll": roll, "found": found, "statuses": STATUSES, **filters}
    return page(request, roll.project, "values", "values/roll", **context)


def parcel(request: HttpRequest, project_id: int, roll_id: int, row: int) -> HttpResponse:
    roll = get_object_or_404(_FINISHED, project=project_id, pk=roll_id)
    with opened(roll.ledger) as file:
        entry = ledger_entry(file, min(row, 2**62))
    if entry is None:
        raise Http404
    appraisal, breakdown, cells, used = roll.appraisal, None, {}, []
    with roll.dataset.table(around_row=row) as table:
        record = table.take((table.row_numbers == row).nonzero()[0]).with_aliases(roll.aliases)
        if len(record):  # not so for a row whose cells did not line up
            breakdown, read = break_down(appraisal, record, 0), appraisal.prepare(record)[0]
            cells = {name: record.column(name).text[0].as_py() for name in table.names}
            for column in map(read.column, appraisal.read_columns()):
                own = record.column(column.name) if record.find(column.name) else column
                edited = not own.clean_text.equals(column.clean_text)
                used.append((column.name, column.text[0].as_py(), edited, own.text[0].as_py()))
    return page(
        request,
        roll.project,
        "values",
        "values/parcel",
        roll=roll,
        entry=entry,
        breakdown=breakdown,
        items=breakdown.items if breakdown else [],
        used=used,
        cells=list(cells.items()),
    )


def export(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    rolls = _FINISHED.filter(project=project)
    roll = rolls.filter(pk=number(request.GET.get("roll"))).first() or rolls.last()
    if roll is None:
        return page(request, project, "export", "empty/no_rolls")
    previews = {}
    for name, field in (("values", roll.values_only_csv), ("all", roll.all_parcels_csv)):
        with opened(field) as file:
            previews[name] = b"".join(file.readline() for _ in range(6)).decode()
    return page(
        request, project, "export", "export/index", roll=roll, rolls=rolls, previews=previews
    )


def download(request: HttpRequest, project_id: int, roll_id: int, layout: str) -> HttpResponseBase:
    roll = get_object_or_404(_FINISHED, project=project_id, pk=roll_id)
    field = {"values": roll.values_only_csv, "all": roll.all_parcels_csv}.get(layout)
    if field is None:
        raise Http404
    name = f"{slugify(roll.project.name)}-roll-{roll.number}-{layout}.csv"
    return FileResponse(opened(field), as_attachment=True, filename=name, content_type="text/csv")
