"""Export a roll's model as a zip file, for a system that computes values itself."""

import io
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Literal

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.exports.live_workbook import write_live_workbook
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.model_inputs import ExportInputs
from appraisal.exports.rate_model import to_rate_model
from appraisal.exports.reconciliation import ExportSummary, reconcile_export, summarize_export
from appraisal.exports.sql import ValuationQuery
from appraisal.preparation.edits import CellCorrection
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.plan import ROW_COLUMN, IdKind, RollPlan
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.numbers import format_plain_number
from appraisal.tables.writers.delimited import write_csv
from appraisal.tables.writers.xlsx import write_xlsx

MODEL_EXPORT_KINDS = {
    "rates": "Rate tables",
    "sql": "SQL",
    "workbook": "Excel workbook with live formulas",
}


@dataclass(frozen=True, kw_only=True)
class ModelExportOptions:
    """Which of a roll's models to export, and how."""

    kind: Literal["rates", "sql", "workbook"]
    part: int = 0  # an index into the roll's property classes
    dollar_places: int | None = None  # None leaves the rates unrounded
    factor_places: int | None = None


def export_model(
    roll: OpenRoll,
    options: ModelExportOptions,
    title: str,
    file: IO[bytes],
    progress: Progress = no_progress,
) -> ExportSummary:
    """Write the zip. Its reconciliation comes from running the exported rates as SQL."""
    plan, model_key = roll.plan, roll.plan.classes[options.part].model
    if model_key is None:
        name = plan.class_name(options.part)
        raise AppraisalError(f"{name} is not valued by a model. Export the roll's values instead.")
    estimator = roll.estimator.estimator_for(model_key)
    exact = to_rate_model(estimator.model)
    model = exact.rounded(options.dollar_places, options.factor_places)
    rows = roll.ledger.rows[np.asarray(roll.ledger.column("part")) == options.part]
    if not len(rows):
        raise AppraisalError("That model values none of the roll's parcels. Export another.")
    parcels = roll.parcels()
    parcels = parcels.take(np.searchsorted(parcels.row_numbers, rows))
    inputs = ExportInputs(estimator, parcels)
    if isinstance(model.pooled, MarketTables):
        market_columns = model.pooled.location_columns(estimator.evaluator(inputs.prepared))
        inputs = replace(inputs, market_columns=tuple(market_columns))
    query = ValuationQuery(model, inputs, plan.class_rules[options.part])
    exported = query.run(stage_progress(progress, 0, 0.5))
    table = reconcile_export(roll, options.part, model_key, parcels, exported, model != exact)
    summary = summarize_export(table)
    notes = [title, *_scope_notes(roll, options.part, inputs)]
    on_columns = _column_notes(inputs)
    key_names = plan.roles.id or (ROW_COLUMN,)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if options.kind == "sql":
            archive.writestr(
                "model.sql", query.text(key_names, notes + _key_notes(plan) + on_columns)
            )
        elif options.kind == "workbook":
            workbook, writing = io.BytesIO(), stage_progress(progress, 0.5, 1)
            count = write_live_workbook(query, table, notes + on_columns, workbook, writing)
            archive.writestr("model.xlsx", workbook.getvalue())
            summary = replace(summary, in_workbook=count)
        else:
            _add_rate_tables(archive, query, notes)
        if inputs.supplied_columns:
            in_ledger = plan.id_columns or ["row"]
            keys = roll.ledger.entries(rows, in_ledger).select(in_ledger)
            columns = dict(zip(key_names, keys.columns, strict=True))
            columns |= {column.name: column.text for column in inputs.supplied_columns}
            with archive.open("locations.csv", "w") as member:
                write_csv(pa.table(columns), member)
        with archive.open("reconciliation.csv", "w", force_zip64=len(table) > 10**7) as member:
            write_csv(table, member)
    return summary


def _scope_notes(roll: OpenRoll, class_index: int, inputs: ExportInputs) -> list[str]:
    """Say which date and parcels the model is for, and which columns come with it."""
    notes = []
    if date := inputs.estimator.model.valuation_date:
        notes.append(f"As of {date}.")
    if condition := roll.plan.classes[class_index].where:
        notes.append(f"It is for the parcels where {condition}.")
    elif class_index > 0:
        notes.append("It is for the parcels that the roll's other models do not value.")
    coverage = inputs.estimator.model.basis.coverage
    notes += [f"It covers only {c.description}." for c in (coverage.conditions if coverage else ())]
    if names := [column.name for column in inputs.supplied_columns]:
        notes.append(f"Load {formatting.comma_list(names)} from locations.csv.")
    return notes


def _key_notes(plan: RollPlan) -> list[str]:
    if plan.id_kind is not IdKind.ROW:
        return []
    return [f'The parcels have no id, so give them a column "{ROW_COLUMN}" of their row numbers.']


def _column_notes(inputs: ExportInputs) -> list[str]:
    """Say which unit each column must be in, and which of its cells are taken as unknown."""
    notes = []
    for source in inputs.sources():
        name, unit = source.in_file.name, source.in_file.unit or source.in_model.unit
        sentences = [f"{name} is in {unit}." if unit else "", source.describe_match()]
        if unknown := source.describe_unknown():
            sentences.append(f"{name} is taken as unknown, like a blank, if it is {unknown}.")
        notes.append(" ".join(filter(None, sentences)))
    return list(filter(None, notes))


def _column_table(inputs: ExportInputs) -> pa.Table:
    """Return each column of the rates, with its unit, its source and what counts as unknown."""
    sources = inputs.sources()
    columns = {
        "Column": [source.in_model.name for source in sources],
        "Unit": [source.in_model.unit or "" for source in sources],
        "In the parcels file": [source.in_file.name for source in sources],
        "Unit there": [source.in_file.unit or "" for source in sources],
        "Multiply it by": [format_plain_number(source.factor) for source in sources],
        "Unknown if": [source.describe_unknown() for source in sources],
    }
    return pa.table({title: pa.array(cells, pa.string()) for title, cells in columns.items()})


def _add_rate_tables(archive: zipfile.ZipFile, query: ValuationQuery, notes: list[str]) -> None:
    edits = [edit for edit in query.inputs.all_edits if not isinstance(edit, CellCorrection)]
    steps = list(notes)
    is_described = bool(query.inputs.estimator.model.specification.columns)
    if is_described:
        steps.append("Read each column as the Columns sheet says. An unknown cell is a blank.")
    steps += [*(f"First: {edit.describe()}." for edit in edits), *query.model.instructions()]
    steps.append("Round to the nearest dollar.")
    steps += [f"{rule}." for rule in query.rules.describe_value_rules()]
    instructions = pa.table({"How to apply the rates": steps})
    sheets = {"Rates": query.model.rate_table(float), "How to apply": instructions}
    if is_described:
        sheets["Columns"] = _column_table(query.inputs)
        with archive.open("columns.csv", "w") as member:
            write_csv(sheets["Columns"], member)
    workbook = io.BytesIO()
    write_xlsx(sheets, workbook)
    archive.writestr("rates.xlsx", workbook.getvalue())
    with archive.open("rates.csv", "w") as member:
        write_csv(query.model.rate_table(format_plain_number), member)  # no scientific notation
