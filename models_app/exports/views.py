"""The pages of the Export step."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from appraisal.dictionary import column_choices
from appraisal.errors import AppraisalError
from appraisal.exports import (
    MAX_LAYOUT_BYTES,
    MODEL_EXPORT_KINDS,
    CamaExport,
    ExportLayout,
    ModelExportOptions,
    read_layout,
    standard_layouts,
    to_rate_model,
)
from appraisal.roll import OpenRoll
from appraisal.serialization import to_data
from models_app.core.downloads import generated_download, toml_download
from models_app.core.forms import errors_to_form
from models_app.core.models.project import Project
from models_app.core.pages import current_user, parse_int, render_project_page
from models_app.exports.forms import LayoutForm, ModelExportForm
from models_app.exports.services import delete_layout, layout_ever_existed, save_layout
from models_app.jobs.models.job import Job
from models_app.rolls.forms.review import LargeMovesForm
from models_app.rolls.models.output import Output, download_name
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.services.large_moves import acknowledge_moves, check_acknowledged
from models_app.rolls.views.base import roll_view, save_and_submit

_PREVIEW_ROWS = 5
_MAX_RECENT = 15


def with_selected_roll(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Pass the view the roll that the query string names, or else the project's latest."""

    @wraps(view)
    def wrapper(request: HttpRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
        project = get_object_or_404(Project, pk=project_id)
        rolls = finished_rolls(project_id)
        if roll := rolls.filter(pk=parse_int(request.GET.get("roll"))).first() or rolls.last():
            return view(request, roll, **kwargs)
        return render_project_page(request, project, "export", "empty/no_rolls")

    return wrapper


@with_selected_roll
def export_values(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Preview the built-in layouts and list the saved ones. A POST exports in a saved one.

    Any large moves in the roll's totals must be acknowledged first, by a POST of their own.
    """
    moves = roll.unacknowledged_moves
    moves_form = LargeMovesForm(roll, moves, request.POST or None) if moves else None
    if moves_form and moves_form.is_valid():
        try:
            revision = moves_form.cleaned_data["revision"]
            acknowledge_moves(roll, moves, revision, current_user(request).pk)
        except AppraisalError as error:
            messages.error(request, str(error))
        return redirect(f"{reverse('export', args=[roll.project_id])}?roll={roll.pk}")
    layouts = roll.project.layouts.all()
    saved = layouts.filter(pk=parse_int(request.POST.get("layout"))).first()
    if saved and not moves:
        earlier = finished_rolls(roll.project_id).filter(pk=parse_int(request.POST.get("earlier")))
        output = Output(project=roll.project, roll=roll, kind=Job.Kind.EXPORT, title=saved.name)
        output.request, output.earlier = saved.data, earlier.first()
        return redirect(save_and_submit(request, output, output.kind))
    with roll.open() as open_roll:
        built_in = standard_layouts(open_roll)
        previews = {key: _preview(open_roll, layout) for key, layout in built_in.items()}
    recent = _recent_outputs(roll, Job.Kind.EXPORT)
    context = {"previews": previews, "layouts": layouts, "moves_form": moves_form}
    return _render_tab(request, roll, "index", recent=recent, **context)


@roll_view
def download_values(request: HttpRequest, roll: Roll, layout: str) -> HttpResponseBase:
    """Send the values in a built-in layout. The review file needs no acknowledgment."""
    if layout == "values":
        check_acknowledged(roll)
    with roll.open() as open_roll:
        built_in = standard_layouts(open_roll)
        if layout not in built_in:
            raise Http404
        export = CamaExport(open_roll, built_in[layout])
        return generated_download(export.write, download_name(roll, layout, "csv"))


@with_selected_roll
def edit_layout(request: HttpRequest, roll: Roll, layout_id: int = 0) -> HttpResponseBase:
    """Preview, save, delete, download or upload a layout. Without an id, it is a new one."""
    project, action = roll.project, request.POST.get("action")
    saved = project.layouts.filter(pk=layout_id).first()
    if layout_id and not saved:
        # A layout that was deleted while its page was open can be saved again, as a new one.
        can_recreate = request.method == "POST" and layout_ever_existed(project, layout_id)
        if not can_recreate:
            raise Http404
    export_url = f"{reverse('export', args=[project.pk])}?roll={roll.pk}"
    if action == "delete":
        if saved:
            delete_layout(saved)
        return redirect(export_url)
    names = [column.name for column in roll.dataset.profile.columns]
    columns = dict(column_choices(names, roll.dictionary))
    with roll.open() as open_roll:
        fields = standard_layouts(open_roll)["values"].fields
        layout = saved.layout if saved else ExportLayout(name="New layout", fields=fields)
        form = LayoutForm(layout, columns, request.POST or None)
        if upload := request.FILES.get("toml"):
            try:
                layout = read_layout(upload.read(MAX_LAYOUT_BYTES + 1))
                form = LayoutForm(layout, columns)
            except AppraisalError as error:
                messages.error(request, f"{upload.name} was not loaded. {error}")
        if form.is_valid():
            layout = form.layout
            if action == "download":
                return toml_download(layout.as_toml(), layout.name)
            if action == "save":
                with errors_to_form(form):
                    save_layout(project, layout_id, layout, current_user(request))
                    return redirect(export_url)
            if action == "more":  # a fresh form has the fields in order, and more blank rows
                form = LayoutForm(layout, columns)
        if layout.rows == "changed" and not roll.plan.roles.prior_value:
            layout = replace(layout, rows="valued")  # the preview has nothing to compare with
        preview = None if form.errors else _preview(open_roll, layout)
    if request.headers.get("HX-Request"):
        context = {"form": form, "preview": preview, "roll": roll, "project": project}
        return render(request, "exports/_layout_preview.html", context)
    return _render_tab(request, roll, "layout", form=form, saved=saved, preview=preview)


@with_selected_roll
def export_model(request: HttpRequest, roll: Roll) -> HttpResponse:
    form = ModelExportForm(roll, request.POST or None)
    if form.is_valid():
        with errors_to_form(form):
            options = ModelExportOptions(**form.cleaned_data)
            run = roll.classes[options.part].run
            assert run  # the form offers only the classes that have a model
            to_rate_model(roll.estimator.models[run.pk])  # to fail now if it cannot be exported
            output = Output(project=roll.project, roll=roll, kind=Job.Kind.MODEL_EXPORT)
            output.title = f"{run.full_title}: {MODEL_EXPORT_KINDS[options.kind]}"
            output.request = to_data(options)
            return redirect(save_and_submit(request, output, output.kind))
    recent = _recent_outputs(roll, Job.Kind.MODEL_EXPORT)
    return _render_tab(request, roll, "model", form=form, recent=recent)


@with_selected_roll
def list_revaluations(request: HttpRequest, roll: Roll) -> HttpResponse:
    revaluations = roll.project.revaluations.select_related("job", "source", "author")
    return _render_tab(request, roll, "batch", revaluations=revaluations[:_MAX_RECENT])


def _render_tab(request: HttpRequest, roll: Roll, tab: str, **context: Any) -> HttpResponse:
    context |= {"roll": roll, "rolls": finished_rolls(roll.project_id), "tab": tab}
    return render_project_page(request, roll.project, "export", f"exports/{tab}", **context)


def _recent_outputs(roll: Roll, kind: str) -> QuerySet[Output]:
    outputs = roll.project.outputs.select_related("job", "roll", "earlier", "author")
    return outputs.filter(kind=kind)[:_MAX_RECENT]


def _preview(roll: OpenRoll, layout: ExportLayout) -> dict[str, Any]:
    export = CamaExport(roll, layout)
    try:
        rows = export.preview(_PREVIEW_ROWS)
        content = {"text": rows} if isinstance(rows, str) else {"cells": rows.to_pylist()}
        return {**content, "totals": export.control_totals}
    except AppraisalError as error:
        return {"error": str(error)}
