"""Read the cells of a layout's fields from a roll."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray, TextArray
from appraisal.errors import AppraisalError
from appraisal.exports.layout import FIELD_SOURCES, LayoutField
from appraisal.roll.schema import NO_CLASS
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.tables.text import join_text
from appraisal.valuation.amounts import change_from_prior, round_to_dollars, to_floats


def has_land_values(roll: OpenRoll) -> bool:
    return any(map(roll.estimator.has_land_value, roll.plan.classes))


@dataclass(frozen=True)
class FieldReader:
    """Reads typed cells for some positions in a roll's ledger."""

    roll: OpenRoll
    positions: IntArray
    is_preview: bool  # if so, only a few rows of the parcels file need to be read

    def read(self, field: LayoutField) -> pa.Array:
        match field.source:
            case "constant":
                return pa.repeat(field.text, len(self.positions))
            case "date":
                if self.roll.estimator.valuation_date is None:
                    raise AppraisalError("The roll has no valuation date.")
                return pa.repeat(self.roll.estimator.valuation_date, len(self.positions))
            case "id":
                ids = self.roll.plan.roles.id
                return self._file_columns(field, ids) if ids else self.ledger_column("row")
            case "column":
                return self._file_columns(field, field.columns)
            case "class" | "approach":
                return self._class_cells(field.source)
            case "prior":
                return _round(to_floats(self.ledger_column("prior")), field.decimals)
            case "change" | "percent":
                value = to_floats(self.ledger_column("value"))
                prior = to_floats(self.ledger_column("prior"))
                if field.source == "change":
                    return _round(value - prior, field.decimals)
                percent = 100 * change_from_prior(value, prior)
                return _round(percent, 2 if field.decimals is None else field.decimals)
            case "land" | "building" if not has_land_values(self.roll):
                raise AppraisalError(
                    f"This roll has no {FIELD_SOURCES[field.source].lower()}. Run it again with a "
                    "hybrid model, a land model or a stated share."
                )
        return self.ledger_column(field.source)

    def ledger_column(self, name: str) -> pa.Array:
        cells = self.roll.ledger.take(name, self.positions)
        return cells.cast(pa.string()) if pa.types.is_dictionary(cells.type) else cells

    def _class_cells(self, source: str) -> pa.Array:
        """Return the name of each row's class, or of its approach. Both are null with no class."""
        plan = self.roll.plan
        names: list[str | None] = []
        for index, property_class in enumerate(plan.classes):
            if source == "class":
                names.append(plan.class_name(index))
            elif property_class.stated:
                names.append(property_class.stated.source.value)
            else:
                names.append(None if property_class.model is None else "model")
        indices = np.asarray(self.ledger_column("part"))
        return pa.array(names, pa.string()).take(pa.array(indices, mask=indices == NO_CLASS))

    def _file_columns(self, field: LayoutField, names: tuple[str, ...]) -> pa.Array:
        """Return one column of the parcels file with its type, or a key as text."""
        if len(names) == 1 and names[0] not in self.roll.plan.roles.id and not field.last_digits:
            return self._typed_cells(self._file_column(names[0]), field.decimals)
        *leading, last = map(self._key_part, names)
        if field.last_digits:
            last = pc.utf8_lpad(last, field.last_digits, "0")
        return join_text(*leading, last, separator=field.text) if leading else last

    def _typed_cells(self, column: Column, decimals: int | None) -> pa.Array:
        is_rounded = column.kind == "number" and decimals is not None
        if not is_rounded and column.kind != "date":
            return column.clean_text
        unreadable = np.flatnonzero(column.unreadable())
        if len(unreadable):
            parcel_id = self.ledger_column("parcel")[unreadable[0]]
            cell = column.text[unreadable[0]]
            raise AppraisalError(f'Parcel {parcel_id} has "{cell}", which is not a {column.kind}.')
        if is_rounded:
            return _round(column.values, decimals)
        return pa.array(column.values, from_pandas=True).cast(pa.int32()).cast(pa.date32())

    def _key_part(self, name: str) -> TextArray:
        plan = self.roll.plan
        if name in plan.roles.id:
            return self.ledger_column(plan.id_columns[plan.roles.id.index(name)])
        return self._file_column(name).text

    def _file_column(self, name: str) -> Column:
        records, positions = self._records
        return records.column(name).take_or_blank(positions)

    @cached_property
    def _records(self) -> tuple[Table, IntArray]:
        """The parcels, and each exported row's position among them. A broken row's is -1."""
        rows = self.roll.ledger.rows[self.positions]
        records = self.roll.records(rows) if self.is_preview else self.roll.parcels()
        if not len(records):
            records = self.roll.first_records()
        has_record = np.isin(rows, records.row_numbers, assume_unique=True)
        return records, np.where(has_record, np.searchsorted(records.row_numbers, rows), -1)


def _round(numbers: FloatArray, decimals: int | None) -> pa.Array:
    """Round halves away from zero. With no decimals, the result is an array of integers."""
    scale = 10 ** (decimals or 0)
    if np.any(np.abs(numbers) * scale >= 2**53):
        raise AppraisalError("A number is too large to write exactly. Leave its decimals empty.")
    cells = pa.array(round_to_dollars(np.round(numbers * scale, 6)) / scale, from_pandas=True)
    return cells if decimals else cells.cast(pa.int64())
