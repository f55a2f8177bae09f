"""The Models step: Model 1 to n together."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from appraisal.charts import error_progression, fit_progression
from appraisal.diagnostics import align_coefficients, diff_specifications, fits_are_comparable
from models_app.core.models.property_class import PropertyClass
from models_app.core.pages import class_view, render_class_page
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.models import Run
from models_app.modeling.services import compare_held_out

_MAX_SIDE_BY_SIDE = 12


@class_view
def compare(request: HttpRequest, property_class: PropertyClass) -> HttpResponse:
    """Show a class's runs step by step, and their coefficients side by side."""
    if not confirmed_datasets(property_class.project_id, Dataset.Kind.SALES).exists():
        return render_class_page(request, property_class, "models", "empty/no_sales")
    if not property_class.runs.exists():
        property_class = property_class.modeled_in
    all_runs = list(property_class.runs.select_related("job").prefetch_related("dataset"))
    runs = {run.pk: run for run in all_runs if run.number}
    rows = []
    previous = None
    for run in runs.values():
        rows.append(_progression_row(runs.get(run.parent_id or 0, previous), run))
        previous = run
    results = {run.title: run.results for run in runs.values()}
    checked = [run for run in runs.values() if str(run.number) in request.GET.getlist("model")]
    compared = (checked or list(runs.values()))[-_MAX_SIDE_BY_SIDE:]
    context = {
        "rows": rows,
        "latest": previous,
        "all_comparable": all(row["is_comparable"] for row in rows),
        "unfinished": [run for run in all_runs if not run.number],
        "fit": fit_progression(results),
        "error": error_progression(results),
        "compared": compared,
        "dictionary": compared[-1].dataset.dictionary if compared else None,
        "coefficients": list(align_coefficients([run.results for run in compared]).items()),
    }
    return render_class_page(request, property_class, "models", "modeling/compare", **context)


def _progression_row(before: Run | None, run: Run) -> dict[str, Any]:
    """Return what changed from the run before, and what the change gained."""
    is_comparable = before is None or fits_are_comparable(before.results, run.results)
    gain = None
    if before and is_comparable:
        gain = run.results.summary.adj_r2 - before.results.summary.adj_r2

    def find_changes() -> object:
        return diff_specifications(before.specification if before else None, run.specification)

    return {
        "run": run,
        "before": before,
        "changes": run.cached(f"changes from {before and before.pk}", find_changes),
        "is_comparable": is_comparable,
        "difference": before and compare_held_out(before, run),
        "gain": gain,
    }
