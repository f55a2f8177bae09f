"""Pages for a roll's exports, comparisons and checks."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from appraisal.errors import AppraisalError
from appraisal.roll import CHANGE_SOURCES, largest_changes
from models_app.core.downloads import file_download, tables_csv_download
from models_app.core.pages import parse_int, render_project_page
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.views.waiting import render_waiting_page
from models_app.rolls.models.output import Output, download_name, latest_comparison
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.models.table_files import read_table_file
from models_app.rolls.views.base import render_roll_tab, roll_view, save_and_submit

_TEMPLATES = {
    Job.Kind.EXPORT: "exports/exported",
    Job.Kind.MODEL_EXPORT: "exports/reconciliation",
    Job.Kind.VERIFY: "rolls/verification",
}


def detail(request: HttpRequest, project_id: int, output_id: int) -> HttpResponse:
    output = get_object_or_404(Output, project=project_id, pk=output_id)
    step = "export" if output.kind in (Job.Kind.EXPORT, Job.Kind.MODEL_EXPORT) else "values"
    if output.result is None and output.job:
        return render_waiting_page(request, step, output.title, output.job)
    if output.kind == Job.Kind.COMPARE:
        return _render_comparison(request, output.roll, output)
    context = {"output": output, "result": output.result, "roll": output.roll, "tab": "sign_off"}
    template = _TEMPLATES[Job.Kind(output.kind)]
    return render_project_page(request, output.project, step, template, **context)


def download(request: HttpRequest, project_id: int, output_id: int) -> HttpResponseBase:
    output = get_object_or_404(Output.objects.exclude(file=""), project=project_id, pk=output_id)
    if output.kind == Job.Kind.COMPARE:
        table = read_table_file(output.file).drop_columns("row")
        name = download_name(output.roll, output.title, "csv")
        return tables_csv_download([table], name)
    return file_download(open_field_file(output.file), output.file_name)


@roll_view
def compare(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Start a comparison with the posted roll, or show the latest one."""
    others = finished_rolls(roll.project_id).exclude(pk=roll.pk)
    if earlier := others.filter(pk=parse_int(request.POST.get("earlier"))).first():
        try:
            roll.check_can_match(earlier)
        except AppraisalError as error:
            messages.error(request, str(error))
            return redirect("compare_rolls", roll.project_id, roll.pk)
        output = Output(project=roll.project, roll=roll, earlier=earlier, kind=Job.Kind.COMPARE)
        output.title = f"Change from {earlier}"
        return redirect(save_and_submit(request, output, output.kind))
    return _render_comparison(request, roll, latest_comparison(roll))


def _render_comparison(request: HttpRequest, roll: Roll, output: Output | None) -> HttpResponse:
    source = request.GET["cause"] if request.GET.get("cause") in CHANGE_SOURCES else ""
    context: dict[str, Any] = {
        "other_rolls": finished_rolls(roll.project_id).exclude(pk=roll.pk).order_by("-number"),
        "earlier_id": output.earlier_id if output else roll.source_id,
    }
    if output and (comparison := output.result):
        context["comparison"] = comparison
        context["sources"] = [
            (name, label, comparison["moved"][name], comparison["causes"][name])
            for name, label in CHANGE_SOURCES.items()
        ]
        context["largest"] = largest_changes(read_table_file(output.file), str(source)).to_pylist()
    return render_roll_tab(request, roll, "compare", output=output, source=source, **context)
