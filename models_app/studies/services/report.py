"""A project's records, gathered for its reports."""

from collections.abc import Sequence

import numpy as np
from django.utils import timezone

from appraisal.errors import AppraisalError
from appraisal.formatting import long_date
from appraisal.ratios.context import Inquiry
from appraisal.reports.appraisal_report import appraisal_report
from appraisal.reports.document import Report
from appraisal.reports.front import Front, Source
from appraisal.reports.model_blocks import Attempt, ModelRecord
from appraisal.reports.roll_blocks import Amended, RollRecord
from appraisal.reports.study_report import Reported, study_report
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.decision import Decision
from models_app.jobs.models.job_result import Outcome
from models_app.modeling.models import Run, finished
from models_app.rolls.models.roll import Roll
from models_app.studies.services.study import OpenStudy
from models_app.studies.services.value_sources import ValueSource


def runs_behind(source: ValueSource) -> list[Run]:
    """None for values that were uploaded."""
    if source.uploaded:
        return []
    return list(source.roll.runs.values()) if source.roll else list(filter(None, [source.run]))


def ratio_report(study: OpenStudy, reported: Reported, author: User) -> Report:
    return study_report(_front(study, author, []), reported)


def mass_appraisal_report(study: OpenStudy, reported: Reported, author: User) -> Report:
    source = study.choices.values
    if not (runs := runs_behind(source)):
        raise AppraisalError("A mass appraisal report is of a model or a roll. Choose one.")
    roll = _roll_record(source.roll, study) if source.roll else None
    front, models = _front(study, author, runs), list(map(_record, runs))
    return appraisal_report(front, models, roll, reported)


def _name(user: User | None) -> str:
    return user.get_full_name() or user.username if user else ""


def _signed(record: Outcome | Decision) -> str:
    return ", ".join(
        filter(None, [_name(record.author), long_date(timezone.localdate(record.created))])
    )


def _front(study: OpenStudy, author: User, runs: Sequence[Run]) -> Front:
    project, before = study.project, study.choices.before
    earlier = before and (before.roll.dataset if before.roll else before.dataset)
    files = [*(run.dataset for run in runs), study.dataset, study.parcels_file, earlier]
    every = dict.fromkeys(part for file in files if file for part in _with_its_sources(file))
    # A decision made twice keeps the one in force, or else the later.
    decisions = sorted(project.decisions.select_related("author"), key=lambda each: not each.undone)
    return Front(
        subject=project.name,
        date=timezone.localdate(),
        jurisdiction=project.jurisdiction,
        property_class=project.property_class,
        author=_name(author),
        made_up=project.is_sample,
        statements=project.statements,
        sources=list(map(_source, every)),
        decided={str(decision): _signed(decision) for decision in decisions},
    )


def _with_its_sources(dataset: Dataset) -> list[Dataset]:
    return [*(part for source in dataset.sources for part in _with_its_sources(source)), dataset]


def _source(dataset: Dataset) -> Source:
    made = "" if not dataset.recipe else ", appended" if "append" in dataset.recipe else ", joined"
    # A joined or appended table repeats what was said of its sources, and of their bad cells.
    said = {remark for source in dataset.sources for remark in source.profile.remarks}
    remarks = [
        remark
        for remark in dataset.profile.remarks
        if not dataset.recipe or (remark not in said and not remark.startswith("Row "))
    ]
    holds = dataset.get_kind_display() + made
    return Source(str(dataset), holds, dataset.profile.rows, _signed(dataset), remarks)


def _record(run: Run) -> ModelRecord:
    runs = {each.pk: each for each in finished(run.project_id).select_related("author")}
    line = [runs[run.pk]]
    while parent := runs.get(line[0].parent_id or 0):
        line.insert(0, parent)
    history = [
        Attempt(
            each.title,
            timezone.localdate(each.created),
            _name(each.author),
            each.specification,
            each.results,
        )
        for each in line
    ]
    return ModelRecord(run.model, history, line[-1].findings, len(runs) - len(line))


def _roll_record(roll: Roll, study: OpenStudy) -> RollRecord:
    made = list(roll.amendments.filter(sequence__lte=roll.revision).select_related("author"))
    withdrawn = {each.withdraws_id for each in made}
    amendments = [
        Amended(
            *(timezone.localdate(each.created), _name(each.author), each.parcel, str(each)),
            each.reason,
            **{name: each.data[name] for name in ("rows", "before", "after")},
            of_data=(each.withdraws or each).is_of_data,
            withdrawn=each.pk in withdrawn,
        )
        for each in made
    ]
    overridden, sold = study.cached("overridden", lambda: _overridden(roll, study.inquiry))
    day = long_date(timezone.localdate(roll.signed)) if roll.signed else ""
    signed = f"Signed by {_name(roll.signed_by)} on {day}. {roll.signed_note}".strip()
    return RollRecord(
        title=f"{roll}, a correction of {roll.source}" if roll.version > 1 else str(roll),
        plan=roll.plan,
        models={pk: run.title for pk, run in roll.runs.items()},
        rules=roll.rules_in_words,
        totals=roll.totals,
        signed=signed if roll.signed else "",
        seal=roll.seal,
        notes=roll.notes,
        amendments=amendments,
        overridden=overridden,
        overridden_sold=sold,
    )


def _overridden(roll: Roll, inquiry: Inquiry) -> tuple[int, int]:
    """The rows with a value or a factor set by hand, and those of them in the study."""
    entries = roll.final_values("row", "fixed", "factor")
    by_hand = (entries["fixed"].to_numpy() > 0) | (entries["factor"].to_numpy() != 1)
    rows, match = entries["row"].to_numpy()[by_hand], inquiry.match
    assert match is not None
    sold = match.population.table.row_numbers[match.sold(inquiry.study.pairs.sales)]
    return len(rows), int(np.isin(rows, sold).sum())
