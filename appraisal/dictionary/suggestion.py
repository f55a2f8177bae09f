"""Suggest a data dictionary for a table, from its columns' names and contents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from appraisal.dictionary import names
from appraisal.dictionary.contents import (
    ColumnSample,
    sample_column,
    sample_rows,
)
from appraisal.dictionary.definitions import NO_DICTIONARY, ColumnDefinition, DataDictionary
from appraisal.dictionary.drafts import first_draft
from appraisal.dictionary.meanings import (
    LAND,
    SIZES,
    Meaning,
)
from appraisal.dictionary.parcel_id import suggest_id
from appraisal.dictionary.quantities import classes_without, complete_definition
from appraisal.dictionary.settling import settle_meanings
from appraisal.tables.frames import as_table
from appraisal.tables.groups import group_codes, is_first_in_group
from appraisal.tables.table import Table, map_in_threads

_MIN_ROWS_FOR_THREADS = 20_000


def suggest_dictionary(
    table: Table | pd.DataFrame,
    known: DataDictionary = NO_DICTIONARY,
    only: Sequence[str] | None = None,
) -> DataDictionary:
    """Return a definition for each of the table's columns, or `only` for some.

    The `known` definitions stand, and only what they leave open is filled in. Those of columns
    that the table lacks are dropped.
    """
    table = as_table(table)
    stated = [replace(c, name=name) for c in known.columns if (name := table.find(c.name))]
    known = DataDictionary(tuple(stated))
    wanted = [name for name in table.names if only is None or name in only or name in known]
    samples = _sample_columns(table, wanted, only_once=only is None)
    drafts = [first_draft(sample) for name, sample in samples.items() if name not in known]
    prices = settle_meanings(drafts, known, samples)
    suggested = {
        draft.sample.name: ColumnDefinition(
            name=draft.sample.name, meaning=draft.meaning, doubt=draft.doubt
        )
        for draft in drafts
    }
    dictionary = DataDictionary(tuple(suggested.get(name) or known[name] for name in samples))
    dictionary = _with_parcel_id(dictionary, known, samples)
    completed = [complete_definition(c, samples[c.name], prices) for c in dictionary.columns]
    return _with_class_details(DataDictionary(tuple(completed)), known, table, samples)


def _sample_columns(
    table: Table, wanted: Sequence[str], only_once: bool
) -> dict[str, ColumnSample]:
    """Sample each column. If they are needed `only_once`, they are not all kept in memory."""
    rows = sample_rows(len(table))

    def sample(name: str) -> ColumnSample:
        return sample_column(table.column_uncached(name) if only_once else table.column(name), rows)

    mapper = map_in_threads if len(table) >= _MIN_ROWS_FOR_THREADS else map
    return dict(zip(wanted, mapper(sample, wanted), strict=True))


def _with_parcel_id(
    dictionary: DataDictionary, known: DataDictionary, samples: Mapping[str, ColumnSample]
) -> DataDictionary:
    if known.roles.id:
        return dictionary.with_id(known.roles.id)
    undecided = DataDictionary(tuple(c for c in dictionary.columns if c.name not in known))
    parts, doubt = suggest_id(
        {name: samples[name] for name in samples if name not in known}, undecided
    )
    dictionary = dictionary.with_id(parts)
    if not doubt:
        return dictionary
    return dictionary.updated(replace(dictionary[name], doubt=doubt) for name in parts)


def _with_class_details(
    dictionary: DataDictionary,
    known: DataDictionary,
    table: Table,
    samples: Mapping[str, ColumnSample],
) -> DataDictionary:
    """Add the classes that have no lot or no building, and labels for the class codes."""
    class_name = dictionary.find(Meaning.PROPERTY_CLASS)
    if not class_name:
        return dictionary
    changes = {}
    for name in dictionary.find_all(SIZES | LAND):
        is_open = name not in known or known[name].minimum is None
        if is_open and dictionary[name].minimum and not dictionary[name].zero_for:
            classes = classes_without(table.column(name), table.column(class_name))
            changes[name] = replace(dictionary[name], zero_for=classes)
    if class_name not in known and (source := _description_of(samples[class_name], samples)):
        codes, labels = table.column(class_name).levels(), table.column(source).levels()
        first_rows = np.flatnonzero(is_first_in_group(group_codes(codes.codes)))
        pairs = zip(codes.codes[first_rows], labels.codes[first_rows], strict=True)
        levels = {codes.labels[i]: labels.labels[j] for i, j in pairs if min(i, j) >= 0}
        changes[class_name] = replace(dictionary[class_name], levels=levels)
        if source not in known:
            changes[source] = dictionary[source].with_meaning(Meaning.IDENTIFIER)
    return DataDictionary(tuple(changes.get(column.name, column) for column in dictionary.columns))


def _description_of(codes: ColumnSample, samples: Mapping[str, ColumnSample]) -> str | None:
    """Return a column of words that has one value for each of the codes, or None."""
    if codes.distinct < 2 or codes.is_worded:
        return None
    for name, sample in samples.items():
        is_comparable = 0.7 * codes.distinct <= sample.distinct <= 1.3 * codes.distinct
        if (
            is_comparable
            and sample.column.kind == "text"
            and "description" in names.own_words(name)
        ):
            pairs = len(np.unique(group_codes(codes.codes, sample.codes)))
            if pairs <= 1.3 * codes.distinct + 1:
                return name
    return None
