"""The Models step: Model 1 to n together."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from appraisal.charts.calibration import error_progression, fit_progression
from appraisal.diagnostics.comparison import Changes, changes, comparable, side_by_side
from models_app.core.models.project import Project
from models_app.core.pages import page
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.modeling.models import Run
from models_app.modeling.views.runs import difference

_MOST_SIDE_BY_SIDE = 12


def compare(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    if not confirmed(project_id, Dataset.Kind.SALES).exists():
        return page(request, project, "models", "empty/no_sales")
    every = list(project.runs.select_related("job"))
    runs = {run.pk: run for run in every if run.number}
    rows, previous = [], None
    for run in runs.values():
        before = runs.get(run.parent_id or 0, previous)
        alike = before is None or comparable(before.results, run.results)
        gain = before and alike and run.results.summary.adj_r2 - before.results.summary.adj_r2
        rows.append(
            {
                "run": run,
                "before": before,
                "changes": _changes(before, run),
                "alike": alike,
                "difference": before and difference(before, run),
                "gain": gain if before and alike else None,
            }
        )
        previous = run
    results = {run.title: run.results for run in runs.values()}
    ticked = [run for run in runs.values() if str(run.number) in request.GET.getlist("model")]
    shown = (ticked or list(runs.values()))[-_MOST_SIDE_BY_SIDE:]
    return page(
        request,
        project,
        "models",
        "models/compare",
        rows=rows,
        latest=previous,
        unlike=not all(row["alike"] for row in rows),
        unfinished=[run for run in every if not run.number],
        fit=fit_progression(results),
        error=error_progression(results),
        shown=shown,
        coefficients=list(side_by_side([run.results for run in shown]).items()),
    )


def _changes(before: Run | None, run: Run) -> Changes:
    def work() -> Changes:
        return changes(before.specification if before else None, run.specification)

    return run.cached(f"changes from {before and before.pk}", work)
