"""Gathers a project's records for its reports."""

from collections.abc import Iterator, Sequence

from django.utils import timezone

from appraisal import formatting
from appraisal.cache import cached
from appraisal.errors import AppraisalError
from appraisal.reports import (
    AmendmentRecord,
    ClassChapter,
    FrontMatter,
    ModelRecord,
    Report,
    RollRecord,
    RunRecord,
    SourceFile,
    StudySections,
    appraisal_report_by_class,
    count_overrides,
    mass_appraisal_report,
    notes_on_file,
    ratio_report_by_class,
    ratio_study_report,
)
from appraisal.roll import ledger_totals
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.modeling.models import Run, finished_runs
from models_app.rolls.models.roll import Roll
from models_app.studies.services.study import ProjectStudy
from models_app.studies.services.summary import class_record
from models_app.studies.services.value_sources import ValueSource


def build_ratio_report(study: ProjectStudy, sections: StudySections, author: User) -> Report:
    return ratio_study_report(_front_matter([study], author, []), sections)


def build_appraisal_report(study: ProjectStudy, sections: StudySections, author: User) -> Report:
    source = study.choices.values
    _require_model_or_roll(source)
    runs = _class_runs(study)
    models, roll = [_model_record(run) for run in runs], _roll_record([study])
    return mass_appraisal_report(_front_matter([study], author, runs), models, roll, sections)


def build_ratio_report_by_class(studies: Sequence[ProjectStudy], author: User) -> Report:
    chapters = [ClassChapter(class_record(study), _sections(study)) for study in studies]
    front, values = _front_matter(studies, author, []), studies[0].choices.values.name
    return ratio_report_by_class(front, values, chapters, _roll_record(studies))


def build_appraisal_report_by_class(studies: Sequence[ProjectStudy], author: User) -> Report:
    _require_model_or_roll(studies[0].choices.values)
    chapters = []
    described: list[Run] = []
    # A model that values pooled classes is described once, with the class that it belongs to.
    owners: dict[Run, ProjectStudy] = {}
    for study in studies:
        run = study.study_class.run
        if run and run.property_class == study.study_class.property_class:
            owners.setdefault(run, study)
    for study in studies:
        runs = [run for run in _class_runs(study) if owners.setdefault(run, study) is study]
        described += runs
        models = [_model_record(run) for run in runs]
        chapters.append(ClassChapter(class_record(study), _sections(study), models))
    front = _front_matter(studies, author, described)
    return appraisal_report_by_class(front, chapters, _roll_record(studies))


def _require_model_or_roll(source: ValueSource) -> None:
    if source.is_uploaded:
        raise AppraisalError("A mass appraisal report needs a model or a roll. Choose one.")


def _class_runs(study: ProjectStudy) -> list[Run]:
    """Return the runs of the class's model and its land model."""
    source, plan = study.choices.values, study.study_class.plan
    if source.roll and plan:
        return [source.roll.runs[pk] for pk in dict.fromkeys(plan.models)]
    return [source.run] if source.run else []


def _sections(study: ProjectStudy) -> StudySections | None:
    return StudySections(study.content, study.sample) if study.result.sale_count else None


def _full_name(user: User | None) -> str:
    return (user.get_full_name() or user.username) if user else ""


def _attribution(record: Dataset | Decision) -> str:
    date = formatting.long_date(timezone.localdate(record.created))
    return f"{_full_name(record.author)}, {date}" if record.author else date


def _front_matter(
    studies: Sequence[ProjectStudy], author: User, runs: Sequence[Run]
) -> FrontMatter:
    project, earlier = studies[0].project, studies[0].choices.earlier
    sales_files = [*(run.dataset for run in runs), *(study.sales_file for study in studies)]
    datasets = [*sales_files, studies[0].parcels_file]
    if earlier:
        datasets.append(earlier.parcels_file or earlier.dataset)
    files = dict.fromkeys(file for dataset in datasets if dataset for file in _lineage(dataset))
    # If a decision was made twice, the one in force wins, or else the later one.
    decisions = sorted(project.decisions.select_related("author"), key=lambda d: not d.undone)
    return FrontMatter(
        subject=project.name,
        date=timezone.localdate(),
        jurisdiction=project.jurisdiction,
        property_class=_class_names(studies),
        author=_full_name(author),
        is_fictional=project.is_sample,
        statements=project.statements,
        files=[_source_file(file) for file in files],
        attributions={str(decision): _attribution(decision) for decision in decisions},
    )


def _class_names(studies: Sequence[ProjectStudy]) -> str:
    classes = [study.study_class for study in studies]
    only = classes[0].property_class
    if only.is_only_class and not classes[0].is_typed:
        return only.project.property_class
    return "; ".join(study_class.name for study_class in classes)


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
    in_class = finished_runs(run.project_id).filter(property_class=run.property_class_id)
    runs = in_class.select_related("author").in_bulk()
    history: list[RunRecord] = []
    step = runs.get(run.pk)
    while step:
        date, author = timezone.localdate(step.created), _full_name(step.author)
        history.insert(0, RunRecord(step.title, date, author, step.specification, step.results))
        step = runs.get(step.parent_id)
    findings, others = runs[run.pk].findings, len(runs) - len(history)
    return ModelRecord(run.model, history, findings, others, run.dataset.dictionary)


def _roll_record(studies: Sequence[ProjectStudy]) -> RollRecord | None:
    source = studies[0].choices.values
    roll = source.roll
    if roll is None or source.is_uploaded:
        return None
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
    class_totals = None
    if len(studies) > 1 and not roll.totals.by_class:
        with roll.open_ledger() as ledger:
            class_totals = ledger_totals(ledger)
    sign_off = ""
    if roll.signed:
        date = formatting.long_date(timezone.localdate(roll.signed))
        sign_off = f"Signed by {_full_name(roll.signed_by)} on {date}. {roll.signed_note}".strip()
    return RollRecord(
        title=f"{roll}, a correction of {roll.source}" if roll.version > 1 else str(roll),
        plan=roll.plan,
        model_titles={pk: run.full_title for pk, run in roll.runs.items()},
        rules=roll.rule_descriptions,
        totals=roll.totals,
        sign_off=sign_off,
        seal=roll.seal,
        notes=roll.notes,
        amendments=records,
        override_counts=_count_overrides(roll, studies),
        class_totals=class_totals,
        dictionary=roll.dictionary,
    )


def _count_overrides(roll: Roll, studies: Sequence[ProjectStudy]) -> tuple[int, int]:
    contexts = [study.content.context for study in studies if study.result.sale_count]

    def count() -> tuple[int, int]:
        return count_overrides(roll.final_values("row", "fixed", "factor"), contexts)

    keys = [(context.data_key, context.options) for context in contexts]
    return cached(("overrides", roll.ledger.name, roll.revision, keys), count)
