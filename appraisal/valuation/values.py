"""Value parcels. Every row ends as ok, review or unvalued, and the last two say why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches.protocol import Estimate, Model
from appraisal.approaches.regression.model import RegressionModel
from appraisal.arrays import BoolArray, FloatArray, TextArray
from appraisal.formula.flags import (
    NO_RESULT,
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.identity import id_columns
from appraisal.tables.frames import as_table
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.table import SetAside, Table
from appraisal.tables.text import distinct, joined, matches
from appraisal.tables.writers.delimited import is_formula
from appraisal.valuation.appraiser import Appraisal

STATUSES = ("ok", "review", "unvalued")
OUTCOME = ("value", "low", "high", "status", "reason")
CHUNK_ROWS = 65_536
_EQUATIONS_A_BLOCK, _MOST_BLOCKS = 200, 8
_WIDEST = 3
LARGEST_VALUE = 1e13


@dataclass(frozen=True)
class Valuation:
    """A row for each parcel, in the file's order."""

    ids: pa.Table
    outcomes: pa.Table  # row, the OUTCOME columns, the first reason's cause, and any land split

    def table(self) -> pa.Table:
        """The ids, or else the row numbers, and then the outcomes."""
        ids = self.ids if self.ids.num_columns else self.outcomes.select(["row"])
        own = self.outcomes.drop_columns(["row", "cause"])
        names = [f"{name} (id)" if name in own.column_names else name for name in ids.column_names]
        return pa.table([*ids.columns, *own.columns], [*names, *own.column_names])

    def doubting(self, repeats: BoolArray) -> "Valuation":
        cause = repeat_of(self.ids.column_names)
        return Valuation(self.ids, with_doubt(self.outcomes, repeats, cause))


def value(model: Model, parcels: Table | pd.DataFrame, at_sale_date: bool = False) -> pd.DataFrame:
    table = value_parcels(model, as_table(parcels), at_sale_date).table()
    frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.fillna({"reason": ""})


def value_parcels(model: Model, parcels: Table, at_sale_date: bool = False) -> Valuation:
    valuation = value_part(Appraisal(model, model.specification.id, at_sale_date), parcels)
    if at_sale_date or not valuation.ids.num_columns:
        return valuation
    return valuation.doubting(repeated(id_keys(valuation.ids.columns)))


