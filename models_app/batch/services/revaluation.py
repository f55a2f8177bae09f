"""Repeat everything behind a roll on new files. Each step is saved as soon as it is done."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import pyarrow.compute as pc
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from appraisal import formatting
from appraisal.errors import error_context
from appraisal.formula import strip_leading_zeros
from appraisal.progress import Progress, stage_progress
from appraisal.serialization import from_data
from models_app.batch.models import Revaluation, StopReason
from models_app.batch.services.new_columns import follow_dictionary
from models_app.batch.services.ratio_checks import check_models, check_other_classes
from models_app.batch.services.start import RevaluationOptions, finished_exports, first_version_id
from models_app.classes.services import choose_approach
from models_app.core.models.property_class import project_classes
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.datasets.tasks import import_dataset
from models_app.jobs.fan_out import FanOut
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import JobResult
from models_app.modeling.models import Run
from models_app.modeling.tasks import calibrate_run
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.carry_over import carry_over_amendments
from models_app.rolls.services.large_moves import acknowledge_moves, moves_of_classes
from models_app.rolls.services.plans import complete_plan, current_rules, new_roll
from models_app.rolls.tasks import make_output, value_roll
from models_app.samples.services import open_sample

T = TypeVar("T", bound=JobResult)
# Splits and mergers normally retire no more parcels than this between two files.
_MAX_MISSING_SHARE = 0.02
_MAX_MISSING_COUNT = 10


class RevaluationRunner:
    """Imports the new files, refits the models, values the parcels and exports the values."""

    def __init__(self, revaluation: Revaluation, progress: Progress, fan_out: FanOut) -> None:
        self.revaluation = revaluation
        self.progress = progress
        self.fan_out = fan_out
        self.source = revaluation.source
        self.options = from_data(RevaluationOptions, revaluation.request)
        self.owner = {"project": revaluation.project, "author": revaluation.author}
        self.new_dataset_ids: set[int] = set()
        self.result: dict[str, Any] = {"notes": []}

    def run(self) -> Revaluation:
        """Do the remaining steps, and return the revaluation with its result, unsaved."""
        self.result["stopped"] = self._run_steps()
        self.revaluation.result = self.result
        return self.revaluation

    def _run_steps(self) -> StopReason:
        source, options = self.source, self.options
        parcels = self._update_dataset(source.dataset)
        runs = {old_id: self._refit(run) for old_id, run in source.runs.items()}
        studies = self.result["studies"] = check_models(source, runs)
        if options.stop_on_ratio_failure and not all(study["passed"] for study in studies):
            return StopReason.RATIO_STUDY
        roll = self._run_once(Roll, "roll", lambda: self._value(parcels, runs))
        if any(plan.stated for plan in roll.plan.classes):
            sales = confirmed_datasets(roll.project_id, Dataset.Kind.SALES).first()
            studies += check_other_classes(roll, self._update_dataset(sales) if sales else None)
        if options.stop_on_ratio_failure and not all(study["passed"] for study in studies):
            return StopReason.RATIO_STUDY
        unvalued = roll.totals.counts["unvalued"]
        if options.max_unvalued is not None and unvalued > options.max_unvalued:
            return StopReason.UNVALUED_PARCELS
        passed, notes = _check_missing_parcels(source, roll, options.max_missing)
        self.result["notes"] += notes
        if not passed:
            return StopReason.MISSING_PARCELS
        allowed = moves_of_classes(roll, options.acknowledge)
        acknowledge_moves(roll, allowed, roll.revision, self.revaluation.author_id)
        if moves := roll.unacknowledged_moves:
            self.result["notes"] += [move.describe() for move in moves]
            return StopReason.LARGE_MOVE
        self._run_once(Output, "export", lambda: self._export(roll))
        # Only now do the new files become the project's current ones.
        current_ids = {parcels.pk, *(run.dataset_id for run in runs.values())}
        current_ids &= self.new_dataset_ids
        Dataset.objects.filter(pk__in=current_ids).update(confirmed=timezone.now())
        self._choose_refitted_models(runs)
        return StopReason.NONE

    def _choose_refitted_models(self, runs: dict[int, Run]) -> None:
        """Give each class the refit of the model that it chose, lest a new roll use the old one."""
        refits = {old_id: run for old_id, run in runs.items() if run.pk != old_id}
        for each in project_classes(self.source.project):
            run, land_run = refits.get(each.run_id or 0), refits.get(each.land_run_id or 0)
            if run and run.property_class_id != each.modeled_in.pk:
                continue
            if run or land_run:
                approach, user = run or each.run or each.stated, self.revaluation.author
                choose_approach(each, approach, user, land_run or each.land_run, each.land_share)

    def _run_once(self, model: type[T], step: str, create: Callable[[], T]) -> T:
        """Return the step's record, creating and saving it unless that is already done."""
        record_ids = self.revaluation.made
        if step not in record_ids:
            record = create()
            self.progress(0, "")  # raises if the job is no longer this worker's
            with transaction.atomic():
                record.complete()
                record_ids[step] = record.pk
                self.revaluation.save(update_fields=["made"])
        return model._default_manager.get(pk=record_ids[step])

    def _update_dataset(self, old: Dataset) -> Dataset:
        """Return a new version if the dataset's file, or one that it is built from, is replaced."""
        upload = self.options.files.get(first_version_id(old))
        if upload and old.original and _digest(upload[1]) == _digest(str(old.original.name)):
            upload = None  # the same file again keeps its dataset
        sources = [] if upload else [self._update_dataset(source) for source in old.sources]
        if not upload and sources == old.sources:
            return old
        latest = old
        while successor := latest.successors.first():
            latest = successor
        new = Dataset(kind=old.kind, previous=latest, version=latest.version + 1, **self.owner)
        new.name, new.read_options = old.name, old.read_options
        if upload:
            new.name, new.original = upload
        else:
            new.recipe = (old.recipe or {}) | {"sources": [source.pk for source in sources]}

        def read() -> Dataset:
            self.progress(0, f"Reading {new.name}")
            with error_context(f"the new {new.name}"):
                import_dataset(new, stage_progress(self.progress, 0, 0.2))
                if old.is_described:
                    self.result["notes"] += follow_dictionary(new, old, self.source)
            return new

        saved = self._run_once(Dataset, f"dataset {first_version_id(old)}", read)
        self.new_dataset_ids.add(saved.pk)
        return saved

    def _refit(self, old: Run) -> Run:
        """Return a new run if the sales, the valuation date or the screening have changed."""
        project, dataset = self.source.project, self._update_dataset(old.dataset)
        spec = old.specification
        date = self.options.valuation_date or project.valuation_date or spec.valuation_date
        spec = replace(spec, valuation_date=date)
        if not old.own_decisions:
            with open_sample(project, dataset, old.property_class) as sample:
                spec = spec.with_decisions_from(sample.definition)
        if dataset == old.dataset and not (old.specification.columns or dataset.dictionary_data):
            spec = replace(spec, columns=())  # a guessed dictionary is no reason to refit
        elif dataset != old.dataset and old.own_decisions:
            own = [c for c in spec.columns if c != old.dataset.dictionary.get(c.name)]
            spec = replace(spec, columns=dataset.dictionary.updated(own).columns)
        if dataset == old.dataset and spec == old.specification:
            return old
        new = Run(dataset=dataset, parent=old, own_decisions=old.own_decisions, **self.owner)
        new.specification_data = spec.as_dict()

        def fit() -> Run:
            self.progress(0.2, f"Running {old.full_title} again")
            with error_context(f"running {old.full_title} again"):
                return calibrate_run(new, stage_progress(self.progress, 0.2, 0.5), self.fan_out)

        return self._run_once(Run, f"run {old.pk}", fit)

    def _value(self, parcels: Dataset, runs: dict[int, Run]) -> Roll:
        """Value a new roll with the source's plan. `runs` are by the ids of those they replace."""
        source = self.source
        new_ids = {old_id: run.pk for old_id, run in runs.items()}
        classes = [
            replace(
                old, model=new_ids.get(old.model or 0), land_model=new_ids.get(old.land_model or 0)
            )
            for old in source.plan.classes
        ]
        date = self.options.valuation_date or source.project.valuation_date
        plan = replace(
            source.plan,
            classes=tuple(classes),
            rules=current_rules(source.plan.rules),
            valuation_date=date or source.plan.valuation_date,
        )
        plan = complete_plan(plan, parcels, [*runs.values()])
        roll = new_roll(source.project, parcels, plan, source)
        roll.author = self.revaluation.author
        if parcels != source.dataset:
            roll.notes += _carried_factor_notes(source)
        amendments = carry_over_amendments(source, roll)
        progress = stage_progress(self.progress, 0.5, 0.85)
        return value_roll(roll, amendments, progress, self.fan_out)

    def _export(self, roll: Roll) -> Output:
        source, layout = self.source, self.options.layout
        output = Output(kind=Job.Kind.EXPORT, roll=roll, title=layout["name"], **self.owner)
        output.request = layout
        if layout.get("rows") == "changed":
            if not roll.can_match(source):
                output.request = layout | {"rows": "valued"}
                output.title += " (every parcel, since they have no id)"
            elif any(export.revisions[0] == source.revision for export in finished_exports(source)):
                output.earlier = source
            else:  # the CAMA system may lack the source's values, so the changes are not enough
                output.request = layout | {"rows": "valued"}
                output.title += f" (every parcel, since {source} was not exported as it stands)"
        return make_output(output, stage_progress(self.progress, 0.85, 1))


