"""Queue runs, derive a specification from an earlier run, and diagnose a finished one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from django.db import transaction

from appraisal.approaches import Calibration
from appraisal.diagnostics import (
    CodDifference,
    DiagnosticContext,
    ModelSuggestion,
    SpecificationChange,
    compare_held_out_cod,
    suggest_next_models,
)
from appraisal.dictionary import label_sentence
from appraisal.sales import ClassScreen
from appraisal.serialization import to_data
from appraisal.specification import Specification, specification_from_dict, without_decisions
from models_app.core.models.user import User
from models_app.jobs.models.job import Job
from models_app.jobs.services import submit_job
from models_app.modeling.models import Run
from models_app.samples.services import ProjectSample

T = TypeVar("T")


@transaction.atomic
def queue_run(
    sample: ProjectSample, spec: Specification, source: Run | None, own_decisions: bool, user: User
) -> Run:
    """Create a run and its job. `source` is the run that the user started from, if any."""
    if source and source.number is None:  # it never finished, so there is nothing to compare with
        source = source.parent
    # An uploaded specification may define some columns its own way, and leave the rest open.
    spec = replace(spec, columns=sample.dictionary.updated(spec.columns).columns)
    if own_decisions and (class_screen := sample.property_class.screen(sample.dictionary)):
        # Its own rules replace the project's, but it is still a model of this class.
        others = [screen for screen in spec.screens if not isinstance(screen, ClassScreen)]
        spec = replace(spec, screens=(*others, class_screen))
    spec = spec.with_dictionary_for(sample.raw_table)
    return Run.objects.create(
        project=sample.project,
        property_class=sample.property_class,
        author=user,
        dataset=sample.dataset,
        parent=source,
        specification_data=spec.as_dict(),
        own_decisions=own_decisions,
        job=submit_job(sample.project, Job.Kind.CALIBRATE),
    )


def blank_specification(sample: ProjectSample) -> dict[str, Any]:
    """Return the keys of a specification that the project's sample determines."""
    keys = ("id", "price", "date", "valuation_date")
    return {key: getattr(sample.definition, key) for key in keys}


def without_shared_columns(sample: ProjectSample, spec: dict[str, Any]) -> dict[str, Any]:
    """Return a specification with only the column definitions that differ from the project's."""
    shared = to_data(sample.dictionary, without_defaults=True).get("columns", [])
    shared_by_name = {column["name"]: column for column in shared}
    own = [c for c in spec.get("columns", []) if c != shared_by_name.get(c["name"])]
    rest = {key: value for key, value in spec.items() if key != "columns"}
    return rest | {"columns": own} if own else rest


def starting_point(sample: ProjectSample, source: Run, spec: dict[str, Any]) -> dict[str, Any]:
    """Update a specification from `source` to the project's current sample and valuation date."""
    spec = without_shared_columns(sample, spec) if source.own_decisions else without_decisions(spec)
    if source.number is None:
        return dict(spec)
    roles = blank_specification(sample) if source.dataset != sample.dataset else {}
    date = sample.project.valuation_date or spec.get("valuation_date")
    return {**spec, **roles, "valuation_date": date}


def apply_change(sample: ProjectSample, source: Run, change: SpecificationChange) -> Specification:
    """Return the specification of `source` with one change, on the project's current sample."""
    changed = change.applied_to(source.specification)
    data = starting_point(sample, source, changed.as_dict())
    name = label_sentence(changed.name, sample.dictionary)
    spec = specification_from_dict(data | {"name": name})
    if source.own_decisions:
        return replace(spec, columns=sample.dictionary.updated(spec.columns).columns)
    return replace(spec, time=changed.time).with_decisions_from(sample.definition)


@contextmanager
def open_diagnostic_context(run: Run) -> Iterator[DiagnosticContext]:
    """Yield a finished run together with the rows of its sales."""
    with run.dataset.table() as table:
        calibration = Calibration(run.model, run.results, run.sales())
        yield DiagnosticContext.for_run(calibration, table, run.dataset.dictionary)


def diagnose(run: Run, diagnostic: Callable[[DiagnosticContext], T], variant: object = "") -> T:
    """Return a diagnostic's result, cached by the function's name and `variant`."""

    def compute() -> T:
        with open_diagnostic_context(run) as context:
            return diagnostic(context)

    return run.cached(f"{diagnostic.__module__}.{diagnostic.__name__}({variant})", compute)


def run_suggestions(run: Run) -> list[ModelSuggestion]:
    """Return the changes that would lower the run's held-out COD."""
    return diagnose(run, suggest_next_models)


def compare_held_out(before: Run, after: Run) -> CodDifference | None:
    """Return the change in held-out COD between two runs, on the sales that both used."""
    columns = ("parcel", "date", "sold_for", "held_out")
    return after.cached(
        f"against {before.pk}",
        lambda: compare_held_out_cod(before.sales(*columns), after.sales(*columns)),
    )
