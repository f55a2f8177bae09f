"""Append files whose column names and formats have changed from one to the next."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import TextArray
from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as
from appraisal.tables.column import Column, nan_values
from appraisal.tables.inference import PLAIN_LOCALE, infer_column
from appraisal.tables.limits import check_shape
from appraisal.tables.names import name_key, name_suggests
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import match_regex, trim_and_encode

SOURCE_FILE = "Source file"
SOURCE_ROW = "Source row"
NamedTables = Sequence[tuple[str, Table]]
ColumnSources = dict[str, list[str | None]]  # for each appended column, its name in each file


@dataclass(frozen=True)
class AppendPlan:
    """The columns to put under another's name, and the codes to pad with zeros to some width."""

    renames: Annotated[dict[str, str], stored_as("same")] = field(default_factory=dict)
    pad_widths: Annotated[dict[str, int], stored_as("pad")] = field(default_factory=dict)


@dataclass(frozen=True)
class PartialColumn:
    """A column that only some of the files have."""

    name: str
    file_count: int
    candidates: list[str]  # columns of later files that could be this one under a new name


def align_columns(files: NamedTables, renames: dict[str, str]) -> ColumnSources:
    """Match up the files' columns. Each is named as in the last file that has it."""
    new_keys = {name_key(old): name_key(new) for old, new in renames.items()}
    latest_names = {name_key(name): name for _, table in files for name in table.names}
    columns: ColumnSources = {}
    for index, (file_name, table) in reversed(list(enumerate(files))):
        for name in table.names:
            key = new_keys.get(name_key(name), name_key(name))
            sources = columns.setdefault(latest_names.get(key, name), [None] * len(files))
            if sources[index]:
                raise AppraisalError(
                    f"{file_name} has both {sources[index]} and {name}, so they cannot be merged."
                )
            sources[index] = name
    return columns


def find_partial_columns(files: NamedTables) -> list[PartialColumn]:
    """Return the columns that some files lack. Two can be the same only if no file has both."""
    presence = {
        name: {index for index, source in enumerate(sources) if source}
        for name, sources in align_columns(files, {}).items()
        if not all(sources)
    }
    columns = []
    for name, in_files in presence.items():
        candidates = [
            other
            for other, other_files in presence.items()
            if in_files.isdisjoint(other_files) and max(other_files) > max(in_files)
        ]
        columns.append(PartialColumn(name, len(in_files), candidates))
    return columns


def suggest_renames(files: NamedTables) -> dict[str, str]:
    """Return the later name of each column that seems to have been renamed."""
    pairs = [
        (_name_similarity(column.name, candidate), column.name, candidate)
        for column in find_partial_columns(files)
        for candidate in column.candidates
    ]
    renames: dict[str, str] = {}
    for similarity, old, new in sorted(pairs, reverse=True):
        if similarity >= 0.5 and not {old, new} & {*renames, *renames.values()}:
            renames[old] = new
    return renames


def _name_similarity(first: str, second: str) -> float:
    """Return 0 to 1, ignoring what abbreviations drop, so that Nr_of_rms is like Rooms."""
    droppable = re.compile(r"^(nr|no|num|number)of|[aeiou\W]")
    consonants = [droppable.sub("", name_key(name)) for name in (first, second)]
    return difflib.SequenceMatcher(None, consonants[0], consonants[1]).ratio()


def suggest_pad_widths(files: NamedTables, renames: dict[str, str]) -> dict[str, int]:
    """Return the width of each code column that has lost its leading zeros in some files."""
    widths = {}
    for name, sources in align_columns(files, renames).items():
        pairs = zip(files, sources, strict=True)
        parts = [table.column_uncached(source) for (_, table), source in pairs if source]
        texts = [part.raw_text for part in parts if part.kind == "text" and part.raw_text]
        if not any(match_regex(cells, "^0").any() for cells in texts):
            continue
        codes = [_numeric_codes(part.text) for part in parts]
        padded = [cells.filter(pc.starts_with(cells, "0")) for cells in codes]
        lengths = pc.binary_length(pa.concat_arrays(padded))
        width = pc.mode(lengths)[0]["mode"].as_py() if len(lengths) else 0
        for file_codes, file_padded in zip(codes, padded, strict=True):
            shortest = pc.min(pc.binary_length(file_codes)).as_py() or width
            if shortest < width and not len(file_padded):
                widths[name] = width
    return widths


def _numeric_codes(cells: TextArray) -> TextArray:
    return cells.filter(pc.and_(pc.ascii_is_decimal(cells), pc.not_equal(cells, "0")))


def append_tables(files: NamedTables, plan: AppendPlan) -> Table:
    """Return the files' rows in one table, with each row's source file and source row."""
    columns = align_columns(files, plan.renames)
    for name in (SOURCE_FILE, SOURCE_ROW):
        columns.setdefault(name, [None] * len(files))
    row_count = sum(len(table) for _, table in files)
    check_shape(row_count, len(columns))

    def load_part(name: str, file_name: str, table: Table, source: str | None) -> Column:
        if source:
            return table.column_uncached(source)
        if name == SOURCE_ROW:
            return Column(name, "number", table.row_numbers.astype(np.float64))
        cell = pa.scalar(file_name if name == SOURCE_FILE else None, pa.string())
        return Column(name, "text", nan_values(len(table)), pa.repeat(cell, len(table)))

    def load(name: str) -> Column:
        pairs = zip(files, columns[name], strict=True)
        parts = [load_part(name, file_name, table, source) for (file_name, table), source in pairs]
        kinds = {part.kind for part in parts if not _is_empty(part)}
        is_id = "text" in kinds and "date" not in kinds and name_suggests(name, "id")
        cells = pa.concat_arrays([part.text if is_id else part.clean_text for part in parts])
        width = plan.pad_widths.get(name)
        if width:
            cells = pc.if_else(pc.ascii_is_decimal(cells), pc.utf8_lpad(cells, width, "0"), cells)
        kind = kinds.pop() if len(kinds) == 1 and not width else None
        return infer_column(name, trim_and_encode(cells), PLAIN_LOCALE, kind)

    set_aside: list[SetAsideRow] = []  # numbered after the records, having no place among them
    for file_name, table in files:
        for row in table.set_aside:
            reason = f"{row.reason} (row {row.row} of {file_name})"
            set_aside.append(SetAsideRow(row_count + 2 + len(set_aside), reason, (), row.broken))
    notes = tuple(_describe_append(files, plan, columns))
    skipped = sum(table.skipped_lines for _, table in files)
    return Table(tuple(columns), np.arange(row_count) + 2, load, tuple(set_aside), notes, skipped)


def _is_empty(column: Column) -> bool:
    if column.raw_text is None:
        return bool(np.isnan(column.values).all())
    return bool(column.raw_text.null_count == len(column))


def _describe_append(files: NamedTables, plan: AppendPlan, columns: ColumnSources) -> Iterator[str]:
    sizes = [f"{file_name} ({len(table):,})" for file_name, table in files]
    yield f"Appended: {formatting.comma_list(sizes, 50)}."
    for old, new in plan.renames.items():
        yield f"{old} was merged into {new}."
    for name, width in plan.pad_widths.items():
        yield f"Shorter codes in {name} got their leading zeros back, to {width} digits."
    for name, sources in columns.items():
        lacking = [files[index][0] for index, source in enumerate(sources) if not source]
        if 0 < len(lacking) < len(files):
            yield f"{name} is blank for {formatting.comma_list(lacking, 3)}, which lack it."