def blocks_at_once(models: Iterable[Model]) -> int:
    """Each group's equation costs about the same for a few rows as for hundreds."""
    groups = [model.groups for model in models if isinstance(model, RegressionModel)]
    equations = sum(bool(equation) for each in groups for equation in each.values())
    return min(equations // _EQUATIONS_A_BLOCK + 1, _MOST_BLOCKS)


def value_part(appraisal: Appraisal, parcels: Table) -> Valuation:
    """All but the doubt about repeated ids, which needs the whole file."""
    prepared, flags = appraisal.prepare(parcels)
    keys = id_columns(parcels, appraisal.ids)
    flags += doubtful_ids(keys)
    chunks, step = [], CHUNK_ROWS * blocks_at_once([appraisal.model])
    for first in range(0, max(len(parcels), 1), step):
        chunk = prepared.take(np.arange(first, min(first + step, len(parcels))))
        doubts = [flag.between(first, first + len(chunk)) for flag in flags]
        chunks.append(outcomes_of(appraisal, chunk, appraisal.estimate(chunk), doubts))
    valuation = Valuation(pa.table(keys), pa.concat_tables(chunks))
    broken = [row for row in parcels.set_aside if row.broken]
    return _with_broken_rows(valuation, broken, parcels.names) if broken else valuation


def whole_dollars(amounts: FloatArray) -> FloatArray:
    """Halves go away from zero, as they do in a spreadsheet and in SQL."""
    return np.copysign(np.floor(np.abs(amounts) + 0.5), amounts)


def outcomes_of(
    appraisal: Appraisal, parcels: Table, estimate: Estimate, doubts: list[Flag]
) -> pa.Table:
    total, size = estimate.total, len(parcels)
    values = whole_dollars(total)
    failed = flagged(estimate.flags, size, *NO_RESULT)
    absurd = np.flatnonzero(~failed & ~((values > 0) & (values < LARGEST_VALUE)))
    amounts = pa.array([formatting.dollars(amount) for amount in values[absurd]], pa.string())
    details = joined("The model gives ", amounts, ", which cannot be a value")
    flags = [
        *estimate.flags,
        Flag(Severity.ERROR, FlagCode.IMPOSSIBLE_VALUE, absurd, details=details),
    ]
    floor = appraisal.model.basis.low_price / 2
    low = np.flatnonzero((values > 0) & (values < floor))
    flags.append(Flag(Severity.WARNING, FlagCode.LOW_VALUE, low, content=formatting.dollars(floor)))
    vague = np.flatnonzero((values > 0) & (estimate.columns["high"] > _WIDEST * total))
    flags.append(Flag(Severity.WARNING, FlagCode.WIDE_RANGE, vague, content=str(_WIDEST)))
    if not appraisal.model.basis.converged:
        flags.append(Flag(Severity.WARNING, FlagCode.NOT_CONVERGED, np.arange(size)))
    if (land := estimate.columns.get("land")) is not None:
        odd = np.flatnonzero((values > 0) & ((land < 0) | (land > total)))
        flags.append(Flag(Severity.WARNING, FlagCode.NEGATIVE_COMPONENT, odd))
        land = np.clip(whole_dollars(land), 0, np.maximum(values, 0))
    flags = sorted([*flags, *doubts], key=lambda flag: flag.severity is Severity.WARNING)
    failed[absurd] = True
    status = np.where(failed, 2, flagged(flags, size, Severity.WARNING))

    def dollars(amounts: FloatArray) -> pa.Array:
        amounts = np.minimum(np.fmax(np.floor(amounts + 0.5), 0), 2**62)
        return pa.array(amounts.astype(np.int64), mask=failed)

    reason, cause = reasons_of(flags, size)
    split = {} if land is None else {"land": dollars(land), "building": dollars(values - land)}
    return pa.table(
        {
            "row": parcels.row_numbers.astype(np.int64),
            "value": dollars(total),
            "low": dollars(estimate.columns["low"]),
            "high": dollars(estimate.columns["high"]),
            "status": pa.array(STATUSES).take(status),
            "reason": reason,
            "cause": cause,
        }
        | split
    )


def reasons_of(flags: Sequence[Flag], size: int) -> tuple[TextArray, TextArray]:
    """All of each row's reasons, and the cause of its first."""
    flags = [flag for flag in flags if len(flag.rows)]
    if not flags:
        return pa.nulls(size, pa.string()), pa.nulls(size, pa.string())
    own, causes = distinct(pa.array([flag.message for flag in flags]))
    rows = np.concatenate([flag.rows for flag in flags])
    cause = np.repeat(own, [len(flag.rows) for flag in flags])
    said = np.flatnonzero(is_first(group_codes(rows, cause)))  # two terms may trip on one cell
    said = said[np.argsort(rows[said], kind="stable")]
    texts = pa.chunked_array([flag.row_messages() for flag in flags]).combine_chunks().take(said)
    starts = np.append(0, np.cumsum(np.bincount(rows[said], minlength=size)))
    silent = starts[:-1] == starts[1:]
    lists = pa.ListArray.from_arrays(starts, texts.fill_null(""), mask=pa.array(silent))
    first = cause[said[np.minimum(starts[:-1], len(said) - 1)]]
    return pc.binary_join(lists, "; "), causes.take(pa.array(first, mask=silent))


def doubtful_ids(keys: dict[str, TextArray]) -> list[Flag]:
    """Ids that would put a value on no parcel, or on the wrong one, in the CAMA system."""
    if not keys:
        return []
    name, parts = formatting.comma_list(list(keys)), list(keys.values())
    whole = id_keys(parts)
    found = {
        FlagCode.BLANK: np.asarray(whole.is_null()),
        FlagCode.ID_SHORTENED: matches(whole, r"^\d\.\d+[eE]\+\d+$"),
        FlagCode.ID_LOOKS_LIKE_FORMULA: np.logical_or.reduce([is_formula(part) for part in parts]),
    }
    return [
        Flag(Severity.WARNING, code, np.flatnonzero(rows), name) for code, rows in found.items()
    ]


def id_keys(parts: Sequence[TextArray]) -> TextArray:
    """One text for the parts of each id; blank if they all are."""
    if len(parts) == 1:
        return parts[0]
    whole = joined(*parts, between="\x1f")
    return pc.if_else(pc.equal(whole, "\x1f" * (len(parts) - 1)), None, whole)


def repeated(keys: TextArray) -> BoolArray:
    if pc.all(pc.less(keys[:-1], keys[1:]), skip_nulls=False).as_py():  # most files are in order
        return np.zeros(len(keys), bool)
    codes, spellings = distinct(keys)
    found: BoolArray = np.bincount(codes + 1, minlength=len(spellings) + 1)[codes + 1] > 1
    return found & (codes >= 0)


def repeat_of(id_names: Sequence[str]) -> str:
    return f"{formatting.comma_list(id_names)} is in more than one row"


def with_doubt(outcomes: pa.Table, rows: BoolArray, cause: str) -> pa.Table:
    """One more reason for those rows, which are then for review unless they are unvalued."""
    if not rows.any():
        return outcomes
    status, reason, first = (outcomes[name] for name in ("status", "reason", "cause"))
    both = pc.coalesce(pc.binary_join_element_wise(reason, cause, "; "), cause)
    return with_columns(
        outcomes,
        status=pc.if_else(rows & np.asarray(pc.equal(status, "ok")), "review", status),
        reason=pc.if_else(rows, both, reason),
        cause=pc.if_else(rows, pc.coalesce(first, cause), first),
    )


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """In place of its own of the same names, or after them."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def broken_row(row: SetAside) -> dict[str, Any]:
    """A row whose cells do not line up is still somebody's parcel, so it is listed as unvalued."""
    reason, cause = f"Row {row.row} {row.reason}", f"The row {row.reason}"
    return {"row": row.row, "status": "unvalued", "reason": reason, "cause": cause}


def _with_broken_rows(
    valuation: Valuation, broken: list[SetAside], names: tuple[str, ...]
) -> Valuation:
    cells = [dict(zip(names, row.cells, strict=False)) for row in broken]
    lost = list(map(broken_row, broken))
    ids, outcomes = (
        pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)])
        for table, rows in ((valuation.ids, cells), (valuation.outcomes, lost))
    )
    order = pc.sort_indices(outcomes["row"])
    return Valuation(ids.take(order) if ids.num_columns else ids, outcomes.take(order))
