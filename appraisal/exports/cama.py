"""A roll's values for the CAMA system: which rows, what is in them, and the control totals."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.exports.formats import FORMATS
from appraisal.exports.layout import SOURCES, Field, Layout
from appraisal.exports.text_files import check_fit, write_text
from appraisal.progress import Progress, no_progress
from appraisal.roll.ledger import Ledger
from appraisal.roll.overrides import has_id
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.column import Column
from appraisal.tables.groups import group_codes, is_first
from appraisal.tables.table import Table
from appraisal.tables.text import distinct, joined
from appraisal.valuation.cells import floats
from appraisal.valuation.totals import SUMMED
from appraisal.valuation.values import OUTCOME, whole_dollars


@dataclass(frozen=True)
class ControlTotals:
    parcels: int
    sums: dict[str, int]  # by the layout's names for its fields of value
    unvalued: int = 0  # this and the next four are the rows left out
    repeats: int = 0  # that only repeat a parcel and its value, or went into its main building's
    withheld: int = 0  # valued, but with no id, or with an id that another row values differently
    unchanged: int = 0
    gone: int = 0  # valued in the earlier roll, and not in this
    remarks: list[str] = field(default_factory=list)


def standard_layouts(roll: OpenRoll) -> dict[str, Layout]:
    plan = roll.plan
    more = ["land", "building"] * any(map(roll.valuer.splits, plan.parts))
    more += ["assessed"] * bool(plan.rules.level)

    def layout(name: str, rows: str, sources: list[str]) -> Layout:
        ids = [
            Field(name=f"{own} (id)" if own in sources else own, source="column", columns=(own,))
            for own in plan.roles.id
        ]
        fields = (
            *(ids or [Field(name="row", source="id")]),
            *(Field(name=s, source=s) for s in sources),
        )
        return Layout(name=name, fields=fields, rows=rows, quoting="text", line_end="lf")

    return {
        "values": layout("CAMA file", "valued", ["value", *more]),
        "all": layout("Every parcel", "all", [*OUTCOME, *more]),
    }


@dataclass(frozen=True)
class Export:
    roll: OpenRoll
    layout: Layout
    earlier: Ledger | None = None  # what a change is measured from, in place of the prior values

    @cached_property
    def _chosen(self) -> tuple[IntArray, dict[str, int]]:
        """One value an id: a load might take a blank for zero, or the last of two as the truth."""
        ledger = self.roll.ledger
        if self.layout.rows == "all":
            return np.arange(len(ledger.rows)), {}
        values, parcels = floats(ledger.column("value")), ledger.column("parcel")
        valued, (repeat, disputed) = ~np.isnan(values), np.zeros((2, len(values)), bool)
        if len(shared := np.flatnonzero(ledger.column("shared"))):
            ids = ledger.entries(ledger.rows[shared], self.roll.plan.id_columns).columns[1:]
            codes = group_codes(*(distinct(part)[0] for part in ids))
            amounts, first = np.nan_to_num(values[shared]), is_first(codes)
            if self.roll.plan.rules.buildings != "together":
                repeat[shared] = ~first
                disputed[shared] = np.bincount(codes, amounts != amounts[first][codes])[codes] > 0
        withheld = valued & (disputed | ~np.asarray(has_id(parcels)))
        unvalued = np.asarray(pc.equal(ledger.column("status"), "unvalued"))
        sound = valued & ~withheld & ~repeat
        changed, gone = self._changed() if self.layout.rows == "changed" else (sound, 0)
        left_out = {
            "unvalued": unvalued,
            "repeats": ~sound & ~withheld & ~unvalued,
            "withheld": withheld,
            "unchanged": sound & ~changed,
        }
        counts = {name: int(rows.sum()) for name, rows in left_out.items()}
        return np.flatnonzero(sound & changed), counts | {"gone": gone}

    def _changed(self) -> tuple[BoolArray, int]:
        ledger = self.roll.ledger
        if self.earlier is None:
            if not self.roll.plan.roles.prior_value:
                raise AppraisalError(
                    "The parcels have no prior values. Choose a roll to compare with."
                )
            return floats(ledger.column("value")) != floats(ledger.column("prior")), 0
        now, then = (side.table(["parcel", *SUMMED]) for side in (ledger, self.earlier))
        then = then.filter(then["value"].is_valid())
        same = then.take(pc.index_in(now["parcel"], then["parcel"].combine_chunks()))
        differs = [pc.not_equal(now[n].fill_null(-1), same[n].fill_null(-1)) for n in SUMMED]
        still = pc.is_in(
            then["parcel"], now["parcel"].filter(now["value"].is_valid()).combine_chunks()
        )
        return np.any(differs, axis=0), len(then) - (pc.sum(still).as_py() or 0)

    @property
    def control(self) -> ControlTotals:
        positions, left_out = self._chosen
        sums = {
            each.name: pc.sum(self.roll.ledger.column(each.source).take(positions)).as_py() or 0
            for each in self.layout.fields
            if each.source in SUMMED
        }
        return ControlTotals(len(positions), sums, **left_out)  # type: ignore[arg-type]

    def table(self, most: int | None = None) -> tuple[pa.Table, pa.Array]:
        """Typed, and with each row's parcel for a refusal to name it by."""
        positions = self._chosen[0][:most]
        cells = _Cells(self.roll, positions, few=most is not None)
        columns = {}
        for each in self.layout.fields:
            with error_context(f'the field "{each.name}"'):
                columns[each.name] = cells.of(each)
        return pa.table(columns), cells.entries("parcel")

    def write(self, file: IO[bytes], progress: Progress = no_progress) -> list[str]:
        """Returns remarks on what was written."""
        progress(0, "Gathering the fields")
        layout, (table, parcels) = self.layout, self.table()
        if (write := FORMATS[layout.format].write) is None:
            return write_text(table, parcels, layout, file, progress)
        progress(0.2, f"Writing {len(table):,} rows")
        write(layout.name, check_fit(table, parcels, layout), file)
        return []

    def preview(self, rows: int) -> str | pa.Table:
        """The start of a text file, or the cells that another kind would hold."""
        layout, (table, parcels) = self.layout, self.table(rows)
        if not layout.is_text:
            return check_fit(table, parcels, layout)
        write_text(table, parcels, layout, file := io.BytesIO(), no_progress)
        return file.getvalue().decode(layout.encoding)


