"""Check a request for a revaluation, store its files, and create its job."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.exports import ExportLayout, standard_layouts
from appraisal.serialization import to_data
from appraisal.tables import check_file_size
from models_app.batch.models import Revaluation
from models_app.core.models.project import Project
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import stored_name
from models_app.jobs.services import submit_job
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.services.large_moves import moves_of_classes


@dataclass(frozen=True, kw_only=True)
class RevaluationOptions:
    """What a revaluation was asked to do. `start_revaluation` fills in the layout and files."""

    valuation_date: dt.date | None = None
    stop_on_ratio_failure: bool = False
    max_unvalued: int | None = None
    max_missing: int | None = None
    acknowledge: list[str] = field(default_factory=list)  # the classes that may make a large move
    layout: dict[str, Any] = field(default_factory=dict)
    # Each new file's name and stored name, by the first version of the dataset that it replaces.
    files: dict[int, tuple[str, str]] = field(default_factory=dict)


def start_revaluation(
    project: Project,
    options: RevaluationOptions,
    files: Mapping[str, "File[Any]"],
    roll_number: int | None,
    layout_name: str,
    author: User | None = None,
    create_job: Callable[[Project, str], Job] = submit_job,
) -> Revaluation:
    """Save a revaluation with its job. The keys of `files` are "sales", "parcels" or an upload."""
    source = _find_source_roll(project, roll_number)
    layout = _find_layout(source, layout_name)
    moves_of_classes(source, options.acknowledge)  # to refuse a misspelled name at once
    by_dataset = {first_version_id(_find_dataset(source, name)): files[name] for name in files}
    if len(by_dataset) < len(files):
        raise AppraisalError("Two of the files would replace the same upload.")
    for file in files.values():
        check_file_size(file.size)
    revaluation = Revaluation(project=project, author=author, source=source)
    stored_files = {}
    for dataset_id, file in by_dataset.items():
        saved_as = default_storage.save(stored_name(revaluation, "original"), file)
        stored_files[dataset_id] = (PurePath(str(file.name)).name[:255], saved_as)
    revaluation.request = to_data(replace(options, layout=layout.as_dict(), files=stored_files))
    with transaction.atomic():
        revaluation.job = create_job(project, Job.Kind.REVALUE)
        revaluation.save()
    return revaluation


def first_version_id(dataset: Dataset) -> int:
    while dataset.previous:
        dataset = dataset.previous
    return dataset.pk


def finished_exports(roll: Roll) -> QuerySet[Output]:
    return roll.outputs.filter(kind=Job.Kind.EXPORT, result__isnull=False)


def _find_source_roll(project: Project, number: int | None) -> Roll:
    """Return that roll, or else the latest, skipping any at which a revaluation stopped."""
    rolls = finished_rolls(project.pk)
    if number:
        if roll := rolls.filter(number=number).first():
            return roll
        raise AppraisalError(f"{project} has no Roll {number} to follow.")
    batch_ids = {steps.get("roll") for steps in project.revaluations.values_list("made", flat=True)}
    for roll in rolls.reverse():
        if roll.pk not in batch_ids or roll.signed or finished_exports(roll).exists():
            break
    else:
        raise AppraisalError(f"{project} has no roll to follow.")
    applied = Amendment.objects.filter(project=project, sequence__isnull=False)
    applied = applied.exclude(data__has_key="made_in")  # a carried-over copy is no new change
    if missed := applied.filter(created__gt=roll.created).exclude(rolls=roll).last():
        raise AppraisalError(
            f"{missed.roll} has a change that {roll} lacks ({missed}). Say which roll to follow."
        )
    return roll


def _find_layout(roll: Roll, name: str) -> ExportLayout:
    """Return the saved or built-in layout of that name, or with no name, the CAMA file's."""
    with roll.open() as open_roll:
        built_in = standard_layouts(open_roll)
    layouts = {layout.name: layout for layout in built_in.values()}
    layouts |= {saved.name: saved.layout for saved in roll.project.layouts.all()}
    if name and name not in layouts:
        known = formatting.comma_list(list(layouts), 12)
        raise AppraisalError(f'There is no layout "{name}". There are {known}.')
    return layouts[name or built_in["values"].name]


def _find_dataset(roll: Roll, name: str) -> Dataset:
    """Return the upload of that name. "sales" and "parcels" mean the main file of any join."""
    if name in Dataset.Kind.values:
        dataset = roll.dataset
        if name == Dataset.Kind.SALES:
            if roll.run is None:
                raise AppraisalError(f"{roll} has no model, so it reads no sales. Leave them out.")
            dataset = roll.run.dataset
        while dataset.recipe and "join" in dataset.recipe:
            dataset = dataset.sources[0]
        return dataset
    datasets = _with_sources([roll.dataset, *(run.dataset for run in roll.runs.values())])
    uploads = {dataset.name: dataset for dataset in datasets if dataset.original}
    if name not in uploads:
        known = formatting.comma_list(list(uploads), 12)
        raise AppraisalError(f'{roll} uses no file "{name}". It uses {known}.')
    return uploads[name]


def _with_sources(datasets: list[Dataset]) -> Iterator[Dataset]:
    for dataset in datasets:
        yield dataset
        yield from _with_sources(dataset.sources)
