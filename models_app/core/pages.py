"""Helpers for views."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.models.user import User

_STEPS = ("data", "explore", "models", "ratios", "values", "export")
View = Callable[..., HttpResponseBase]


def render_project_page(
    request: HttpRequest, project: Project, step: str, template: str, **context: Any
) -> HttpResponse:
    """Render a template, named without ".html", with `step` marked in the project's navigation."""
    navigation = {"project": project, "step": step, "steps": _STEPS}
    return render(request, f"{template}.html", navigation | context)


def render_class_page(
    request: HttpRequest, property_class: PropertyClass, step: str, template: str, **context: Any
) -> HttpResponse:
    """Render a page of one class. Its navigation and `{% class_url %}` tags stay in it."""
    context["current_class"] = property_class
    return render_project_page(request, property_class.project, step, template, **context)


def class_view(view: View) -> View:
    """Call `view(request, property_class, ...)` with the address's class, or else the first.

    List the route in its feature's `class_patterns`, which gives it both addresses. Render with
    `render_class_page`, and link with `{% class_url "route" %}` or `property_class.url("route")`.
    """

    @wraps(view)
    def respond(
        request: HttpRequest, project_id: int, class_id: int | None = None, **kwargs: Any
    ) -> HttpResponseBase:
        for property_class in project_classes(get_object_or_404(Project, pk=project_id)):
            if class_id in (None, property_class.pk):
                return view(request, property_class, **kwargs)
        raise Http404

    return respond


def current_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def parse_int(text: str | None, default: int = 0) -> int:
    """Return a query parameter as a whole number, or the default if it is not one."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 15 else default


def absolute_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
