"""The table of a project's classes."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from appraisal.errors import AppraisalError
from models_app.classes.counts import ClassFiles
from models_app.core.models.project import Project
from models_app.core.models.property_class import project_classes
from models_app.core.pages import render_project_page
from models_app.overview.services import class_statuses
from models_app.rolls.models.roll import finished_rolls

_MAX_INLINE_ROWS = 50_000  # with a larger file the page shows at once, and its figures follow


def overview(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    files, roll = ClassFiles(project), finished_rolls(project_id).last()
    context: dict[str, Any] = {"roll": roll, "files": files, "classes": project_classes(project)}
    is_large = any(dataset.profile.rows > _MAX_INLINE_ROWS for dataset in files.datasets)
    if not is_large or "figures" in request.GET:
        try:
            statuses = class_statuses(files, roll)
            counts = [s.parcels for s in statuses if s.parcels is not None]
            context |= {
                "statuses": statuses,
                "parcels": sum(counts) if counts else None,
                "sales": sum(s.sales or 0 for s in statuses) if files.sales else None,
            }
        except AppraisalError as error:
            context["error"] = str(error)
    return render_project_page(request, project, "overview", "overview/index", **context)
