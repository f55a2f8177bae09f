"""The frame around a project's pages."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from models_app.core.models.project import Project
from models_app.core.models.user import User

STEPS = ("data", "explore", "models", "ratios", "values", "export")


def page(
    request: HttpRequest, project: Project, step: str, template: str, **context: Any
) -> HttpResponse:
    frame = {"project": project, "step": step, "steps": STEPS}
    return render(request, f"{template}.html", frame | context)


def author(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def number(text: str | None, default: int = 0) -> int:
    """A whole number from an address, where anything else means the default."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 15 else default


def public_address(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
