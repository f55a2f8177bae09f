"""The model itself, for systems that compute values, with a reconciliation against the roll."""

import io
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.exports.live_workbook import write_live_workbook
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.rate_tables import how_to_apply, rate_table
from appraisal.exports.schedule import schedule_of
from appraisal.exports.sql import Query
from appraisal.exports.translation import Source
from appraisal.preparation.edits import Correction
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.writers.delimited import write_csv
from appraisal.tables.writers.xlsx import write_xlsx
from appraisal.valuation.cells import dollars, floats

KINDS = {"rates": "Rate tables", "sql": "SQL", "workbook": "Excel workbook with live formulas"}
_BEYOND_A_FORMULA = {
    "by_override": "An appraiser's override",
    "by_factor": "An appraiser's factor",
    "by_buildings": "Several buildings on one parcel",
    "by_identical": "Equal values for identical units",
    "by_prior": "It keeps its prior value",
}
UNEXPLAINED = "Unexplained"


@dataclass(frozen=True, kw_only=True)
class ModelExport:
    kind: Literal["rates", "sql", "workbook"]
    part: int = 0
    dollar_places: int | None = None  # None leaves the rates as they are
    factor_places: int | None = None


@dataclass(frozen=True)
class Reconciliation:
    parcels: int
    matching: int  # to the dollar, or with no value in either
    roll_total: int
    export_total: int
    reasons: dict[str, tuple[int, int]]  # the parcels that differ, and the most that one does
    in_workbook: int | None = None


def export_model(
    roll: OpenRoll,
    wanted: ModelExport,
    title: str,
    file: IO[bytes],
    progress: Progress = no_progress,
) -> Reconciliation:
    """A zip. The values in its reconciliation come from running the exported rates as SQL."""
    plan = roll.plan
    part, names = (
        plan.parts[wanted.part],
        ["parcel", "value", "model_value", "model_reason", "status"],
    )
    appraisal = roll.valuer.appraisal(part.model)
    exact = schedule_of(appraisal.model)
    schedule = exact.rounded(wanted.dollar_places, wanted.factor_places)
    rows = roll.ledger.rows[np.asarray(roll.ledger.column("part")) == wanted.part]
    if not len(rows):
        raise AppraisalError("That part of the roll has no parcels to check its model against.")
    parcels = roll.parcels()
    source = Source(
        appraisal, parcels.take(np.searchsorted(parcels.row_numbers, rows)), plan.aliases
    )
    if isinstance(schedule.pooled, MarketTables):
        supplied = schedule.pooled.supplied(appraisal.scope(source.prepared))
        source = replace(source, supplied=tuple(supplied))
    query, entries = (
        Query(schedule, source, plan.rules),
        roll.ledger.entries(rows, [*names, *_BEYOND_A_FORMULA]),
    )
    edits = appraisal.model.specification.edits
    corrected = [edit.parcel for edit in edits if isinstance(edit, Correction)]
    table = _reconciled(
        entries, query.values(stage_progress(progress, 0, 0.5)), corrected, schedule != exact
    )
    about = [
        title,
        *[f"As of {appraisal.model.valuation_date}."] * bool(appraisal.model.valuation_date),
    ]
    about += [f"It is for the parcels where {part.where}."] * bool(part.where)
    about += ["It is for the parcels that the roll's other parts leave."] * (
        wanted.part > 0 and not part.where
    )
    handed = {column.name: column.text for column in source.handed}
    about += [f"Load {formatting.comma_list(list(handed))} from locations.csv."] * bool(handed)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        book, held = io.BytesIO(), None
        if wanted.kind == "sql":
            archive.writestr("model.sql", query.text(plan.roles.id, about))
        elif wanted.kind == "workbook":
            held = write_live_workbook(query, table, about, book, stage_progress(progress, 0.5, 1))
            archive.writestr("model.xlsx", book.getvalue())
        else:
            steps = pa.table(
                {"How to apply the rates": [*about, *how_to_apply(schedule, edits, plan.rules)]}
            )
            write_xlsx({"Rates": rate_table(schedule), "How to apply": steps}, book)
            archive.writestr("rates.xlsx", book.getvalue())
            with archive.open("rates.csv", "w") as member:
                write_csv(rate_table(schedule, as_text=True), member)
        if handed:
            ids = roll.ledger.entries(rows, plan.id_columns).columns[1:]
            with archive.open("locations.csv", "w") as member:
                write_csv(pa.table(dict(zip(plan.roles.id, ids, strict=True)) | handed), member)
        with archive.open("reconciliation.csv", "w", force_zip64=len(table) > 10**7) as member:
            write_csv(table, member)
    return replace(_summary(table), in_workbook=held)


def _reconciled(
    entries: pa.Table, theirs: FloatArray, corrected: list[str], rounded: bool
) -> pa.Table:
    ours, (their_model, their_value) = floats(entries["value"]), theirs
    difference = np.nan_to_num(their_value) - np.nan_to_num(ours)
    our_model = floats(entries["model_value"])
    reasons = {
        words: np.asarray(entries[step]) != 0 for step, words in _BEYOND_A_FORMULA.items()
    } | {
        "A correction to its data, which the export does not make": np.asarray(
            pc.is_in(entries["parcel"], pa.array(corrected, pa.string()))
        ),
        "The roll used a typical sale's cell": np.asarray(
            pc.match_substring(entries["model_reason"], "so it is valued as if").fill_null(False)
        ),
        "The roll leaves it unvalued": np.isnan(our_model) & np.isnan(ours),
        "The rates are rounded": rounded & (their_model != our_model),
        UNEXPLAINED: np.ones(len(ours), bool),
    }
    first = pa.array(np.argmax(list(reasons.values()), axis=0), mask=difference == 0)
    return pa.table(
        {
            "parcel": entries["parcel"],
            "roll value": entries["value"],
            "exported value": dollars(np.minimum(their_value, 2**62)),
            "difference": dollars(np.minimum(difference, 2**62)),
            "reason": pa.array(list(reasons)).take(first),
        }
    )


def _summary(table: pa.Table) -> Reconciliation:
    differing = pa.table(
        {"reason": table["reason"], "size": pc.abs(table["difference"])}
    ).drop_null()
    groups = differing.group_by("reason").aggregate([("size", "count"), ("size", "max")])
    return Reconciliation(
        len(table),
        len(table) - len(differing),
        pc.sum(table["roll value"]).as_py() or 0,
        pc.sum(table["exported value"]).as_py() or 0,
        {
            g["reason"]: (g["size_count"], g["size_max"])
            for g in groups.sort_by("reason").to_pylist()
        },
    )
