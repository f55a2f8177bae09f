"""The figure that a ratio study adds to a run's page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from appraisal.errors import AppraisalError
from models_app.modeling.models import finished_runs
from models_app.studies.services.study import untrimmed_held_out_cod


def untrimmed_cod(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Return a line for the held-out COD's tile. It opens the sales, so the page loads it later."""
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    context: dict[str, object] = {"run": run, "is_loaded": True}
    try:
        context["cod"], context["outlier_count"] = untrimmed_held_out_cod(run) or (None, 0)
    except AppraisalError as error:
        context["error"] = str(error)
    return render(request, "ratios/_untrimmed_cod.html", context)
