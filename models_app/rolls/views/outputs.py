"""What jobs made of a roll: comparisons, checks and files."""

from functools import partial

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from appraisal.roll.attribution import CAUSES, largest_moves
from appraisal.tables.writers.delimited import write_csv
from models_app.core.downloads import attachment, written
from models_app.core.pages import number, page
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import opened
from models_app.jobs.views.waiting import waiting
from models_app.rolls.models.output import Output, file_name
from models_app.rolls.models.roll import Roll, finished_rolls, read_table
from models_app.rolls.views.base import roll_page, roll_view, start

_PAGES = {
    Job.Kind.EXPORT: "export/exported",
    Job.Kind.MODEL_EXPORT: "export/reconciliation",
    Job.Kind.VERIFY: "values/verdict",
}


def detail(request: HttpRequest, project_id: int, output_id: int) -> HttpResponse:
    output = get_object_or_404(Output, project=project_id, pk=output_id)
    step = "export" if output.kind in (Job.Kind.EXPORT, Job.Kind.MODEL_EXPORT) else "values"
    if output.result is None and output.job:
        return waiting(request, step, output.title, output.job)
    if output.kind == Job.Kind.COMPARE:
        return _comparison(request, output.roll, output)
    context = {"output": output, "result": output.result, "roll": output.roll, "tab": "sign_off"}
    return page(request, output.project, step, _PAGES[Job.Kind(output.kind)], **context)


def download(request: HttpRequest, project_id: int, output_id: int) -> HttpResponseBase:
    output = get_object_or_404(Output.objects.exclude(file=""), project=project_id, pk=output_id)
    if output.kind == Job.Kind.COMPARE:
        name = file_name(output.roll, output.title, "csv")
        return written(partial(write_csv, read_table(output.file).drop_columns("row")), name)
    return attachment(opened(output.file), output.file_name)


@roll_view
def compare(request: HttpRequest, roll: Roll) -> HttpResponse:
    others = finished_rolls(roll.project_id).exclude(pk=roll.pk)
    if earlier := others.filter(pk=number(request.POST.get("earlier"))).first():
        output = Output(project=roll.project, roll=roll, earlier=earlier, kind=Job.Kind.COMPARE)
        output.title = f"Change from {earlier}"
        return redirect(start(request, output, output.kind))
    return _comparison(
        request, roll, roll.outputs.filter(kind=Job.Kind.COMPARE).exclude(file="").first()
    )


def _comparison(request: HttpRequest, roll: Roll, output: Output | None) -> HttpResponse:
    others = finished_rolls(roll.project_id).exclude(pk=roll.pk).order_by("-number")
    cause = request.GET.get("cause", "") if request.GET.get("cause") in CAUSES else ""
    bridge = (output and output.result) or {}
    return roll_page(
        request,
        roll,
        "compare",
        others=others,
        chosen=output.earlier_id if output else roll.source_id,
        output=output,
        bridge=bridge,
        cause=cause,
        causes=[
            (n, words, bridge["moved"][n], bridge["causes"][n])
            for n, words in CAUSES.items()
            if bridge
        ],
        moves=largest_moves(read_table(output.file), cause).to_pylist() if output else [],
    )
