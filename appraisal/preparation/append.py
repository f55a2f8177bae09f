"""Stack files whose headers and formats have drifted."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import TextArray
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column, no_values
from appraisal.tables.inference import PLAIN, infer_column
from appraisal.tables.limits import check_shape
from appraisal.tables.names import name_key, suggests
from appraisal.tables.table import SetAside, Table
from appraisal.tables.text import compact, matches

SOURCE_FILE, SOURCE_ROW = "Source file", "Source row"
Files = Sequence[tuple[str, Table]]


@dataclass(frozen=True)
class Append:
    same: dict[str, str] = field(default_factory=dict)  # a column: the name that it goes under
    pad: dict[str, int] = field(default_factory=dict)  # a column of codes: their width with zeros


def columns_of(files: Files, same: dict[str, str]) -> dict[str, list[str | None]]:
    """Each column of the stack, named as the last file has it, with each file's own name for it."""
    merged = {name_key(name): name_key(other) for name, other in same.items()}
    found: dict[str, list[str | None]] = {}
    titles = {name_key(name): name for _, table in files for name in table.names}
    for at, (file, table) in reversed(list(enumerate(files))):
        for name in table.names:
            key = merged.get(name_key(name), name_key(name))
            own = found.setdefault(titles.get(key, name), [None] * len(files))
            if own[at]:
                raise AppraisalError(f"{file} has both {own[at]} and {name}, so they are not one.")
            own[at] = name
    return found


def likely_matches(files: Files) -> dict[str, str]:
    """Columns that seem to have been renamed, each with its later name."""
    columns = columns_of(files, {})
    partial = {name: {at for at, own in enumerate(owns) if own} for name, owns in columns.items()}
    pairs = sorted(
        (_likeness(name, other), name, other)
        for name, in_files in partial.items()
        if len(in_files) < len(files)
        for other, in_others in partial.items()
        if not in_files & in_others and max(in_files) < max(in_others)
    )
    same: dict[str, str] = {}
    for likeness, name, other in reversed(pairs):
        if likeness >= 0.5 and not {name, other} & {*same, *same.values()}:
            same[name] = other
    return same


def _likeness(one: str, other: str) -> float:
    """Vowels and filler words are what abbreviations drop: Nr_of_rms is Rooms."""
    first, second = (
        re.sub(r"^(nr|no|num|number)of|[aeiou\W]", "", name_key(n)) for n in (one, other)
    )
    return difflib.SequenceMatcher(None, first, second).ratio()


def lost_zeros(files: Files, same: dict[str, str]) -> dict[str, int]:
    """Columns of codes that have leading zeros in some files, and are shorter in others."""
    widths = {}
    for name, owns in columns_of(files, same).items():
        parts = [table.glance(own) for (_, table), own in zip(files, owns, strict=True) if own]
        if any(p.kind == "text" and p.spelling and matches(p.spelling, "^0").any() for p in parts):
            digits = [_digits(part.text) for part in parts]
            zeros = [cells.filter(pc.starts_with(cells, "0")) for cells in digits]
            lengths = pc.binary_length(pa.concat_arrays(zeros))
            width = pc.mode(lengths)[0]["mode"].as_py() if len(lengths) else 0
            shortest = (pc.min(pc.binary_length(cells)).as_py() or width for cells in digits)
            if any(n < width and not len(z) for n, z in zip(shortest, zeros, strict=True)):
                widths[name] = width
    return widths


def _digits(cells: TextArray) -> TextArray:
    return cells.filter(pc.and_(pc.ascii_is_decimal(cells), pc.not_equal(cells, "0")))


def append_tables(files: Files, plan: Append) -> Table:
    columns = columns_of(files, plan.same)
    for name in (SOURCE_FILE, SOURCE_ROW):
        columns.setdefault(name, [None] * len(files))
    size = sum(len(table) for _, table in files)
    check_shape(size, len(columns))

    def part(name: str, file: str, table: Table, own: str | None) -> Column:
        if own:
            return table.glance(own)
        if name == SOURCE_ROW:
            return Column(name, "number", table.row_numbers.astype(np.float64))
        text = pa.repeat(pa.scalar(file if name == SOURCE_FILE else None, pa.string()), len(table))
        return Column(name, "text", no_values(len(table)), text)

    def load(name: str) -> Column:
        parts = [part(name, *file, own) for file, own in zip(files, columns[name], strict=True)]
        kinds = {each.kind for each in parts if not _is_empty(each)}
        as_written = "text" in kinds and "date" not in kinds and suggests(name, "id")
        cells = pa.concat_arrays([each.text if as_written else each.clean_text for each in parts])
        if name in plan.pad:
            padded = pc.utf8_lpad(cells, plan.pad[name], "0")
            cells = pc.if_else(pc.ascii_is_decimal(cells), padded, cells)
        kind = kinds.pop() if len(kinds) == 1 and not plan.pad.get(name) else None
        return infer_column(name, compact(cells), PLAIN, kind)

    return Table(
        tuple(columns),
        np.arange(size) + 2,
        load,
        tuple(_set_aside(files)),
        tuple(_notes(files, plan, columns)),
        sum(table.passed_over for _, table in files),
    )


def _is_empty(column: Column) -> bool:
    if column.spelling is None:
        return bool(np.isnan(column.values).all())
    return bool(column.spelling.null_count == len(column))


def _set_aside(files: Files) -> Iterator[SetAside]:
    """Numbered after the records, since the stack has no place for them among those."""
    row = sum(len(table) for _, table in files) + 1
    for file, table in files:
        for aside in table.set_aside:
            row += 1
            yield SetAside(row, f"{aside.reason} (row {aside.row} of {file})", (), aside.broken)


def _notes(files: Files, plan: Append, columns: dict[str, list[str | None]]) -> Iterator[str]:
    yield "Appended: " + formatting.comma_list([f"{f} ({len(t):,})" for f, t in files], 50) + "."
    for name, other in plan.same.items():
        yield f"{name} went under {other}."
    for name, width in plan.pad.items():
        yield f"Shorter codes in {name} got their leading zeros back, to {width} digits."
    for name, owns in columns.items():
        lacking = [file for (file, _), own in zip(files, owns, strict=True) if not own]
        if 0 < len(lacking) < len(files):
            yield f"{name} is blank for {formatting.comma_list(lacking, 3)}, which lack it."
