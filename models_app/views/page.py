"""The frame around a project's pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from appraisal.errors import AppraisalError
from models_app.errors import ConflictError, TooManyError
from models_app.models import Dataset, Job, Project, User
from models_app.models.dataset import confirmed
from models_app.models.sample import open_sample

STEPS = ("data", "explore", "models", "ratios", "values", "export")


def page(
    request: HttpRequest, project: Project, step: str, template: str, **context: Any
) -> HttpResponse:
    frame = {"project": project, "step": step, "steps": STEPS}
    return render(request, f"{template}.html", frame | context)


def sample_view(
    step: str,
) -> Callable[[Callable[..., HttpResponseBase]], Callable[..., HttpResponseBase]]:
    """Gives a view the project's open sample, or shows that there are no sales yet."""

    def decorate(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def respond(request: HttpRequest, project_id: int, **arguments: Any) -> HttpResponseBase:
            project = get_object_or_404(Project, pk=project_id)
            if (dataset := confirmed(project_id, Dataset.Kind.SALES).first()) is None:
                return page(request, project, step, "empty/no_sales")
            with open_sample(project, dataset) as sample:
                try:
                    return view(request, sample, **arguments)
                except (ConflictError, TooManyError):
                    raise  # they are no fault of the sample
                except AppraisalError as error:
                    return page(request, project, step, "empty/no_sample", error=str(error))

        return respond

    return decorate


def waiting(request: HttpRequest, step: str, title: str, job: Job, **context: Any) -> HttpResponse:
    """In place of a page whose job has not finished."""
    template = context.pop("template", "jobs/waiting")
    return page(request, job.project, step, template, title=title, job=job, **context)


def author(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def number(text: str | None, default: int = 0) -> int:
    """A whole number from an address, where anything else means the default."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 15 else default


def public_address(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
