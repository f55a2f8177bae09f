"""Move a roll's changes to another version of its parcels file, following each parcel's id.

A change names a row of the file that it was made on. Whatever the office has changed in its file
since then wins over the roll's change.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import TextArray
from appraisal.dictionary.applying import match_columns, retype_column
from appraisal.dictionary.meanings import Unit, conversion_factor
from appraisal.formula.identity import read_parcel_ids, strip_leading_zeros
from appraisal.roll.changes import ADDED, CHANGE_SCHEMA, RETIRED, apply_changes, rows_with_event
from appraisal.roll.plan import RollPlan
from appraisal.roll.records import broken_entry
from appraisal.tables.table import Table

_MAX_NAMED = 50


class NotCarried(Enum):
    """Why a change is left behind. Each value completes "because ..."."""

    CELL_CHANGED = "this file has changed the cell since, and its content is used"
    PARCEL_PRESENT = "this file now has the added parcel, and its record is used"
    PARCEL_ABSENT = "the parcel is not in this file"
    UNCERTAIN_ROW = "it is not certain which row of this file is meant"
    NO_COLUMN = "this file lacks the column, or has it in another unit"
    ALREADY_MADE = "this file has the change already"


@dataclass(frozen=True)
class ParcelsFile:
    """A parcels file without any changes, and the plan that says how to read it."""

    table: Table
    plan: RollPlan

    @cached_property
    def ids(self) -> pa.Table:
        """The `row` and the `parcel` id of every row, broken ones included."""
        table = self.table
        ids = read_parcel_ids(table, self.plan.roles.id_expressions)
        schema = pa.schema({"row": pa.int64(), "parcel": pa.string()})
        broken = [broken_entry(self.plan, table, row) for row in table.set_aside if row.broken]
        whole = pa.table([table.row_numbers, ids], names=schema.names).cast(schema)
        return pa.concat_tables([whole, pa.Table.from_pylist(broken, schema)])

    def ids_of(self, rows: Iterable[int]) -> dict[int, str]:
        wanted = self.ids.filter(pc.is_in(self.ids["row"], pa.array(list(rows), pa.int64())))
        return dict(zip(wanted["row"].to_pylist(), wanted["parcel"].to_pylist(), strict=True))

    def rows_of(self, parcels: TextArray) -> dict[str, list[int]]:
        wanted = self.ids.filter(pc.is_in(self.ids["parcel"], parcels))
        rows = defaultdict(list)
        for entry in wanted.to_pylist():
            rows[entry["parcel"]].append(entry["row"])
        return rows

    def cells(self, name: str, rows: Iterable[int]) -> dict[int, str]:
        """Return a column's cells as a change records them. A broken row has none."""
        positions = np.flatnonzero(np.isin(self.table.row_numbers, list(rows)))
        column = self.table.column_uncached(name).take(positions)
        if definition := self.plan.dictionary.get(name):
            column = retype_column(column, definition)
        cells = column.clean_text.fill_null("").to_pylist()
        return dict(zip(self.table.row_numbers[positions].tolist(), cells, strict=True))

    def unit(self, name: str) -> Unit:
        return self.plan.dictionary[name].unit or Unit.NONE


@dataclass(frozen=True)
class CarriedChanges:
    """The changes as they apply to the new file, and the names of those that do not."""

    tables: list[pa.Table]  # one for each table given, which may now be empty
    rows: dict[int, int]  # the new file's row for each of the old one's that was matched or added
    left: dict[NotCarried, list[str]]
    retired: list[str]  # the parcels that the new file lists, and that stay retired

    def describe(self, source: str) -> Iterator[str]:
        """Yield notes for the new roll. `source` names the roll that had the changes."""
        if self.retired:
            count = formatting.pluralize(len(self.retired), "parcel")
            names = formatting.comma_list(self.retired, _MAX_NAMED)
            yield f"This file still lists {count} that {source} retired. Left out: {names}."
        for reason in NotCarried:
            if left := self.left.get(reason):
                count = formatting.pluralize(len(left), "change")
                names = formatting.comma_list(left, _MAX_NAMED)
                yield f"{count} not carried over from {source}, because {reason.value}: {names}."


def carry_changes(tables: Sequence[pa.Table], old: ParcelsFile, new: ParcelsFile) -> CarriedChanges:
    """Restate tables of changes to `old`, given in order of time, as changes to `new`."""
    changes = pa.concat_tables(tables)
    carrier = _Carrier(changes, old, new)
    carrier.match_rows()
    carrier.carry_events()
    carrier.carry_cells()
    carried, start = [], 0
    for table in tables:
        records = [carrier.carried.get(index) for index in range(start, start + len(table))]
        carried.append(pa.Table.from_pylist(list(filter(None, records)), CHANGE_SCHEMA))
        start += len(table)
    return CarriedChanges(carried, carrier.rows, dict(carrier.left), carrier.still_retired)


