"""A table whose columns are typed or loaded only when something asks for them."""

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
_FEW_ROWS = 2_000  # threads would cost more than they save
_THREADS = min(os.cpu_count() or 1, 4)


def in_parallel(work: Callable[[str], T], names: Sequence[str]) -> Iterator[T]:
    """Work on several columns at once, in order. Arrow and NumPy run outside the GIL."""
    pool = ThreadPoolExecutor(_THREADS)
    try:
        yield from pool.map(work, names)
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class SetAside:
    """A row of the file that is not used as a record."""

    row: int
    reason: str
    cells: tuple[str, ...]
    broken: bool = False  # meant as a record, but its cells cannot be trusted


@dataclass(frozen=True, eq=False)
class Table:
    names: tuple[str, ...]
    row_numbers: IntArray  # as a spreadsheet would number the file's rows
    load: Callable[[str], Column]
    set_aside: tuple[SetAside, ...] = ()
    notes: tuple[str, ...] = ()
    passed_over: int = 0  # lines that the import settings leave out
    _loaded: dict[str, Column] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str) -> str | None:
        """The table's own spelling of a column's name."""
        if name in self.names:
            return name
        alike = [own for own in self.names if name_key(own) == name_key(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> Column:
        own = self.find(name)
        if own is None:
            hint = formatting.did_you_mean(name, self.names)
            hint = hint or f" The columns are {formatting.comma_list(self.names, 12)}."
            raise AppraisalError(f'There is no column "{name}".{hint}')
        if own not in self._loaded:
            self._loaded[own] = self.load(own)
        return self._loaded[own]

    def glance(self, name: str) -> Column:
        """A column that is not kept, for work that passes once over every column."""
        own = self.find(name)
        return self.load(own) if own and own not in self._loaded else self.column(name)

    def preload(self, names: Sequence[str]) -> None:
        list((in_parallel if len(self) > _FEW_ROWS else map)(self.column, names))

    def take(self, rows: IntArray) -> "Table":
        return Table(self.names, self.row_numbers[rows], lambda name: self.column(name).take(rows))

    def with_columns(self, columns: Sequence[Column]) -> "Table":
        """The table with these columns added, or in place of its own of the same names."""
        given = {column.name: column for column in columns}
        return self.deriving(list(given), given.__getitem__)

    def deriving(self, names: Sequence[str], make: Callable[[str], Column]) -> "Table":
        """Likewise, for columns that are made only if something asks for them."""
        added = {self.find(name) or name: name for name in names}
        return replace(
            self,
            names=tuple(dict.fromkeys([*self.names, *added])),
            load=lambda name: make(added[name]) if name in added else self.column(name),
        )

    def renamed(self, names: Mapping[str, str]) -> "Table":
        own = {names.get(name, name): name for name in self.names}
        if len(own) < len(self.names):
            raise AppraisalError("Two columns were given the same name. Change one.")
        return replace(self, names=tuple(own), load=lambda n: replace(self.load(own[n]), name=n))

    def noting(self, notes: Sequence[str]) -> "Table":
        return replace(self, notes=(*notes, *self.notes))

    def with_aliases(self, aliases: Mapping[str, str]) -> "Table":
        """The table with each key as another name for the column that it maps to."""
        return self.with_columns([replace(self.column(own), name=n) for n, own in aliases.items()])

    def remarks(self) -> list[str]:
        """All that the user should be told about how the file was read."""
        return remarks_on(self.notes, self.set_aside, self.passed_over)


def remarks_on(notes: Sequence[str], set_aside: Sequence[SetAside], passed_over: int) -> list[str]:
    rows: dict[str, list[str]] = {}
    for aside in set_aside:
        rows.setdefault(aside.reason, []).append(str(aside.row))
    skipped = formatting.pluralize(passed_over, "line")
    return [
        *notes,
        *[f"The import settings leave out {skipped}."] * bool(passed_over),
        *(
            f"Row {found[0]} is set aside: it {reason}."
            if len(found) == 1
            else f"Rows {formatting.comma_list(found)} are set aside: each {reason}."
            for reason, found in rows.items()
        ),
    ]
