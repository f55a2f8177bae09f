"""What the dictionary's table and the audit trail say about each column."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np
from django.utils.text import Truncator

from appraisal import formatting
from appraisal.dictionary import (
    CHARACTERISTICS,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    apply_dictionary,
)
from appraisal.tables import MAX_CATEGORY_LEVELS, Table, format_plain_number
from models_app.datasets.models.dataset import Dataset

_EXAMPLE_ROWS = 500
_EXAMPLES = 3
_LISTED = 4


@dataclass(frozen=True)
class DefinitionEffect:
    """The cells that a definition makes unknown, and the codes that its labels miss."""

    unknown_count: int = 0
    unknown_values: str = ""
    unlabeled_codes: str = ""


@dataclass(frozen=True)
class ColumnSummary:
    """A row of the dictionary's table."""

    position: int  # in the file
    definition: ColumnDefinition
    label: str
    examples: list[str]
    effect: DefinitionEffect
    is_used: bool  # by a model, by default
    is_changed: bool

    @property
    def meaning(self) -> str:
        definition = self.definition
        also_id = definition.id_part and definition.meaning is not Meaning.PARCEL_ID
        return f"{definition.meaning.label}, in the id" if also_id else definition.meaning.label

    @property
    def kind(self) -> str:
        return describe_kind(self.definition)

    @property
    def range(self) -> str:
        return describe_range(self.definition)

    @property
    def zero_for(self) -> str:
        return formatting.comma_list(self.definition.zero_for, _LISTED)


def describe_kind(definition: ColumnDefinition) -> str:
    if definition.is_code is None:
        return ""
    if definition.is_code:
        return "Code"
    return f"Quantity, {definition.unit}" if definition.unit else "Quantity"


def limit_text(limit: float | None) -> str:
    """Return a limit as it is typed. One that was cleared is stored as infinite."""
    return "" if limit is None or math.isinf(limit) else format_plain_number(limit)


def describe_range(definition: ColumnDefinition) -> str:
    low, high = limit_text(definition.minimum), limit_text(definition.maximum)
    if low and high:
        return f"{low} to {high}"
    if low:
        return f"{low} or more"
    return f"{high} or less" if high else ""


def describe_definition(definition: ColumnDefinition) -> str:
    """Return a whole definition as a line of the audit trail."""
    labels = ""
    if definition.levels:  # they may be thousands, so a checksum shows that some have changed
        checksum = zlib.crc32(repr(sorted(definition.levels.items())).encode())
        labels = f"{formatting.pluralize(len(definition.levels), 'code label')} ({checksum:08x})"
    parts = [
        definition.meaning.value,
        f"part {definition.id_part} of the id" if definition.id_part else "",
        f"labeled {definition.label}" if definition.label else "",
        describe_kind(definition).lower(),
        describe_range(definition),
        f"unknown if {', '.join(definition.unknown)}" if definition.unknown else "",
        f"0 is real for {', '.join(definition.zero_for)}" if definition.zero_for else "",
        labels,
    ]
    return "; ".join(filter(None, parts))


def summarize_columns(
    dataset: Dataset, table: Table, dictionary: DataDictionary, start: DataDictionary
) -> list[ColumnSummary]:
    """Return a row for each column. Those doubted at the `start` are first, and stay so."""
    examples = dataset.cached("examples", lambda: _example_cells(dataset, table))
    effects = _cached_effects(dataset, table, start, start.columns)
    class_name = dictionary.find(Meaning.PROPERTY_CLASS)
    same_class = class_name == start.find(Meaning.PROPERTY_CLASS)
    changed = [c for c in dictionary.columns if c != start[c.name]]
    to_recount = [c for c in dictionary.columns if c.zero_for and not same_class] + changed
    effects = effects | _cached_effects(dataset, table, dictionary, tuple(to_recount))
    rows = []
    for position, profile in enumerate(dataset.profile.columns):
        name = profile.name
        definition = dictionary[name]
        row = ColumnSummary(
            position=position,
            definition=definition,
            label=dictionary.label(name),
            examples=examples[name] or [profile.span],
            effect=effects[name],
            is_used=definition.meaning in CHARACTERISTICS and profile.distinct > 1,
            is_changed=replace(definition, doubt="") != replace(start[name], doubt=""),
        )
        rows.append(row)
    return sorted(rows, key=lambda row: not start[row.definition.name].doubt)


def _example_cells(dataset: Dataset, table: Table) -> dict[str, list[str]]:
    """Return a few different cells of each column, from across the first group of rows."""
    with dataset.table(around_row=table.row_numbers[:1]) as top:
        rows = np.arange(0, len(top), len(top) // _EXAMPLE_ROWS + 1)
        examples = {}
        for name in top.names:
            cells = top.column_uncached(name).take(rows).text.drop_null().unique()
            spaced = cells[:: max(len(cells) // _EXAMPLES, 1)][:_EXAMPLES]
            examples[name] = [Truncator(cell).chars(22) for cell in spaced.to_pylist()]
    return examples


def _cached_effects(
    dataset: Dataset,
    table: Table,
    dictionary: DataDictionary,
    columns: tuple[ColumnDefinition, ...],
) -> dict[str, DefinitionEffect]:
    def compute() -> dict[str, DefinitionEffect]:
        applied = apply_dictionary(table, dictionary)
        return {column.name: _effect_of(column, applied) for column in columns}

    return dataset.cached(("effects", columns, dictionary.find(Meaning.PROPERTY_CLASS)), compute)


def _effect_of(definition: ColumnDefinition, applied: Table) -> DefinitionEffect:
    if not (definition.marks_unknown or definition.levels):
        return DefinitionEffect()
    column = applied.column_uncached(definition.name)
    rows = np.flatnonzero(column.unknown())
    values = column.as_written.take(rows).clean_text.unique() if len(rows) else None
    unlabeled = []
    if definition.levels:
        codes = column.level_counts()[0][:MAX_CATEGORY_LEVELS].to_pylist()
        # A label that only repeats its code counts as none.
        unlabeled = sorted(code for code in codes if definition.level_label(code) == code)
    return DefinitionEffect(
        len(rows),
        formatting.comma_list(values[:_LISTED].to_pylist(), total=len(values)) if values else "",
        formatting.comma_list(unlabeled, 8),
    )
