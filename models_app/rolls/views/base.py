"""Helpers that the pages of a roll share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from models_app.core.pages import current_user, render_project_page
from models_app.jobs.models.job_result import JobResult
from models_app.jobs.services import submit_job
from models_app.rolls.models.roll import Roll, finished_rolls

R = TypeVar("R", bound=HttpResponseBase)
T = TypeVar("T", bound=JobResult)


def roll_view(view: Callable[..., R]) -> Callable[..., R]:
    """Decorate a view so that it gets the finished roll that its URL names."""

    @wraps(view)
    def respond(request: HttpRequest, project_id: int, roll_id: int, **arguments: Any) -> R:
        rolls = finished_rolls(project_id).select_related("project")
        return view(request, get_object_or_404(rolls, pk=roll_id), **arguments)

    return respond


def render_roll_tab(request: HttpRequest, roll: Roll, tab: str, **context: Any) -> HttpResponse:
    context |= {"roll": roll, "tab": tab}
    return render_project_page(request, roll.project, "values", f"rolls/{tab}", **context)


@transaction.atomic
def save_and_submit(request: HttpRequest, record: T, job_kind: str) -> T:
    """Save the record as the user's, and queue the job that will complete it."""
    record.author = current_user(request)
    record.job = submit_job(record.project, job_kind)
    record.save()
    return record