class _Carrier:
    """Decides on each change. Its three steps run in order, and rows are the old file's."""

    def __init__(self, changes: pa.Table, old: ParcelsFile, new: ParcelsFile) -> None:
        self.old, self.new = old, new
        self.changes = changes.to_pylist()
        self.added = set(rows_with_event(changes, ADDED).tolist())
        self.retired = set(rows_with_event(changes, RETIRED).tolist())
        self.columns = _match_columns(old, new)
        # The positions of each cell's changes, by column and row.
        self.edits: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, change in enumerate(self.changes):
            if change["column"]:
                self.edits[change["column"]][change["row"]].append(index)
        # A row has no id here if the addition of its parcel was withdrawn, so it changes nothing.
        self.ids = old.ids_of(changes["row"].unique().to_pylist()) | _added_ids(changes, old)

        self.rows: dict[int, int] = {}
        self.unmatched: dict[int, NotCarried] = {}
        self.added_again: set[int] = set()
        self.carried: dict[int, dict[str, object]] = {}  # by position among the changes
        self.left: dict[NotCarried, list[str]] = defaultdict(list)
        self.still_retired: list[str] = []

    def match_rows(self) -> None:
        """Find each changed row in the new file, or else say why not."""
        parcels = pa.array(list(self.ids.values()), pa.string())
        old_rows, new_rows = self.old.rows_of(parcels), self.new.rows_of(parcels)
        added_ids = {self.ids[row] for row in self.added}
        doubtful = []
        for row, parcel in self.ids.items():
            if row in self.added:
                continue
            if not (parcel or "").strip("-"):
                self.unmatched[row] = NotCarried.UNCERTAIN_ROW
            elif not new_rows[parcel]:
                self.unmatched[row] = NotCarried.PARCEL_ABSENT
            elif len(old_rows[parcel]) == len(new_rows[parcel]) == 1 and parcel not in added_ids:
                self.rows[row] = new_rows[parcel][0]
            else:
                doubtful.append(row)
        if doubtful:
            self._match_by_content(doubtful, old_rows, new_rows, added_ids)
        if self.added:
            self._place_added(new_rows)

    def _match_by_content(
        self,
        rows: list[int],
        old_rows: dict[str, list[int]],
        new_rows: dict[str, list[int]],
        added_ids: set[str],
    ) -> None:
        """Match a building to the only one that has its cells, before or after its edits.

        Only the columns that tell the parcel's rows apart are compared, so a new owner or prior
        value does not matter. For an id that was retired and added again, they all are.
        """
        parcels = {self.ids[row] for row in rows}
        all_old = [row for parcel in parcels for row in old_rows[parcel]]
        all_new = [row for parcel in parcels for row in new_rows[parcel]]
        before = {name: self.old.cells(name, all_old) for name in self.columns}
        after = {name: self.new.cells(other, all_new) for name, other in self.columns.items()}

        def could_be(row: int, new_row: int, names: list[str]) -> bool:
            return all(
                after[name].get(new_row) in [before[name].get(row), *self._contents(name, row)]
                for name in names
            )

        for row in rows:
            parcel = self.ids[row]
            olds, news = old_rows[parcel], new_rows[parcel]
            names = [
                name
                for name in self.columns
                if parcel in added_ids
                or len(set(map(before[name].get, olds))) > 1
                or len(set(map(after[name].get, news))) > 1
            ]
            matches = [new_row for new_row in news if could_be(row, new_row, names)]
            is_certain = len(matches) == 1 and not any(
                could_be(other, matches[0], names) for other in olds if other != row
            )
            # Retiring one row of a parcel that has since gained others would leave part of it.
            if is_certain and not (row in self.retired and len(news) > len(olds)):
                self.rows[row] = matches[0]
            else:
                self.unmatched[row] = NotCarried.UNCERTAIN_ROW

    def _place_added(self, new_rows: dict[str, list[int]]) -> None:
        """Give each added parcel a row: the new file's if it has one, or else one past its end."""
        table, ids = self.new.table, self.new.ids["parcel"]
        last_row = max([*table.row_numbers[-1:].tolist(), *(row.row for row in table.set_aside)])
        broken = {row.row for row in table.set_aside}
        retired = {self.rows[row] for row in self.retired if row in self.rows}
        added = sorted(self.added)
        unpadded = strip_leading_zeros(pa.array([self.ids[row] for row in added], pa.string()))
        has_similar = pc.is_in(unpadded, strip_leading_zeros(ids).combine_chunks()).to_pylist()
        for row, is_similar in zip(added, has_similar, strict=True):
            listed = new_rows[self.ids[row]]
            present = [new_row for new_row in listed if new_row not in retired]
            if len(present) > 1 or (is_similar and not listed):
                self.unmatched[row] = NotCarried.PARCEL_PRESENT
            elif not present:
                last_row += 1
                self.rows[row] = last_row
                self.added_again.add(row)
            elif present[0] in broken:  # its whole record replaces the broken row
                self.rows[row] = present[0]
                self.added_again.add(row)
            elif row in self.retired:  # the file's parcel may not be the one added by mistake
                self.unmatched[row] = NotCarried.PARCEL_PRESENT
            else:
                self.rows[row] = present[0]

    def carry_events(self) -> None:
        """Carry the additions and retirements."""
        for index, change in enumerate(self.changes):
            row, event = change["row"], change["new"]
            if change["column"] or row not in self.ids:
                continue
            if event == ADDED and row not in self.added_again:
                self._leave(NotCarried.PARCEL_PRESENT, row, event)
            elif row in self.rows:
                self.carried[index] = change | {"row": self.rows[row]}
                if event == RETIRED and row not in self.added:
                    self.still_retired.append(self.ids[row])
            elif self.unmatched[row] is NotCarried.PARCEL_ABSENT:
                self._leave(NotCarried.ALREADY_MADE, row, event)
            else:
                self._leave(self.unmatched[row], row, event)

    def carry_cells(self) -> None:
        for name, by_row in self.edits.items():
            before, after = self.old.cells(name, by_row), {}
            if name in self.columns:
                matched = [self.rows[row] for row in by_row if row in self.rows]
                after = self.new.cells(self.columns[name], matched)
            for row in filter(self.ids.__contains__, by_row):
                self._carry_cell(name, row, before.get(row), after.get(self.rows.get(row, -1)))

    def _carry_cell(self, name: str, row: int, before: str | None, after: str | None) -> None:
        """Carry the edits that follow the new file's content. None stands for no such cell."""
        indexes, contents = self.edits[name][row], self._contents(name, row)
        edit = f"{name} to {contents[-1] or 'blank'}"
        if row in self.unmatched:
            if row not in self.added:
                self._leave(self.unmatched[row], row, edit)
        elif name not in self.columns:
            self._leave(NotCarried.NO_COLUMN, row, edit)
        elif row in self.added_again:
            self._carry_edits(indexes)
        elif after is None:  # the row is broken
            self._leave(NotCarried.UNCERTAIN_ROW, row, edit)
        elif after == contents[-1]:
            if row not in self.added:  # the parcel is named once, and not for each of its cells
                self._leave(NotCarried.ALREADY_MADE, row, edit)
        elif after == before:
            self._carry_edits(indexes)
        elif after in contents:  # the office has entered an earlier edit, but not the last
            self._carry_edits(indexes[contents.index(after) + 1 :])
        else:
            self._leave(NotCarried.CELL_CHANGED, row, f"{edit}; the file has {after or 'a blank'}")

    def _contents(self, name: str, row: int) -> list[str]:
        """Return what each edit of a cell put in it."""
        return [self.changes[index]["new"] for index in self.edits.get(name, {}).get(row, [])]

    def _carry_edits(self, indexes: list[int]) -> None:
        for index in indexes:
            change = self.changes[index]
            place = {"row": self.rows[change["row"]], "column": self.columns[change["column"]]}
            self.carried[index] = change | place

    def _leave(self, reason: NotCarried, row: int, change: str) -> None:
        self.left[reason].append(f"{self.ids[row] or f'row {row}'} ({change})")


def _match_columns(old: ParcelsFile, new: ParcelsFile) -> dict[str, str]:
    """Return the new file's name for each of the old one's columns that it has in the same unit."""
    by_role = match_columns(new.table, new.plan.dictionary, old.plan.dictionary)
    id_parts = dict(zip(old.plan.roles.id, new.plan.roles.id, strict=True))
    names = {}
    for name in old.table.names:
        other = new.table.find(id_parts.get(name) or by_role.get(name) or name)
        if other and conversion_factor(old.unit(name), new.unit(other)) == 1:
            names[name] = other
    return names


def _added_ids(changes: pa.Table, old: ParcelsFile) -> dict[int, str]:
    """Return the id of each added row, even if it was retired later."""
    added = rows_with_event(changes, ADDED)
    is_retirement = pc.and_(pc.equal(changes["column"], ""), pc.equal(changes["new"], RETIRED))
    additions = changes.filter(np.isin(changes["row"], added) & ~np.asarray(is_retirement))
    if not len(additions):
        return {}
    records = apply_changes(old.table.take(np.empty(0, np.intp)), additions)
    ids = read_parcel_ids(records, old.plan.roles.id_expressions)
    return dict(zip(records.row_numbers.tolist(), ids.to_pylist(), strict=True))
