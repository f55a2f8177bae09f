"""The page that stands in for a result until its job has finished."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from models_app.core.pages import render_project_page
from models_app.jobs.models.job import Job


def render_waiting_page(
    request: HttpRequest, step: str, title: str, job: Job, **context: Any
) -> HttpResponse:
    """Show a job's progress or its error. A `template` must extend jobs/waiting.html."""
    template = context.pop("template", "jobs/waiting")
    context |= {"title": title, "job": job}
    return render_project_page(request, job.project, step, template, **context)
