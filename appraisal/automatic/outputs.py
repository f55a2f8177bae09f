"""The files and the summary that `appraisal auto` makes of a draft roll."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.protocol import Calibration
from appraisal.automatic.approach_choice import ClassChoice
from appraisal.automatic.decisions import AutomaticDecision
from appraisal.automatic.draft_roll import DraftRoll
from appraisal.automatic.files import DescribedFile
from appraisal.automatic.model_review import class_standard, held_out_sales
from appraisal.dictionary.applying import match_columns
from appraisal.dictionary.files import dump_dictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.formula.terms import parse_term
from appraisal.ratios.context import StudyContext
from appraisal.ratios.sources import ValueSet
from appraisal.reports.front_matter import FrontMatter, SourceFile
from appraisal.reports.html import write_report_html
from appraisal.reports.study_content import StudyContent
from appraisal.reports.study_report import StudySections, ratio_study_report
from appraisal.tables.writers.delimited import write_clean_csv, write_csv
from appraisal.valuation.amounts import to_floats
from appraisal.valuation.outcomes import ValueStatus, has_status


@dataclass(frozen=True)
class ColumnSummary:
    """One column of the files, and whether a model reads it as a characteristic."""

    name: str
    meaning: Meaning
    used: bool


@dataclass(frozen=True)
class ClassSummary:
    """One row of the table of classes."""

    name: str
    parcels: int
    sales: int
    approach: str
    cod: float | None  # of the model that values it, on held-out sales
    total: int
    review: int
    unvalued: int
    reason: str


@dataclass(frozen=True)
class RollSummary:
    """What the command prints. The fields are the keys of its JSON."""

    valuation_date: dt.date | None
    columns: list[ColumnSummary]
    classes: list[ClassSummary]
    decisions: list[AutomaticDecision]


def roll_summary(roll: DraftRoll) -> RollSummary:
    classes = [_class_summary(choice, roll.values) for choice in roll.choices]
    in_use = [summary for summary in classes if summary.parcels]
    return RollSummary(roll.valuation_date, _column_summaries(roll), in_use, roll.decisions)


def _class_summary(choice: ClassChoice, values: pa.Table) -> ClassSummary:
    in_class = pc.equal(values["class"], choice.definition.name)
    rows = values.select(["value", "status"]).filter(in_class)
    accuracy = choice.model.accuracy
    return ClassSummary(
        name=choice.definition.name,
        parcels=len(rows),
        sales=choice.sales,
        approach=choice.approach,
        cod=accuracy.cod if accuracy and choice.is_modeled else None,
        total=int(np.nansum(to_floats(rows["value"]))),
        review=int(has_status(rows["status"], ValueStatus.REVIEW).sum()),
        unvalued=int(has_status(rows["status"], ValueStatus.UNVALUED).sum()),
        reason=choice.reason,
    )


def _column_summaries(roll: DraftRoll) -> list[ColumnSummary]:
    """List the sales' columns, and then the parcels' that have other names."""
    sales, parcels = roll.jurisdiction.sales, roll.jurisdiction.parcels
    used = set()
    for choice in roll.choices:
        spec = choice.model.specification
        if spec and choice.is_modeled:
            nodes = [node for term in spec.terms for node in parse_term(term).nodes]
            nodes += map(parse_expression, filter(None, [spec.latitude, spec.longitude]))
            used |= {name for node in nodes for name in columns_in(node)}
    in_parcels = match_columns(parcels.table, parcels.dictionary, sales.dictionary)
    used |= {in_parcels[name] for name in used if name in in_parcels}
    columns = [c for c in sales.dictionary.columns if c.meaning is not Meaning.MATCH_COUNT]
    columns += [c for c in parcels.dictionary.columns if c.name not in sales.dictionary]
    return [ColumnSummary(column.name, column.meaning, column.name in used) for column in columns]


def write_outputs(roll: DraftRoll, folder: Path, is_joined: bool) -> None:
    """Write the values, the decisions, and the files with which to fit and value again."""
    sales, parcels = roll.jurisdiction.sales, roll.jurisdiction.parcels
    with (folder / "values.csv").open("wb") as file:
        write_csv(roll.values, file)
    with (folder / "decisions.csv").open("wb") as file:
        write_csv(_decision_table(roll.decisions), file)
    (folder / "dictionary.toml").write_text(dump_dictionary(parcels.dictionary), "utf-8")
    if sales is not parcels:
        (folder / "sales-dictionary.toml").write_text(dump_dictionary(sales.dictionary), "utf-8")
    if is_joined:
        with (folder / "joined-sales.csv").open("wb") as file:
            write_clean_csv(sales.table, file)
    for choice in roll.choices:
        spec, calibration = choice.model.specification, choice.model.calibration
        if spec is None or choice.definition.pooled_with:
            continue
        stem = re.sub(r"\W+", "-", choice.definition.name.casefold())
        (folder / f"{stem}.toml").write_text(spec.as_toml(), "utf-8")
        if calibration and choice.is_modeled:
            _write_study(sales, choice, calibration, folder / f"{stem}-ratio-study.html")


def _decision_table(decisions: Sequence[AutomaticDecision]) -> pa.Table:
    return pa.table(
        {
            "topic": [decision.topic.value for decision in decisions],
            "class": [decision.property_class for decision in decisions],
            "decision": [decision.summary for decision in decisions],
            "reason": [decision.reason for decision in decisions],
        }
    )


def _write_study(
    sales: DescribedFile, choice: ClassChoice, calibration: Calibration, path: Path
) -> None:
    """Write the ratio study of a model's held-out values."""
    definition, model = choice.definition, calibration.model
    context = StudyContext(
        load_sales=lambda: held_out_sales(sales.table, calibration),
        values=ValueSet("The model's held-out values", as_of=model.valuation_date),
        dictionary=model.specification.dictionary,
        standard=class_standard(definition.name, definition.kind),
    )
    source = SourceFile(sales.name, "Sales", len(sales.table), notes=sales.table.remarks())
    front = FrontMatter(subject=definition.name, date=dt.date.today(), files=[source])
    report = ratio_study_report(front, StudySections(StudyContent(context), model.specification))
    with path.open("wb") as file:
        write_report_html(report, file)
