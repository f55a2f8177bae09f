"""The frame around a project's pages."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from models_app.models import Job, Project, User

STEPS = ("data", "explore", "models", "ratios", "values", "export")


def page(
    request: HttpRequest, project: Project, step: str, template: str, **context: Any
) -> HttpResponse:
    frame = {"project": project, "step": step, "steps": STEPS}
    return render(request, f"{template}.html", frame | context)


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
