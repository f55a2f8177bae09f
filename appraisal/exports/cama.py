"""Export a roll's values for a CAMA system, with the control totals to check after loading."""

import io
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.arrays import BoolArray, IntArray, TextArray
from appraisal.errors import AppraisalError, error_context
from appraisal.exports.field_values import FieldReader, has_land_values
from appraisal.exports.formats import FORMATS
from appraisal.exports.layout import ExportLayout, LayoutField
from appraisal.exports.text_files import apply_widths, write_text_file
from appraisal.progress import Progress, no_progress
from appraisal.roll.ledger import Ledger
from appraisal.roll.overrides import has_id
from appraisal.roll.plan import ROW_COLUMN
from appraisal.roll.review import repeats_unvalued_parcel
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.text import factorize_text
from appraisal.valuation.amounts import to_floats
from appraisal.valuation.outcomes import OUTCOME_COLUMNS, ValueStatus, has_status
from appraisal.valuation.parcel_rows import AMOUNT_COLUMNS, is_merged


@dataclass(frozen=True)
class ControlTotals:
    """The count and totals of an exported file, and the counts of the rows that it leaves out."""

    parcels: int
    sums: dict[str, int] = field(default_factory=dict)  # by the name of each field of value
    unvalued: int = 0
    repeats: int = 0  # whose value is in another row of the same parcel
    withheld: int = 0  # valued, but with no id, or with an id that another row values differently
    unchanged: int = 0
    gone: int = 0  # valued in the earlier roll, but not in this one
    remarks: list[str] = field(default_factory=list)


def standard_layouts(roll: OpenRoll) -> dict[str, ExportLayout]:
    """Return the built-in layouts: "values" for the CAMA system, and "all" for review."""
    components = ["land", "building"] if has_land_values(roll) else []
    if any(rules.assessment_level for rules in roll.plan.class_rules):
        components.append("assessed")

    # Whoever loads the file must not take it for the id. A roll with no dictionary is as it was.
    has_stand_in = roll.plan.columns and not roll.plan.has_parcel_id
    stand_in = " (in place of a parcel id)" if has_stand_in else ""

    def layout(name: str, rows: str, sources: list[str]) -> ExportLayout:
        fields = []
        for column in roll.plan.roles.id:
            title = f"{column} (id)" if column in sources and not stand_in else column + stand_in
            fields.append(LayoutField(name=title, source="column", columns=(column,)))
        fields = fields or [LayoutField(name=ROW_COLUMN + stand_in, source="id")]
        fields += [LayoutField(name=source, source=source) for source in sources]
        return ExportLayout(name=name, fields=(*fields,), rows=rows, quoting="text", line_end="lf")

    return {
        "values": layout("CAMA file", "valued", ["value", *components]),
        "all": layout("Every parcel", "all", [*OUTCOME_COLUMNS, *components]),
    }