def _carried_factor_notes(source: Roll) -> list[str]:
    """Warn of each trend factor, since a new file's prior values may include it already."""
    return [
        f"{each.name}: its factor of {formatting.fixed(each.plan.stated.factor, 4)} is carried "
        f"over from {source}. Check that this file's prior values still need it."
        for each in source.classes
        if each.plan.stated and each.plan.stated.factor != 1
    ]


def _check_missing_parcels(old: Roll, new: Roll, max_missing: int | None) -> tuple[bool, list[str]]:
    """Return whether the new roll has enough of the old one's parcels, and notes on any missing."""
    old_ids = old.final_values("parcel")["parcel"].unique()
    new_ids = new.final_values("parcel")["parcel"].unique()
    missing = old_ids.filter(pc.invert(pc.is_in(old_ids, new_ids)))
    if not len(missing):
        return True, []
    count = formatting.pluralize(len(missing), "parcel")
    examples = formatting.comma_list(list(map(str, missing[:3].to_pylist())), total=len(missing))
    notes = [f"{new} lacks {count} of {old}: {examples}."]
    added = new_ids.filter(pc.invert(pc.is_in(new_ids, old_ids)))
    lost_zeros = pc.is_in(strip_leading_zeros(missing), strip_leading_zeros(added)).true_count > 0
    if lost_zeros:
        notes.append("Some ids differ only by leading zeros. A spreadsheet may have dropped them.")
    if max_missing is not None:
        return len(missing) <= max_missing, notes
    limit = max(_MAX_MISSING_SHARE * len(old_ids), _MAX_MISSING_COUNT)
    return len(missing) <= limit and not lost_zeros, notes


def _digest(stored_name: str) -> bytes:
    with default_storage.open(stored_name, "rb") as file:
        return hashlib.file_digest(cast(Any, file), "sha256").digest()
