"""The Export step: values in a layout, the model itself, and unattended runs."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.text import slugify

from appraisal.errors import AppraisalError
from appraisal.exports.cama import Export, standard_layouts
from appraisal.exports.layout import MAX_BYTES, Layout, read_layout
from appraisal.exports.model_export import KINDS
from appraisal.exports.schedule import schedule_of
from appraisal.serialization import to_data
from models_app.core.downloads import attachment, written
from models_app.core.forms import refusals
from models_app.core.models.audit_event import Kind, differences, path_of, record
from models_app.core.models.project import Project, lock
from models_app.core.pages import author, number, page
from models_app.exports.forms import LayoutForm, ModelExportForm
from models_app.exports.models import SavedLayout
from models_app.jobs.models.job import Job
from models_app.rolls.models.output import Output, file_name
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.views.base import roll_view, start

_PREVIEW_ROWS = 5
_RECENT = 15


def export_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Gives a view the chosen roll, or else the latest."""

    @wraps(view)
    def respond(request: HttpRequest, project_id: int, **arguments: Any) -> HttpResponseBase:
        project, rolls = get_object_or_404(Project, pk=project_id), finished_rolls(project_id)
        roll = rolls.filter(pk=number(request.GET.get("roll"))).first() or rolls.last()
        return (
            view(request, roll, **arguments)
            if roll
            else page(request, project, "export", "empty/no_rolls")
        )

    return respond


def _page(request: HttpRequest, roll: Roll, tab: str, **context: Any) -> HttpResponse:
    rolls = finished_rolls(roll.project_id)
    return page(
        request, roll.project, "export", f"export/{tab}", roll=roll, rolls=rolls, tab=tab, **context
    )


def _recent(roll: Roll, kind: str) -> Any:
    return roll.project.outputs.filter(kind=kind).select_related(
        "job", "roll", "earlier", "author"
    )[:_RECENT]


def _preview(export: Export) -> dict[str, Any]:
    try:
        start = export.preview(_PREVIEW_ROWS)
        shown: dict[str, Any] = (
            {"text": start} if isinstance(start, str) else {"cells": start.to_pylist()}
        )
        return shown | {"control": export.control}
    except AppraisalError as error:
        return {"error": str(error)}


@export_view
def index(request: HttpRequest, roll: Roll) -> HttpResponse:
    layouts = roll.project.layouts.all()
    if saved := layouts.filter(pk=number(request.POST.get("layout"))).first():
        earlier = (
            finished_rolls(roll.project_id).filter(pk=number(request.POST.get("earlier"))).first()
        )
        output = Output(project=roll.project, roll=roll, earlier=earlier, kind=Job.Kind.EXPORT)
        output.title, output.request = saved.name, saved.data
        return redirect(start(request, output, output.kind))
    with roll.open() as book:
        previews = {
            name: _preview(Export(book, each)) for name, each in standard_layouts(book).items()
        }
    return _page(
        request,
        roll,
        "index",
        previews=previews,
        layouts=layouts,
        recent=_recent(roll, Job.Kind.EXPORT),
    )


@roll_view
def download(request: HttpRequest, roll: Roll, layout: str) -> HttpResponseBase:
    with roll.open() as book:
        if (chosen := standard_layouts(book).get(layout)) is None:
            raise Http404
        return written(Export(book, chosen).write, file_name(roll, layout, "csv"))


@export_view
def layout(request: HttpRequest, roll: Roll, layout_id: int = 0) -> HttpResponseBase:
    saved = _saved(roll.project, layout_id, request.method == "POST")
    action, back = (
        request.POST.get("action"),
        f"{reverse('export', args=[roll.project_id])}?roll={roll.pk}",
    )
    if action == "delete":
        if saved:
            _delete(saved)
        return redirect(back)
    columns = [column.name for column in roll.dataset.profile.columns]
    with roll.open() as book:
        shown = (
            saved.layout
            if saved
            else replace(
                standard_layouts(book)["values"],
                name="New layout",
                line_end="crlf",
                quoting="needed",
            )
        )
        form = LayoutForm(shown, columns, request.POST or None)
        if file := request.FILES.get("toml"):
            try:
                form = LayoutForm(shown := read_layout(file.read(MAX_BYTES + 1)), columns)
            except AppraisalError as error:
                messages.error(request, f"{file.name} was not loaded. {error}")
        if form.is_valid():
            shown = form.layout
            if action == "download":
                return attachment(
                    io.BytesIO(shown.as_toml().encode()), f"{slugify(shown.name)}.toml"
                )
            if action == "save":
                with refusals(form):
                    _save(request, roll.project, layout_id, shown)
                    return redirect(back)
            if action == "more":
                form = LayoutForm(shown, columns)
        unchanged = shown.rows == "changed" and not roll.plan.roles.prior_value
        export = Export(book, replace(shown, rows="valued") if unchanged else shown)
        context = {
            "form": form,
            "saved": saved,
            "preview": None if form.errors else _preview(export),
        }
    if request.headers.get("HX-Request"):
        return render(
            request, "export/_trial.html", context | {"roll": roll, "project": roll.project}
        )
    return _page(request, roll, "layout", **context)


def _saved(project: Project, layout_id: int, posted: bool) -> SavedLayout | None:
    """A layout that was deleted while its page was open can be saved again, as a new one."""
    saved = project.layouts.filter(pk=layout_id).first()
    if layout_id and not saved:
        was_here = project.trail.filter(subject=path_of(("layout", layout_id)))
        if not (posted and was_here.exists()):
            raise Http404
    return saved


@transaction.atomic
def _save(request: HttpRequest, project: Project, layout_id: int, chosen: Layout) -> None:
    layouts = lock(project.pk).layouts
    if layouts.filter(name=chosen.name).exclude(pk=layout_id).exists():
        raise AppraisalError("Another layout has that name.")
    saved = layouts.filter(pk=layout_id).first() or SavedLayout(project=project)
    changes = differences(saved.data, chosen.as_dict()) if saved.pk else []
    saved.name, saved.data, saved.author = chosen.name, chosen.as_dict(), author(request)
    saved.save()
    subject = ("layout", layout_id or saved.pk)
    record(project, Kind.EXPORT, f'Saved the layout "{saved}"', changes, subject)


@transaction.atomic
def _delete(saved: SavedLayout) -> None:
    record(saved.project, Kind.EXPORT, f'Deleted the layout "{saved}"', (), ("layout", saved.pk))
    saved.delete()


@export_view
def model(request: HttpRequest, roll: Roll) -> HttpResponse:
    form = ModelExportForm(roll, request.POST or None)
    if form.is_valid():
        with refusals(form):
            wanted = form.wanted()
            run = roll.parts[wanted.part][1]
            schedule_of(roll.valuer.models[run.pk])
            output = Output(project=roll.project, roll=roll, kind=Job.Kind.MODEL_EXPORT)
            output.title, output.request = f"{run.title}: {KINDS[wanted.kind]}", to_data(wanted)
            return redirect(start(request, output, output.kind))
    return _page(request, roll, "model", form=form, recent=_recent(roll, Job.Kind.MODEL_EXPORT))


@export_view
def batch(request: HttpRequest, roll: Roll) -> HttpResponse:
    runs = roll.project.revaluations.select_related("job", "source", "author")[:_RECENT]
    return _page(request, roll, "batch", revaluations=runs)