@dataclass(frozen=True)
class CamaExport:
    """A roll's values in a layout."""

    roll: OpenRoll
    layout: ExportLayout
    earlier: Ledger | None = None  # what "changed" compares with, instead of the prior values

    @property
    def control_totals(self) -> ControlTotals:
        positions, counts = self._selection
        sums = {
            field.name: pc.sum(self.roll.ledger.column(field.source).take(positions)).as_py() or 0
            for field in self.layout.fields
            if field.source in AMOUNT_COLUMNS
        }
        return replace(counts, sums=sums)

    def write(self, file: IO[bytes], progress: Progress = no_progress) -> list[str]:
        """Write the file, and return any remarks about it."""
        progress(0, "Gathering the fields")
        table, parcel_ids = self._read_fields()
        write_typed = FORMATS[self.layout.format].write
        if write_typed is None:
            return write_text_file(table, parcel_ids, self.layout, file, progress)
        progress(0.2, f"Writing {len(table):,} rows")
        write_typed(self.layout.name, apply_widths(table, parcel_ids, self.layout), file)
        return []

    def preview(self, rows: int) -> str | pa.Table:
        """Return the first rows: as text for a text format, and otherwise as typed cells."""
        table, parcel_ids = self._read_fields(rows)
        if FORMATS[self.layout.format].write:
            return apply_widths(table, parcel_ids, self.layout)
        file = io.BytesIO()
        write_text_file(table, parcel_ids, self.layout, file, no_progress)
        return file.getvalue().decode(self.layout.encoding)

    def _read_fields(self, max_rows: int | None = None) -> tuple[pa.Table, TextArray]:
        """Return the typed cells, and each row's parcel id for use in error messages."""
        positions = self._selection[0][:max_rows]
        reader = FieldReader(self.roll, positions, is_preview=max_rows is not None)
        columns = {}
        for layout_field in self.layout.fields:
            with error_context(f'the field "{layout_field.name}"'):
                columns[layout_field.name] = reader.read(layout_field)
        return pa.table(columns), reader.ledger_column("parcel")

    @cached_property
    def _selection(self) -> tuple[IntArray, ControlTotals]:
        """The ledger positions to export, and the counts of the rows in and out."""
        ledger = self.roll.ledger
        if self.layout.rows == "all":
            return np.arange(len(ledger.rows)), ControlTotals(len(ledger.rows))
        # An id gets one value or none: a load might read a blank as zero, or keep the last of two.
        valued = np.asarray(ledger.column("value").is_valid())
        unvalued = has_status(ledger.column("status"), ValueStatus.UNVALUED)
        unvalued = unvalued & ~repeats_unvalued_parcel(ledger)
        repeated, conflicting = self._duplicate_ids()
        withheld = valued & (conflicting | ~np.asarray(has_id(ledger.column("parcel"))))
        loadable = valued & ~withheld & ~repeated
        changed, gone = self._changes() if self.layout.rows == "changed" else (loadable, 0)
        positions = np.flatnonzero(loadable & changed)
        return positions, ControlTotals(
            parcels=len(positions),
            unvalued=int(unvalued.sum()),
            repeats=int((~loadable & ~withheld & ~unvalued).sum()),
            withheld=int(withheld.sum()),
            unchanged=int((loadable & ~changed).sum()),
            gone=gone,
        )

    def _duplicate_ids(self) -> tuple[BoolArray, BoolArray]:
        """Return masks of the rows that repeat an earlier id, and of ids with differing values."""
        ledger, plan = self.roll.ledger, self.roll.plan
        repeated, conflicting = np.zeros((2, len(ledger.rows)), bool)
        merged = is_merged(ledger.table(["value", "status"]))
        shared = np.flatnonzero(np.asarray(ledger.column("shared")) & ~merged)
        if len(shared) and not plan.rules.building_rule.merges_rows:
            ids = ledger.entries(ledger.rows[shared], plan.id_columns).select(plan.id_columns)
            codes = group_codes(*(factorize_text(column)[0] for column in ids.columns))
            values = np.nan_to_num(to_floats(ledger.column("value").take(shared)))
            first = is_first_in_group(codes)
            repeated[shared] = ~first
            conflicting[shared] = np.bincount(codes, values != values[first][codes])[codes] > 0
        return repeated, conflicting

    def _changes(self) -> tuple[BoolArray, int]:
        """Return a mask of the changed rows, and how many parcels have lost an earlier value."""
        ledger = self.roll.ledger
        if self.earlier is None:
            if not self.roll.plan.roles.prior_value:
                raise AppraisalError("The parcels have no prior values. Compare with another roll.")
            return to_floats(ledger.column("value")) != to_floats(ledger.column("prior")), 0
        now = ledger.table(["parcel", *AMOUNT_COLUMNS])
        before = self.earlier.table(["parcel", *AMOUNT_COLUMNS])
        before = before.filter(before["value"].is_valid())
        matched = before.take(pc.index_in(now["parcel"], before["parcel"].combine_chunks()))
        differs = [
            pc.not_equal(now[n].fill_null(-1), matched[n].fill_null(-1)) for n in AMOUNT_COLUMNS
        ]
        valued_now = now["parcel"].filter(now["value"].is_valid()).combine_chunks()
        still_valued = pc.sum(pc.is_in(before["parcel"], valued_now)).as_py() or 0
        return np.any(differs, axis=0), len(before) - still_valued
