"""Starting a run from a page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.specification import Specification
from models_app.core.pages import current_user, parse_int
from models_app.modeling.models import Run
from models_app.modeling.services import queue_run
from models_app.samples.services import ProjectSample


def requested_source(request: HttpRequest, sample: ProjectSample) -> Run | None:
    """Return the run that a builder starts from, if the request names one."""
    return sample.project.runs.filter(
        pk=parse_int((request.POST or request.GET).get("from"))
    ).first()


def submit(
    request: HttpRequest,
    sample: ProjectSample,
    spec: Specification,
    source: Run | None,
    own_decisions: bool,
) -> HttpResponse:
    """Queue a run of the specification, and redirect to its page."""
    return redirect(queue_run(sample, spec, source, own_decisions, current_user(request)))
