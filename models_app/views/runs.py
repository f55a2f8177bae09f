"""One run's results."""

import io

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from appraisal.calibration.comparison import changes, comparable
from appraisal.charts.calibration import actual_against_predicted, residuals_against_predicted
from appraisal.exports.sales import write_sales_used
from appraisal.ratios.ranges import standings
from models_app.models import Run
from models_app.models.outcome import opened
from models_app.models.run import finished
from models_app.views.page import page, waiting


def detail(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    if run.number is None and run.job:
        return waiting(request, "models", str(run), run.job, template="models/waiting", run=run)
    sales, parent, results = run.sales(), run.parent, run.results
    return page(
        request,
        run.project,
        "models",
        "models/run",
        run=run,
        results=results,
        runs=finished(project_id).only("project", "number", "specification_data"),
        equation=run.model.equation(),
        standings=standings(results.ratios) if results.ratios else [],
        changes=parent and changes(parent.specification, run.specification),
        before=parent.results if parent and comparable(parent.results, results) else None,
        actual=actual_against_predicted(sales),
        residuals=residuals_against_predicted(sales),
    )


@require_POST
def discard(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    ended = Run.objects.filter(number=None, job__status__in=["failed", "cancelled"])
    get_object_or_404(ended, project=project_id, pk=run_id).delete()
    return redirect("models", project_id)


def toml_download(content: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(name) or 'model'}.toml")
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(content, "application/toml; charset=utf-8", headers=headers)


def specification(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, project=project_id, pk=run_id)
    return toml_download(run.specification.as_toml(), run.title)


def model_file(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished(project_id), pk=run_id)
    return FileResponse(
        opened(run.model_file), as_attachment=True, filename=f"model-{run.number}.json"
    )


def sales(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run = get_object_or_404(finished(project_id), pk=run_id)
    write_sales_used(run.sales(), file := io.BytesIO())
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"model-{run.number}-sales.csv")
