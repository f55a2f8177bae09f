"""Starting a run, perhaps from an earlier one."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.diagnostics.changes import Change
from appraisal.specification import (
    Specification,
    specification_from,
    without_decisions,
)
from models_app.core.pages import author
from models_app.jobs import queue
from models_app.jobs.models.job import Job
from models_app.modeling.forms.specification import first_specification
from models_app.modeling.models import Run
from models_app.samples.services import OpenSample


@transaction.atomic
def submit(
    request: HttpRequest, sample: OpenSample, spec: Specification, source: Run | None, own: bool
) -> HttpResponse:
    run = Run.objects.create(
        project=sample.project,
        author=author(request),
        dataset=sample.dataset,
        parent=source if source is None or source.number else source.parent,
        specification_data=spec.as_dict(),
        own_decisions=own,
        job=queue.submit(sample.project, Job.Kind.CALIBRATE),
    )
    return redirect(run)


def refined(sample: OpenSample, source: Run, spec: dict[str, Any]) -> dict[str, Any]:
    """The run's terms, on the project's sample and valuation date as they are now."""
    spec = spec if source.own_decisions else without_decisions(spec)
    if source.number is None:
        return dict(spec)
    roles = first_specification(sample) if source.dataset != sample.dataset else {}
    date = sample.project.valuation_date or spec.get("valuation_date")
    return {**spec, **roles, "name": "", "valuation_date": date}


def changed(sample: OpenSample, source: Run, change: Change) -> Specification:
    spec = change.applied_to(source.specification)
    terms = specification_from(refined(sample, source, spec.as_dict()) | {"name": spec.name})
    return terms if source.own_decisions else replace(terms, time=spec.time).on(sample.definition)
