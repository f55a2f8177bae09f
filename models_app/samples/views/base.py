"""What the pages that show the sample have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from appraisal.errors import AppraisalError
from models_app.core.errors import ConflictError, TooManyError
from models_app.core.models.project import Project
from models_app.core.pages import page
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.samples.services import open_sample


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
