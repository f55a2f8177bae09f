"""A roll's first stage: each row's own value from its model. No row depends on another."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.protocol import Estimate, Model
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import (
    EXTRAPOLATION_CODES,
    NO_RESULT,
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns, parcel_labels
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import columns_in
from appraisal.progress import Progress, no_progress
from appraisal.roll.plan import Part, Plan, Remedy
from appraisal.tables.table import Table
from appraisal.tables.text import joined
from appraisal.valuation.appraiser import Appraisal
from appraisal.valuation.cells import dollars, floats, with_cells
from appraisal.valuation.forecast import has_lags
from appraisal.valuation.values import (
    CHUNK_ROWS,
    blocks_at_once,
    broken_row,
    doubtful_ids,
    outcomes_of,
    reasons_of,
    whole_dollars,
    with_doubt,
)

NO_PART = -1
_FROM_THE_MODEL = pa.schema(
    {
        "row": pa.int64(),
        "part": pa.int8(),
        **dict.fromkeys(("model_value", "model_low", "model_high", "model_land"), pa.int64()),
        **dict.fromkeys(("model_status", "model_reason", "model_cause"), pa.string()),
        "extrapolated": pa.bool_(),
        "carried": pa.bool_(),  # unvalued, in a way that the rules meet with its prior value
    }
)


@dataclass(frozen=True)
class Seen:
    """Parcels as a model saw them."""

    appraisal: Appraisal
    table: Table
    estimate: Estimate
    doubts: list[Flag]

    @property
    def outcomes(self) -> pa.Table:
        return outcomes_of(self.appraisal, self.table, self.estimate, self.doubts)


@dataclass(frozen=True)
class Valuer:
    plan: Plan
    models: Mapping[int, Model]
    as_of: dt.date | None = None  # in place of each model's valuation date

    def appraisal(self, key: int) -> Appraisal:
        return self._appraisals[key]

    @cached_property
    def _appraisals(self) -> dict[int, Appraisal]:
        def dated(model: Model) -> bool:
            return self.as_of not in (None, model.valuation_date) and bool(model.specification.date)

        ids = self.plan.roles.id_expressions
        return {key: Appraisal(model, ids, dated(model)) for key, model in self.models.items()}

    def splits(self, part: Part) -> bool:
        stated = part.land_model is not None or part.land_share is not None
        return stated or self.models[part.model].specification.form == "hybrid"

    @property
    def valuation_date(self) -> dt.date | None:
        return self.models[self.plan.parts[-1].model].valuation_date

    def model_columns(self) -> list[str]:
        """As the models name them."""
        names = (name for key in self.plan.models for name in self.appraisal(key).needed_columns())
        return list(dict.fromkeys(names))

    def columns(self, parcels: Table) -> list[str]:
        """The file's columns that a value depends on, apart from its id."""
        plan = self.plan
        conditions = [parse_expression(part.where) for part in plan.parts if part.where]
        names = [plan.aliases.get(name, name) for name in self.model_columns()]
        names += [*(n for node in conditions for n in columns_in(node)), *plan.rules.identical]
        own = dict.fromkeys(parcels.column(name).name for name in [*names, plan.rules.size] if name)
        return [name for name in own if name not in plan.roles.id]

    def check(self, parcels: Table) -> None:
        """Refuses what valuing would, on a few rows."""
        if any(map(has_lags, self.models.values())):
            raise AppraisalError("That model is of a time series. Its page has the forecast.")
        once = self.plan.rules.for_buildings in ("together", "cards")
        if once and not all(map(self.splits, self.plan.parts)):
            raise AppraisalError(
                "To count a parcel's land once, the roll must know its land value. Use a hybrid "
                "model, a land model or a stated share."
            )
        self.estimates(parcels.take(np.arange(min(len(parcels), 50))))

    def see(self, key: int, parcels: Table) -> Seen:
        """With a typical sale's cell for each blank or unseen level, where the rules say so."""
        appraisal = self.appraisal(key)
        parcels = parcels.with_aliases(self.plan.aliases)
        if self.as_of and appraisal.at_sale_date:
            parcels = parcels.with_columns(appraisal.date_columns(self.as_of, len(parcels)))
        table, doubts = appraisal.prepare(parcels)
        typical = self.plan.typical.get(key, {})
        done = {name: np.zeros(len(table), bool) for name in typical}
        while True:  # a blank can hide an unseen level in the same term
            estimate, before = appraisal.estimate(table), table
            for flag in estimate.flags:
                name = _column_at_fault(flag, list(typical))
                if name and self._remedy(flag) == "typical":
                    if not len((fresh := flag.among(~done[name])).rows):
                        continue
                    done[name][fresh.rows] = True
                    cells = pa.repeat(typical[name], len(fresh.rows))
                    table = table.with_columns([with_cells(table.column(name), fresh.rows, cells)])
                    so = f", so it is valued as if {typical[name]}"
                    details = joined(fresh.row_messages(), so)
                    doubts.append(
                        Flag(
                            Severity.WARNING,
                            FlagCode.TYPICAL_SUBSTITUTED,
                            fresh.rows,
                            flag.message,
                            typical[name],
                            details,
                        )
                    )
            if table is before:
                return Seen(appraisal, table, estimate, doubts)

    def _remedy(self, flag: Flag) -> Remedy:
        unseen = flag.severity is Severity.ERROR and flag.code is FlagCode.UNKNOWN_LEVEL
        rules = self.plan.rules
        return (
            rules.blank
            if flag.severity is Severity.MISSING
            else rules.unseen
            if unseen
            else "unvalued"
        )

    def assign(self, parcels: Table) -> tuple[IntArray, list[Flag]]:
        """Each row's part. One whose class is not known must not fall to the next model."""
        parts, left = np.full(len(parcels), NO_PART), np.ones(len(parcels), bool)
        flags: list[Flag] = []
        for at, part in enumerate(self.plan.parts):
            with error_context("which parcels"):
                truth = (scope := Scope(parcels)).truths(parse_expression(part.where or "1"))
            flags += [flag.among(left) for flag in scope.take_flags(np.isnan(truth))]
            parts[left & (truth == 1)] = at
            left &= truth == 0
        return parts, [*flags, Flag(Severity.ERROR, FlagCode.NO_MODEL, np.flatnonzero(left))]

    def estimates(self, parcels: Table, progress: Progress = no_progress) -> pa.Table:
        """A row for each of the table's, and for each broken one, in order."""
        chunks, step = [], CHUNK_ROWS * blocks_at_once(self.models.values())
        for first in range(0, max(len(parcels), 1), step):
            progress(first / max(len(parcels), 1), f"Valued {first:,} of {len(parcels):,} parcels")
            rows = np.arange(first, min(first + step, len(parcels)))
            chunks.append(self._chunk(parcels.take(rows)))
        if not (broken := self._broken(parcels)):
            return pa.concat_tables(chunks)
        lost = pa.Table.from_pylist(broken, chunks[0].schema)
        return pa.concat_tables([*chunks, lost]).sort_by("row")

    def _chunk(self, parcels: Table) -> pa.Table:
        parts, flags = self.assign(parcels)
        ids = id_columns(parcels, self.plan.roles.id_expressions)
        pieces = [_unassigned(parcels, parts == NO_PART, flags)]
        for at in np.unique(parts[parts != NO_PART]).tolist():
            ours = parts == at
            pieces.append(
                self._part(at, parcels if ours.all() else parcels.take(np.flatnonzero(ours)))
            )
        found = pa.concat_tables(pieces)
        if sum(len(piece) > 0 for piece in pieces) > 1:
            found = found.sort_by("row")
        for name, column in self._about(parcels, list(ids.values())).items():
            found = found.append_column(name, column)
        return found

    def _part(self, at: int, parcels: Table) -> pa.Table:
        part, size = self.plan.parts[at], len(parcels)
        seen = self.see(part.model, parcels)
        seen.doubts.extend(doubtful_ids(id_columns(parcels, seen.appraisal.ids)))
        outcomes, land = self._land(part, parcels, seen.outcomes)
        flags = seen.estimate.flags
        remedied = [flag for flag in flags if self._remedy(flag) == "prior"]
        others = [flag for flag in flags if self._remedy(flag) != "prior"]
        columns = [
            outcomes["row"],
            np.full(size, at, np.int8),
            *(outcomes[name] for name in ("value", "low", "high")),
            dollars(land),
            *(outcomes[name] for name in ("status", "reason", "cause")),
            flagged(
                [flag for flag in flags if flag.code in EXTRAPOLATION_CODES], size, Severity.WARNING
            ),
            flagged(remedied, size, *NO_RESULT) & ~flagged(others, size, *NO_RESULT),
        ]
        return pa.table(columns, schema=_FROM_THE_MODEL)

    def _land(self, part: Part, parcels: Table, outcomes: pa.Table) -> tuple[pa.Table, FloatArray]:
        value = floats(outcomes["value"])
        if part.land_share is not None:
            return outcomes, whole_dollars(value * part.land_share)
        if part.land_model is None:
            own = "land" in outcomes.column_names
            return outcomes, floats(outcomes["land"]) if own else np.full(len(value), np.nan)
        theirs = self.see(part.land_model, parcels).outcomes
        land, causes = floats(theirs["value"]), theirs["cause"]
        for cause in filter(None, causes.unique().to_pylist()):
            rows = np.asarray(pc.equal(causes, cause).fill_null(False)) & (value > 0)
            outcomes = with_doubt(outcomes, rows, f"For its land: {cause}")
        outcomes = with_doubt(outcomes, land > value, "Its land model gives more than its value")
        return outcomes, np.minimum(land, value)

    def _about(self, parcels: Table, ids: list[TextArray]) -> dict[str, Any]:
        plan, blank = self.plan, pa.nulls(len(parcels), pa.string())
        roles = plan.roles

        def numbers(name: str) -> pa.Array:
            found = parcels.column(name).values if name else np.full(len(parcels), np.nan)
            return pa.array(np.ascontiguousarray(found), from_pandas=True)

        units = [pc.utf8_lower(parcels.column(name).clean_text) for name in plan.rules.identical]
        area = parcels.column(roles.neighborhood).text if roles.neighborhood else blank
        return {
            "parcel": parcel_labels(parcels, roles.id_expressions),
            **dict(zip(plan.id_columns, ids, strict=True)),
            "neighbourhood": area,
            "prior": numbers(roles.prior_value),
            "x": numbers(roles.longitude),
            "y": numbers(roles.latitude),
            "unit": pc.binary_join_element_wise(*units, "\x1f") if units else blank,
        } | ({"size": numbers(plan.rules.size)} if plan.rules.size else {})

    def _broken(self, parcels: Table) -> list[dict[str, Any]]:
        found = []
        for row in (row for row in parcels.set_aside if row.broken):
            cells = dict(zip(parcels.names, row.cells, strict=False))
            ids = [cells.get(name, "") for name in self.plan.roles.id]
            found.append(
                {f"model_{name}": content for name, content in broken_row(row).items()}
                | dict(zip(self.plan.id_columns, [part or None for part in ids], strict=True))
                | {"row": row.row, "parcel": "-".join(ids or [f"Row {row.row}"])}
                | {"part": NO_PART, "extrapolated": False, "carried": False}
            )
        return found


def _column_at_fault(flag: Flag, names: list[str]) -> str | None:
    if flag.code not in (FlagCode.BLANK, FlagCode.NOT_A_YEAR, FlagCode.UNKNOWN_LEVEL):
        return None
    return next((name for name in names if name.lower() == flag.column.lower()), None)


def _unassigned(parcels: Table, rows: BoolArray, flags: list[Flag]) -> pa.Table:
    size = int(rows.sum())
    if not size:
        return _FROM_THE_MODEL.empty_table()
    reason, cause = (texts.filter(rows) for texts in reasons_of(flags, len(rows)))
    no, none = np.zeros(size, bool), pa.nulls(size, pa.int64())
    about = [parcels.row_numbers[rows].astype(np.int64), np.full(size, NO_PART, np.int8)]
    columns = [*about, *[none] * 4, pa.repeat("unvalued", size), reason, cause, no, no]
    return pa.table(columns, schema=_FROM_THE_MODEL)
