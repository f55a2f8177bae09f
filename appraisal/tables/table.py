"""A table whose columns are parsed or loaded only when they are first used."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.names import name_key

T = TypeVar("T")
_MAX_ROWS_WITHOUT_THREADS = 2_000  # up to here, threads cost more than they save
_THREADS = min(os.cpu_count() or 1, 4)


def map_in_threads(function: Callable[[str], T], names: Sequence[str]) -> Iterator[T]:
    """Yield function(name) for each name, in order. Arrow and NumPy run outside the GIL."""
    pool = ThreadPoolExecutor(_THREADS)
    try:
        yield from pool.map(function, names)
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class SetAsideRow:
    """A row of the file that is not used as a record, such as a total."""

    row: int
    reason: str  # completes a sentence that starts "Row 12"
    cells: tuple[str, ...]
    broken: bool = False  # it was meant as a record, but its cells cannot be trusted


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length. `load` makes a column, which the table then caches."""

    names: tuple[str, ...]
    row_numbers: IntArray  # as a spreadsheet would number the file's rows
    load: Callable[[str], Column]
    set_aside: tuple[SetAsideRow, ...] = ()
    notes: tuple[str, ...] = ()
    skipped_lines: int = 0  # the number of lines that the import settings leave out
    _cache: dict[str, Column] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str) -> str | None:
        """Return the table's spelling of a name, or None unless exactly one column matches."""
        if name in self.names:
            return name
        candidates = [other for other in self.names if name_key(other) == name_key(name)]
        return candidates[0] if len(candidates) == 1 else None

    def column(self, name: str) -> Column:
        """Return a column, whatever the case and spacing of `name`, and cache it."""
        exact_name = self.find(name)
        if exact_name is None:
            hint = formatting.did_you_mean(name, self.names)
            hint = hint or f" The columns are {formatting.comma_list(self.names, 12)}."
            raise AppraisalError(f'There is no column "{name}".{hint}')
        if exact_name not in self._cache:
            self._cache[exact_name] = self.load(exact_name)
        return self._cache[exact_name]

    def column_uncached(self, name: str) -> Column:
        """Return a column without caching it, to save memory in one pass over every column."""
        exact_name = self.find(name)
        if exact_name and exact_name not in self._cache:
            return self.load(exact_name)
        return self.column(name)

    def preload(self, names: Sequence[str]) -> None:
        """Cache these columns now, in parallel if the table is large."""
        mapper = map_in_threads if len(self) > _MAX_ROWS_WITHOUT_THREADS else map
        list(mapper(self.column, names))

    def take(self, rows: IntArray) -> "Table":
        """Return the rows at these positions, without the notes or the rows set aside."""
        return Table(self.names, self.row_numbers[rows], lambda name: self.column(name).take(rows))

    def with_columns(self, columns: Sequence[Column]) -> "Table":
        """Return the table with these columns added. Each replaces any column of its name."""
        by_name = {column.name: column for column in columns}
        return self.with_lazy_columns(list(by_name), by_name.__getitem__)

    def with_lazy_columns(self, names: Sequence[str], make: Callable[[str], Column]) -> "Table":
        """Return the table with columns added or replaced, which `make` builds on first use."""
        added = {self.find(name) or name: name for name in names}
        return replace(
            self,
            names=tuple(dict.fromkeys([*self.names, *added])),
            load=lambda name: make(added[name]) if name in added else self.column(name),
        )

    def with_names(self, new_names: Mapping[str, str]) -> "Table":
        """Return the table with some columns renamed. The mapping's keys are the old names."""
        old = {new_names.get(name, name): name for name in self.names}
        if len(old) < len(self.names):
            raise AppraisalError("Two columns were given the same name. Change one.")
        return replace(
            self, names=tuple(old), load=lambda name: replace(self.load(old[name]), name=name)
        )

    def with_notes(self, notes: Sequence[str]) -> "Table":
        return replace(self, notes=(*notes, *self.notes))

    def remarks(self) -> list[str]:
        """Return all that the user should be told about how the file was read."""
        return reading_remarks(self.notes, self.set_aside, self.skipped_lines)


def reading_remarks(
    notes: Sequence[str], set_aside: Sequence[SetAsideRow], skipped_lines: int
) -> list[str]:
    """Return the notes, then sentences on the skipped lines and on the rows set aside."""
    remarks = list(notes)
    if skipped_lines:
        lines = formatting.pluralize(skipped_lines, "line")
        remarks.append(f"The import settings leave out {lines}.")
    rows_by_reason: dict[str, list[str]] = {}
    for row in set_aside:
        rows_by_reason.setdefault(row.reason, []).append(str(row.row))
    for reason, rows in rows_by_reason.items():
        if len(rows) == 1:
            remarks.append(f"Row {rows[0]} is set aside: it {reason}.")
        else:
            remarks.append(f"Rows {formatting.comma_list(rows)} are set aside: each {reason}.")
    return remarks
