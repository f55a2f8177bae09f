"""Helpers for views."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from models_app.core.models.project import Project
from models_app.core.models.user import User

_STEPS = ("data", "explore", "models", "ratios", "values", "export")


def render_project_page(
    request: HttpRequest, project: Project, step: str, template: str, **context: Any
) -> HttpResponse:
    """Render a template, named without ".html", with `step` marked in the project's navigation."""
    navigation = {"project": project, "step": step, "steps": _STEPS}
    return render(request, f"{template}.html", navigation | context)


def current_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def parse_int(text: str | None, default: int = 0) -> int:
    """Return a query parameter as a whole number, or the default if it is not one."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 15 else default


def absolute_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
