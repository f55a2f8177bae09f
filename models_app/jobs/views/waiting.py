"""The page that stands in for a result until its job has finished."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from models_app.core.pages import page
from models_app.jobs.models.job import Job


def waiting(request: HttpRequest, step: str, title: str, job: Job, **context: Any) -> HttpResponse:
    """In place of a page whose job has not finished."""
    template = context.pop("template", "jobs/waiting")
    return page(request, job.project, step, template, title=title, job=job, **context)
