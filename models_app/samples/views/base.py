"""The decorator for views that use a project's sample."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from appraisal.errors import AppraisalError
from models_app.core.errors import EditConflictError, RateLimitError
from models_app.core.models.project import Project
from models_app.core.pages import render_project_page
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.samples.services import open_sample

_View = Callable[..., HttpResponseBase]


def sample_view(step: str) -> Callable[[_View], _View]:
    """Pass a view the project's sample. If there is none, or it has an error, say so instead."""

    def decorate(view: _View) -> _View:
        @wraps(view)
        def respond(request: HttpRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
            project = get_object_or_404(Project, pk=project_id)
            dataset = confirmed_datasets(project_id, Dataset.Kind.SALES).first()
            if dataset is None:
                return render_project_page(request, project, step, "empty/no_sales")
            with open_sample(project, dataset) as sample:
                try:
                    return view(request, sample, **kwargs)
                except (EditConflictError, RateLimitError):
                    raise  # these are not errors in the sample
                except AppraisalError as error:
                    return render_project_page(
                        request, project, step, "empty/no_sample", error=str(error)
                    )

        return respond

    return decorate
