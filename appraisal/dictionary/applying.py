"""Read a table as its dictionary says: codes as text, quantities as numbers, unknowns as blank."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, IntArray
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS, ROLES, Meaning, Unit, conversion_factor
from appraisal.errors import AppraisalError
from appraisal.tables.column import Column
from appraisal.tables.levels import Levels, level_as_number
from appraisal.tables.table import Table

# Converted numbers keep nine decimals, so that 0.1 acres is 4,356 square feet and not a hair more.
CONVERSION_SCALE = 1e9
_MATCHED_ROLES = sorted(CHARACTERISTICS.intersection(ROLES) | {Meaning.LATITUDE, Meaning.LONGITUDE})


def apply_dictionary(table: Table, dictionary: DataDictionary) -> Table:
    """Return the table with each defined column read by its definition, when it is first used."""

    def read(name: str) -> Column:
        definition = dictionary[name]
        column = retype_column(table.column_uncached(name), definition)
        if not definition.marks_unknown:
            return column
        unknown = unknown_cells(column, definition)
        class_name = dictionary.find(Meaning.PROPERTY_CLASS)
        if definition.zero_for and class_name and table.find(class_name) and unknown.any():
            in_class = table.column(class_name).levels().positions_in(definition.zero_for) >= 0
            unknown &= ~(in_class & is_zero_or_one(column))
        return column.with_unknown(unknown)

    return table.with_lazy_columns([name for name in table.names if name in dictionary], read)


def retype_column(column: Column, definition: ColumnDefinition) -> Column:
    """Return the column as a date, a quantity or a code, as its definition says."""
    if definition.meaning is Meaning.SALE_DATE and column.kind == "number":
        return replace(column, kind="date", values=column.days(), raw_text=column.text)
    if definition.is_code is False and column.kind == "text" and not definition.id_part:
        return replace(column, kind="number")
    if definition.is_code and column.kind == "number" and definition.meaning in CHARACTERISTICS:
        return replace(column, kind="text")
    return column


def is_zero_or_one(column: Column) -> BoolArray:
    """Return the cells that may mean "none". Some systems refuse a size of 0, so 1 is typed."""
    return np.asarray((column.values == 0) | (column.values == 1))


def unknown_cells(column: Column, definition: ColumnDefinition) -> BoolArray:
    """Return the cells that are outside the plausible range, or hold a marker for unknown."""
    unknown = np.zeros(len(column), bool)
    if definition.minimum is not None and column.kind != "date":
        unknown |= column.values < definition.minimum
    if definition.maximum is not None and column.kind != "date":
        unknown |= column.values > definition.maximum
    if definition.unknown and column.kind == "number" and column.raw_text is None:
        unknown |= np.isin(column.values, marker_numbers(definition))  # far quicker than levels
    elif definition.unknown:
        levels = column.levels() if column.kind != "date" else _date_levels(column)
        unknown |= levels.positions_in(definition.unknown) >= 0
    return unknown


def marker_numbers(definition: ColumnDefinition) -> list[float]:
    """Return the markers for unknown that are numbers."""
    return [number for number in map(level_as_number, definition.unknown) if number is not None]


def _date_levels(column: Column) -> Levels:
    """Return the dates as YYYY-MM-DD, however the file spells them."""
    return replace(column, raw_text=column.clean_text).levels()


def describe_unknown_cells(table: Table, dictionary: DataDictionary) -> list[str]:
    """Return a sentence for each column of a file that has cells which are taken as unknown."""
    applied = apply_dictionary(table, dictionary)
    names = [column.name for column in dictionary.columns if column.marks_unknown]
    columns = [applied.column_uncached(name) for name in names if table.find(name)]
    return [text for column in columns if (text := describe_unknown(column, table.row_numbers))]


def describe_unknown(column: Column, row_numbers: IntArray) -> str:
    """Return a sentence that counts and names a column's unknown cells, or "" if it has none."""
    rows = np.flatnonzero(column.unknown())
    if not len(rows):
        return ""
    cells = column.as_written.take(rows).clean_text.unique()
    values = formatting.comma_list(cells[:4].to_pylist(), total=len(cells))
    first_rows = [str(number) for number in np.sort(row_numbers[rows])[:3]]
    where = formatting.comma_list(first_rows, total=len(rows))
    noun = "rows" if len(rows) > 1 else "row"
    return f"{column.name} is taken as unknown where it is {values}: {noun} {where}."


def match_columns(table: Table, source: DataDictionary, target: DataDictionary) -> dict[str, str]:
    """Return the table's name for each column of `target` that it has, by name or else by role."""
    original_names = {name: name for name in table.names if name in target}
    for role in _MATCHED_ROLES:
        wanted, present = target.find(role), table.find(source.find(role) or "")
        if wanted and present and not table.find(wanted):
            original_names[wanted] = present
    return original_names


def conform_table(
    table: Table,
    source: DataDictionary,
    target: DataDictionary,
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Return a table that `source` describes, read so that `target` describes it.

    It gets the units of `target`, and its names for the roles, such as the lot size, that the
    table has under another name. `aliases` match more of its names to the table's. What either
    dictionary calls unknown is blank.
    """
    original_names = {**match_columns(table, source, target), **(aliases or {})}
    as_read = apply_dictionary(table, source)

    def convert(name: str) -> Column:
        column = as_read.column(original_names[name])
        if (present := source.get(column.name)) and (wanted := target.get(name)):
            column = convert_unit(column, present.unit, wanted.unit)
        return replace(column, name=name)

    return apply_dictionary(as_read.with_lazy_columns(list(original_names), convert), target)


def convert_unit(column: Column, source: Unit | None, target: Unit | None) -> Column:
    factor = require_conversion(column.name, source or Unit.NONE, target or Unit.NONE)
    return column if factor == 1 else _scaled(column, factor)


def require_conversion(name: str, source: Unit, target: Unit) -> float:
    """Return the factor between a column's units. Refuses units that measure different things."""
    factor = conversion_factor(source, target)
    if factor is None:
        raise AppraisalError(
            f"{name} is in {source} in one file, and in {target} in the other. "
            "Correct the unit in one of their dictionaries."
        )
    return factor


def _scaled(column: Column, factor: float) -> Column:
    """Multiply a column. An unreadable or unknown cell keeps its text, so that it can be named."""
    values = np.floor(column.numbers() * factor * CONVERSION_SCALE + 0.5) / CONVERSION_SCALE
    # An edit rebuilds a column from `as_written`, so the known cells must be converted there too.
    written, unknown = column.as_written, column.unknown()
    scaled = Column(column.name, "number", np.where(unknown, written.values, values))
    no_number = np.isnan(scaled.values)
    if written.raw_text is not None and np.count_nonzero(no_number) > written.raw_text.null_count:
        scaled = replace(scaled, raw_text=pc.if_else(no_number, written.text, scaled.text))
    return scaled.with_unknown(unknown)
