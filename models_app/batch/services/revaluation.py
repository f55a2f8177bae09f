"""Run the whole chain behind a roll on new files. Each step is kept as soon as it is done."""

import datetime as dt
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, TypeVar, cast

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from appraisal import formatting
from appraisal.errors import AppraisalError, error_context
from appraisal.exports.cama import standard_layouts
from appraisal.progress import Progress, stage_progress
from appraisal.ratios.measures import measure
from appraisal.ratios.ranges import MEASURES, MEETS, overall_verdict, range_in_words, verdict
from appraisal.serialization import from_data, to_data
from appraisal.tables.limits import check_bytes
from models_app.batch.models import Revaluation
from models_app.batch.services.source_roll import is_exported, missing_parcels, roll_to_follow
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.tasks import import_dataset
from models_app.jobs.fan_out import FanOut
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import Outcome, stored_name
from models_app.modeling.models import Run
from models_app.modeling.tasks import calibrate_run
from models_app.rolls.models.amendment import carried_over
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll, with_typical_sales
from models_app.rolls.tasks import make_output, value_roll
from models_app.samples.services import open_sample

T = TypeVar("T", bound=Outcome)
SALES, PARCELS = Dataset.Kind.values


@dataclass(frozen=True, kw_only=True)
class Request:
    valuation_date: dt.date | None = None
    stop_on_ratio_failure: bool = False
    max_unvalued: int | None = None
    max_missing: int | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    files: dict[int, tuple[str, str]] = field(
        default_factory=dict
    )  # by _first_version: its name, and as stored


def plan_revaluation(
    project: Project,
    request: Request,
    files: Mapping[str, "File[Any]"],
    roll: int | None = None,
    layout: str = "",
    author: User | None = None,
) -> Revaluation:
    """Unsaved. `files` go by "sales", "parcels" or the name of the upload to replace."""
    source = roll_to_follow(project, roll)
    with source.open() as book:
        layouts = {each.name: each for each in standard_layouts(book).values()}
    layouts |= {saved.name: saved.layout for saved in project.layouts.all()}
    if layout and layout not in layouts:
        raise AppraisalError(
            f'There is no layout "{layout}". There are {formatting.comma_list(list(layouts), 12)}.'
        )
    replaced = {_first_version(_replaced(source, name)): file for name, file in files.items()}
    if len(replaced) < len(files):
        raise AppraisalError("Two of the files would replace the same upload.")
    for file in replaced.values():
        check_bytes(file.size)
    revaluation = Revaluation(project=project, author=author, source=source)
    stored = {
        pk: (
            PurePath(str(file.name)).name[:255],
            default_storage.save(stored_name(revaluation, "original"), file),
        )
        for pk, file in replaced.items()
    }
    chosen = (layouts[layout] if layout else next(iter(layouts.values()))).as_dict()
    revaluation.request = to_data(replace(request, layout=chosen, files=stored))
    return revaluation


def _first_version(dataset: Dataset) -> int:
    while dataset.previous:
        dataset = dataset.previous
    return dataset.pk


def _replaced(source: Roll, name: str) -> Dataset:
    """For the sales or the parcels, the file that any others were joined to."""
    if name in (SALES, PARCELS):
        dataset = source.run.dataset if name == SALES else source.dataset
        while dataset.recipe and "join" in dataset.recipe:
            dataset = dataset.sources[0]
        return dataset

    def behind(dataset: Dataset) -> list[Dataset]:
        return [dataset, *(each for part in dataset.sources for each in behind(part))]

    used = [source.dataset, *(run.dataset for run in source.runs.values())]
    uploads = {each.name: each for dataset in used for each in behind(dataset) if each.original}
    if name not in uploads:
        raise AppraisalError(
            f'{source} uses no file "{name}". It uses {formatting.comma_list(list(uploads), 12)}.'
        )
    return uploads[name]


def _digest(name: str) -> bytes:
    with default_storage.open(name, "rb") as file:
        return hashlib.file_digest(cast(Any, file), "sha256").digest()


