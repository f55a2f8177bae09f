"""The sample county and its lesson."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.sample_county import MONTHLY_TREND, VALUATION_DATE, true_rates
from models_app.core.models.membership import save_new_project, visible_projects
from models_app.core.models.project import Project
from models_app.core.pages import current_user, render_project_page
from models_app.jobs.models.job import Job
from models_app.jobs.services import submit_job
from models_app.jobs.views.waiting import render_waiting_page
from models_app.modeling.models import finished_runs


@require_POST
@transaction.atomic
def create_sample(request: HttpRequest) -> HttpResponse:
    """Open the user's sample county, which is made on first use."""
    user = current_user(request)
    if existing := visible_projects(user).filter(is_sample=True, archived=False).first():
        return redirect("lesson", existing.pk)
    project = Project(
        name="Sample county (made up)",
        jurisdiction="Not a real place",
        property_class="Houses",
        valuation_date=VALUATION_DATE,
        is_sample=True,
    )
    submit_job(save_new_project(project, user), Job.Kind.SAMPLE)
    return redirect("lesson", project.pk)


def lesson(request: HttpRequest, project_id: int) -> HttpResponse:
    """Show the nine models, and the last one's rates beside the true ones."""
    job = get_object_or_404(Job, project=project_id, kind=Job.Kind.SAMPLE)
    if job.status != Job.Status.DONE:
        return render_waiting_page(request, "lesson", "Sample county", job)
    runs = list(finished_runs(project_id).exclude(teaching=""))
    truth = true_rates()
    rates = [(fitted, truth.get(fitted.name)) for fitted in runs[-1].results.coefficients]
    context = {"runs": runs, "last": runs[-1], "rates": rates, "trend": 100 * MONTHLY_TREND}
    return render_project_page(request, job.project, "lesson", "modeling/lesson", **context)
