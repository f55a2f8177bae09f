"""Starting a run from a page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.specification import Specification
from models_app.core.pages import author
from models_app.modeling.models import Run
from models_app.modeling.services import (
    apply_change as changed,  # BRIDGE
    queue_run,
    starting_point as refined,  # BRIDGE
)
from models_app.samples.services import OpenSample

__all__ = ["changed", "refined", "submit"]  # BRIDGE


def submit(
    request: HttpRequest,
    sample: OpenSample,
    spec: Specification,
    source: Run | None,
    own_decisions: bool,
) -> HttpResponse:
    """Queue a run of the specification, and redirect to its page."""
    return redirect(queue_run(sample, spec, source, own_decisions, author(request)))