class Chain:
    def __init__(self, revaluation: Revaluation, progress: Progress, fan_out: FanOut) -> None:
        self.fan_out = fan_out
        self.revaluation, self.source, self.progress = revaluation, revaluation.source, progress
        self.request = from_data(Request, revaluation.request)
        self.own = {"project": revaluation.project, "author": revaluation.author}

    def follow(self) -> Revaluation:
        source, request = self.source, self.request
        parcels = self._dataset(source.dataset)
        runs = {pk: self._run(run) for pk, run in source.runs.items()}
        studies = [_study(run) for run in runs.values()]
        result: dict[str, Any] = {"stopped": "", "studies": studies}
        self.revaluation.result = result
        if request.stop_on_ratio_failure and not all(study["passed"] for study in studies):
            result["stopped"] = "ratio study"
            return self.revaluation
        roll = self._step(Roll, "roll", lambda: self._roll(parcels, runs))
        if (
            request.max_unvalued is not None
            and roll.totals.counts["unvalued"] > request.max_unvalued
        ):
            result["stopped"] = "unvalued parcels"
            return self.revaluation
        missing = missing_parcels(source, roll)
        result["notes"] = missing.notes
        if missing.too_many(request.max_missing):
            result["stopped"] = "missing parcels"
            return self.revaluation
        self._step(Output, "export", lambda: self._export(roll))
        made = [pk for key, pk in self.revaluation.made.items() if key.startswith("dataset")]
        current = {parcels.pk, runs[source.run_id].dataset_id} & set(made)
        Dataset.objects.filter(pk__in=current).update(confirmed=timezone.now())
        return self.revaluation

    def _step(self, kind: type[T], key: str, make: Callable[[], T]) -> T:
        made = self.revaluation.made
        if key not in made:
            record = make()
            self.progress(0, "")  # raises if the job is no longer this worker's
            with transaction.atomic():
                record.complete()
                made[key] = record.pk
                self.revaluation.save(update_fields=["made"])
        return kind._default_manager.get(pk=made[key])

    def _dataset(self, old: Dataset) -> Dataset:
        """Read or built again, if it or a file behind it is replaced."""
        upload = self.request.files.get(_first_version(old))
        if upload and old.original and _digest(upload[1]) == _digest(str(old.original.name)):
            upload = None  # so that the roll's edits, which are of this very file, carry over
        sources = [] if upload else [self._dataset(each) for each in old.sources]
        if not upload and sources == old.sources:
            return old
        last = old
        while later := last.successors.first():
            last = later
        new = Dataset(
            kind=old.kind, previous=last, version=last.version + 1, name=old.name, **self.own
        )
        new.roles_data, new.read_options = old.roles_data, old.read_options
        if upload:
            new.name, new.original = upload
        else:
            new.recipe = (old.recipe or {}) | {"sources": [each.pk for each in sources]}

        def read() -> Dataset:
            self.progress(0, f"Reading {new.name}")
            with error_context(f"the new {new.name}"):
                return import_dataset(new, stage_progress(self.progress, 0, 0.2))

        return self._step(Dataset, f"dataset {_first_version(old)}", read)

    def _run(self, old: Run) -> Run:
        dataset, spec, project = self._dataset(old.dataset), old.specification, self.source.project
        date = self.request.valuation_date or project.valuation_date or spec.valuation_date
        spec = replace(spec, valuation_date=date)
        if not old.own_decisions:
            with open_sample(project, dataset) as sample:
                spec = spec.on(sample.definition)
        if (dataset, spec) == (old.dataset, old.specification):
            return old
        new = Run(dataset=dataset, parent=old, own_decisions=old.own_decisions, **self.own)
        new.specification_data = spec.as_dict()

        def fit() -> Run:
            self.progress(0.2, f"Running {old.title} again")
            with error_context(f"running {old.title} again"):
                return calibrate_run(new, stage_progress(self.progress, 0.2, 0.5), self.fan_out)

        return self._step(Run, f"run {old.pk}", fit)

    def _roll(self, parcels: Dataset, runs: dict[int, Run]) -> Roll:
        source = self.source
        parts = tuple(
            replace(p, model=runs[p.model].pk, land_model=p.land_model and runs[p.land_model].pk)
            for p in source.plan.parts
        )
        plan = with_typical_sales(replace(source.plan, parts=parts), list(runs.values()))
        roll = Roll(run=runs[source.run_id], dataset=parcels, source=source, **self.own)
        roll.plan_data, roll.revision = to_data(plan), source.revision
        roll.carried = carried_over(source, roll)
        with parcels.table(around_row=0) as table:
            roll.valuer.check(table)
        return value_roll(
            roll, roll.carried, stage_progress(self.progress, 0.5, 0.85), self.fan_out
        )

    def _export(self, roll: Roll) -> Output:
        layout = self.request.layout
        output = Output(
            kind=Job.Kind.EXPORT, roll=roll, title=layout["name"], request=layout, **self.own
        )
        if layout.get("rows") == "changed" and is_exported(self.source):
            output.earlier = self.source
        elif layout.get("rows") == "changed":
            output.request = layout | {"rows": "valued"}
            output.title += f" (every parcel, since {self.source} was not exported as it stands)"
        return make_output(output, stage_progress(self.progress, 0.85, 1))


def _study(run: Run) -> dict[str, Any]:
    """As the Ratios step judges it: on held-out sales, by the project's ranges."""
    held_out = bool(run.results.cross_validated)
    columns = ("held_out", "sold_for") if held_out else ("estimate", "price")
    sales = run.sales(*columns)
    values, prices = sales[(sales > 0).all(axis=1)].to_numpy().T
    figures, standard = measure(values, prices)[0], replace(run.project.standard, level=1)
    return {
        "run": run.pk,
        "model": run.title,
        "sales": figures.n,
        "held_out": held_out,
        "passed": overall_verdict(figures, standard).word == MEETS,
        "standings": [
            {
                "name": MEASURES[key].name,
                "figure": formatting.fixed(figures[key][0], MEASURES[key].places),
                "range": range_in_words(standard.range_for(key)),
                "verdict": verdict(figures, key, standard).word,
            }
            for key in standard.decisive
        ],
    }
