"""The decorator for views that use a project's sample."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from appraisal.errors import AppraisalError
from models_app.core.errors import EditConflictError, RateLimitError
from models_app.core.models.property_class import PropertyClass
from models_app.core.pages import View, class_view, render_class_page
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.samples.services import open_sample


def sample_view(step: str) -> Callable[[View], View]:
    """Pass a view its class's sample. If there is none, or it has an error, say so instead.

    The class is the run's if the address names a run. A pooled class gets its partner's sample.
    """

    def decorate(view: View) -> View:
        @class_view
        @wraps(view)
        def respond(
            request: HttpRequest, property_class: PropertyClass, **kwargs: Any
        ) -> HttpResponseBase:
            project = property_class.project
            if "run_id" in kwargs:
                property_class = get_object_or_404(project.classes, runs=kwargs["run_id"])
            property_class = property_class.modeled_in
            dataset = confirmed_datasets(project.pk, Dataset.Kind.SALES).first()
            if dataset is None:
                return render_class_page(request, property_class, step, "empty/no_sales")
            with open_sample(project, dataset, property_class) as sample:
                try:
                    return view(request, sample, **kwargs)
                except (EditConflictError, RateLimitError):
                    raise  # these are not errors in the sample
                except AppraisalError as error:
                    return render_class_page(
                        request, property_class, step, "empty/no_sample", error=str(error)
                    )

        return respond

    return decorate
