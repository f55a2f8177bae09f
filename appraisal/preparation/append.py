"""Append files whose column names and formats have changed from one to the next."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import TextArray
from appraisal.dictionary.applying import convert_unit, require_conversion
from appraisal.dictionary.definitions import NO_DICTIONARY, ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import ROLES, Meaning, Unit
from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as
from appraisal.tables.column import Column, nan_values
from appraisal.tables.inference import PLAIN_LOCALE, infer_column
from appraisal.tables.limits import check_shape
from appraisal.tables.names import name_key
from appraisal.tables.table import SetAsideRow, Table
from appraisal.tables.text import match_regex, trim_and_encode

SOURCE_FILE = "Source file"
SOURCE_ROW = "Source row"
_COMPARED_ROLES = (*ROLES, Meaning.PARCEL_ID)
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


@dataclass(frozen=True)
class UnitConversion:
    """One file's part of an appended column, which is in another unit than the column."""

    column: str
    file_index: int
    file_name: str
    definition: ColumnDefinition  # in that file
    unit: Unit

    def apply(self, part: Column) -> Column:
        # A marker such as 9999 could not be recognized once it was multiplied.
        is_marker = part.levels().positions_in(self.definition.unknown) >= 0
        return convert_unit(part.with_unknown(is_marker), self.definition.unit, self.unit)

    def describe(self) -> str:
        name, unit = self.definition.name, self.definition.unit
        return f"{name} in {self.file_name} is converted from {unit} to {self.unit}."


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


def suggest_renames(
    files: NamedTables, dictionaries: Sequence[DataDictionary] = ()
) -> dict[str, str]:
    """Return the later name of each column that seems to have been renamed."""
    meanings = {c.name: c.meaning for dictionary in dictionaries for c in dictionary.columns}

    def likeness(old: str, new: str) -> float:
        if meanings.get(old) in _COMPARED_ROLES and meanings.get(new) in _COMPARED_ROLES:
            return 2 if meanings[old] is meanings[new] else 0  # whatever their names
        return _name_similarity(old, new)

    pairs = [
        (likeness(column.name, candidate), column.name, candidate)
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


def _definitions(
    sources: list[str | None], dictionaries: Sequence[DataDictionary]
) -> dict[int, ColumnDefinition]:
    """Return an appended column's definition in each file that has one, by the file's index."""
    pairs = enumerate(zip(sources, dictionaries, strict=True))
    return {i: dictionary[name] for i, (name, dictionary) in pairs if name and name in dictionary}


def find_conversions(
    files: NamedTables, plan: AppendPlan, dictionaries: Sequence[DataDictionary]
) -> list[UnitConversion]:
    """Return the conversions that appending needs. Refuses units that measure different things."""
    conversions = []
    for name, sources in align_columns(files, plan.renames).items():
        definitions = _definitions(sources, dictionaries)
        units = [definition.unit for definition in definitions.values() if definition.unit]
        for index, definition in definitions.items():
            if definition.unit and definition.unit is not units[-1]:
                require_conversion(name, definition.unit, units[-1])
                conversions.append(
                    UnitConversion(name, index, files[index][0], definition, units[-1])
                )
    return conversions


def appended_dictionary(
    files: NamedTables, plan: AppendPlan, dictionaries: Sequence[DataDictionary]
) -> DataDictionary:
    """Return the files' definitions for the appended table. The last file's word counts most."""
    by_last_file: dict[int, list[ColumnDefinition]] = {}
    for name, sources in align_columns(files, plan.renames).items():
        if definitions := _definitions(sources, dictionaries):
            merged = _merge_definitions(name, list(definitions.values()))
            by_last_file.setdefault(max(definitions), []).append(merged)
    dictionary = NO_DICTIONARY
    for index in sorted(by_last_file):
        dictionary = dictionary.updated(by_last_file[index])
    return dictionary


def _merge_definitions(name: str, definitions: Sequence[ColumnDefinition]) -> ColumnDefinition:
    with_unit = [definition for definition in definitions if definition.unit]
    last = (with_unit or definitions)[-1]  # its limits are in the appended column's unit
    alike = [definition for definition in definitions if definition.unit == last.unit]
    return replace(
        last,
        name=name,
        meaning=definitions[-1].meaning,
        id_part=definitions[-1].id_part,
        unknown=tuple(dict.fromkeys(marker for item in alike for marker in item.unknown)),
        zero_for=tuple(dict.fromkeys(level for item in definitions for level in item.zero_for)),
        levels={code: label for item in definitions for code, label in item.levels.items()},
    )


def append_tables(
    files: NamedTables, plan: AppendPlan, dictionaries: Sequence[DataDictionary] = ()
) -> Table:
    """Return the files' rows in one table, with each row's source file and source row.

    Given each file's dictionary, a quantity is converted to its unit in the last file.
    """
    dictionaries = dictionaries or [NO_DICTIONARY] * len(files)
    columns = align_columns(files, plan.renames)
    conversions = find_conversions(files, plan, dictionaries)
    merged = appended_dictionary(files, plan, dictionaries)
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
        for conversion in (item for item in conversions if item.column == name):
            parts[conversion.file_index] = conversion.apply(parts[conversion.file_index])
        kinds = {part.kind for part in parts if not _is_empty(part)}
        is_id = (
            "text" in kinds and "date" not in kinds and merged[name].meaning is Meaning.PARCEL_ID
        )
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
    notes = (*_describe_append(files, plan, columns), *(item.describe() for item in conversions))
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
