"""Gathers a project's records for its reports."""

from collections.abc import Iterator, Sequence

from django.utils import timezone

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.reports import (
    AmendmentRecord,
    FrontMatter,
    ModelRecord,
    Report,
    RollRecord,
    RunRecord,
    SourceFile,
    StudySections,
    count_overrides,
    mass_appraisal_report,
    notes_on_file,
    ratio_study_report,
)
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.modeling.models import Run, finished_runs
from models_app.rolls.models.roll import Roll
from models_app.studies.services.study import ProjectStudy


def build_ratio_report(study: ProjectStudy, sections: StudySections, author: User) -> Report:
    return ratio_study_report(_front_matter(study, author, []), sections)


def build_appraisal_report(study: ProjectStudy, sections: StudySections, author: User) -> Report:
    source = study.choices.values
    if not source.runs:
        raise AppraisalError("A mass appraisal report needs a model or a roll. Choose one.")
    roll = _roll_record(source.roll, study) if source.roll else None
    models = [_model_record(run) for run in source.runs]
    return mass_appraisal_report(_front_matter(study, author, source.runs), models, roll, sections)


def _full_name(user: User | None) -> str:
    return (user.get_full_name() or user.username) if user else ""


def _attribution(record: Dataset | Decision) -> str:
    date = formatting.long_date(timezone.localdate(record.created))
    return f"{_full_name(record.author)}, {date}" if record.author else date


def _front_matter(study: ProjectStudy, author: User, runs: Sequence[Run]) -> FrontMatter:
    project, earlier = study.project, study.choices.earlier
    datasets = [*(run.dataset for run in runs), study.sales_file, study.parcels_file]
    if earlier:
        datasets.append(earlier.parcels_file or earlier.dataset)
    files = dict.fromkeys(file for dataset in datasets if dataset for file in _lineage(dataset))
    # If a decision was made twice, the one in force wins, or else the later one.
    decisions = sorted(project.decisions.select_related("author"), key=lambda d: not d.undone)
    return FrontMatter(
        subject=project.name,
        date=timezone.localdate(),
        jurisdiction=project.jurisdiction,
        property_class=project.property_class,
        author=_full_name(author),
        is_fictional=project.is_sample,
        statements=project.statements,
        files=[_source_file(file) for file in files],
        attributions={str(decision): _attribution(decision) for decision in decisions},
    )


def _lineage(dataset: Dataset) -> Iterator[Dataset]:
    """Yield the files that were joined or appended to make a dataset, and then the dataset."""
    for source in dataset.sources:
        yield from _lineage(source)
    yield dataset


def _source_file(dataset: Dataset) -> SourceFile:
    contents = dataset.get_kind_display()
    if dataset.recipe:
        contents += ", appended" if "append" in dataset.recipe else ", joined"
    notes = notes_on_file(dataset.profile, [source.profile for source in dataset.sources])
    return SourceFile(str(dataset), contents, dataset.profile.rows, _attribution(dataset), notes)


def _model_record(run: Run) -> ModelRecord:
    runs = finished_runs(run.project_id).select_related("author").in_bulk()
    history: list[RunRecord] = []
    step = runs.get(run.pk)
    while step:
        date, author = timezone.localdate(step.created), _full_name(step.author)
        history.insert(0, RunRecord(step.title, date, author, step.specification, step.results))
        step = runs.get(step.parent_id)
    findings, others = runs[run.pk].findings, len(runs) - len(history)
    return ModelRecord(run.model, history, findings, others, run.dataset.dictionary)


def _roll_record(roll: Roll, study: ProjectStudy) -> RollRecord:
    amendments = list(roll.amendments.filter(sequence__lte=roll.revision).select_related("author"))
    withdrawn_ids = {amendment.withdraws_id for amendment in amendments}
    records = [
        AmendmentRecord(
            date=timezone.localdate(amendment.created),
            author=_full_name(amendment.author),
            parcel=amendment.parcel,
            description=str(amendment),
            reason=amendment.reason,
            row_count=amendment.data["rows"],
            value_before=amendment.data["before"],
            value_after=amendment.data["after"],
            changes_data=(amendment.withdraws or amendment).changes_data,
            is_withdrawn=amendment.pk in withdrawn_ids,
        )
        for amendment in amendments
    ]
    context = study.content.context
    override_counts = context.cached(
        "overrides", lambda: count_overrides(roll.final_values("row", "fixed", "factor"), context)
    )
    sign_off = ""
    if roll.signed:
        date = formatting.long_date(timezone.localdate(roll.signed))
        sign_off = f"Signed by {_full_name(roll.signed_by)} on {date}. {roll.signed_note}".strip()
    return RollRecord(
        title=f"{roll}, a correction of {roll.source}" if roll.version > 1 else str(roll),
        plan=roll.plan,
        model_titles={pk: run.title for pk, run in roll.runs.items()},
        rules=roll.rule_descriptions,
        totals=roll.totals,
        sign_off=sign_off,
        seal=roll.seal,
        notes=roll.notes,
        amendments=records,
        override_counts=override_counts,
        dictionary=roll.dictionary,
    )