@dataclass(frozen=True)
class _Cells:
    roll: OpenRoll
    positions: IntArray
    few: bool

    def entries(self, name: str) -> pa.Array:
        cells = self.roll.ledger.at(name, self.positions)
        return cells.cast(pa.string()) if pa.types.is_dictionary(cells.type) else cells

    @cached_property
    def _records(self) -> tuple[Table, IntArray]:
        rows = self.roll.ledger.rows[self.positions]
        table = self.roll.records(rows) if self.few else self.roll.parcels()
        table = table if len(table) else self.roll.first_records()
        held = np.isin(rows, table.row_numbers, assume_unique=True)  # a broken row is not
        return table, np.where(held, np.searchsorted(table.row_numbers, rows), -1)

    def _column(self, name: str) -> Column:
        table, sources = self._records
        return table.column(name).take_or_blank(sources)

    def _text(self, name: str) -> pa.Array:
        plan = self.roll.plan
        if name in plan.roles.id:
            return self.entries(plan.id_columns[plan.roles.id.index(name)])
        return self._column(name).text

    def of(self, field: Field) -> Any:
        plan, size = self.roll.plan, len(self.positions)
        match field.source:
            case "constant":
                return pa.repeat(field.text, size)
            case "date":
                if (date := self.roll.valuer.valuation_date) is None:
                    raise AppraisalError("The model has no valuation date.")
                return pa.repeat(date, size)
            case "id" if not plan.roles.id:
                return self.entries("row")
            case "id" | "column":
                return self._from_the_file(
                    field, field.columns if field.source == "column" else plan.roles.id
                )
            case "change" | "percent" | "prior":
                value, prior = (floats(self.entries(name)) for name in ("value", "prior"))
                percent = 100 * (value / np.where(prior > 0, prior, np.nan) - 1)
                found = {"prior": prior, "change": value - prior, "percent": percent}[field.source]
                return _to_places(
                    found,
                    2 if field.source == "percent" and field.decimals is None else field.decimals,
                )
            case "land" | "building" if not any(map(self.roll.valuer.splits, plan.parts)):
                raise AppraisalError(
                    f"This roll has no {SOURCES[field.source].lower()}. Run it again with a hybrid "
                    "model, a land model or a stated share."
                )
        return self.entries(field.source)

    def _from_the_file(self, field: Field, names: tuple[str, ...]) -> Any:
        if len(names) == 1 and names[0] not in self.roll.plan.roles.id and not field.last_digits:
            column = self._column(names[0])
            wanted = column.kind == "date" or (
                column.kind == "number" and field.decimals is not None
            )
            if wanted and (wrong := column.unreadable()).any():
                at = int(wrong.argmax())
                parcel = self.entries("parcel")[at]
                raise AppraisalError(
                    f'Parcel {parcel} has "{column.text[at]}", which is not a {column.kind}.'
                )
            if column.kind == "date":
                return pa.array(column.values, from_pandas=True).cast(pa.int32()).cast(pa.date32())
            return _to_places(column.values, field.decimals) if wanted else column.clean_text
        *parts, last = map(self._text, names)
        last = pc.utf8_lpad(last, field.last_digits, "0") if field.last_digits else last
        return joined(*parts, last, between=field.text) if parts else last


def _to_places(numbers: Any, places: int | None) -> pa.Array:
    scale = 10 ** (places or 0)
    if np.any(np.abs(numbers) * scale >= 2**53):
        raise AppraisalError(
            "It has a number too large to write exactly. Leave its decimals empty."
        )
    cells = pa.array(whole_dollars(np.round(numbers * scale, 6)) / scale, from_pandas=True)
    return cells if places else cells.cast(pa.int64())
