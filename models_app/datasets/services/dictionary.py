"""Revise a dataset's dictionary, check that it can work, and confirm it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from django.utils import timezone

from appraisal.dictionary import (
    MAX_VALIDITY_CODES,
    ROLES,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    apply_dictionary,
    suggest_dictionary,
)
from appraisal.errors import AppraisalError, error_context
from appraisal.sales import (
    SampleDefinition,
    adjust_for_time,
    check_roles,
    screen_transfers,
    select_screened,
)
from appraisal.tables import Table
from models_app.core.changes import FieldChange
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.decisions import class_decisions, define_sample
from models_app.datasets.services.summaries import describe_definition
from models_app.datasets.services.validity import default_valid_codes

SALE_ROLES = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.SALE_YEAR,
    Meaning.SALE_MONTH,
    Meaning.VALIDITY,
)
_QUANTITY_ROLES = (Meaning.SALE_PRICE, Meaning.LIVING_AREA, Meaning.LOT_SIZE, Meaning.YEAR_BUILT)
_UNKNOWN_VALID_CODES = (
    "It may say which sales are valid, but not which codes do. To screen by it, choose it as the "
    "validity code above."
)


def starting_dictionary(dataset: Dataset, table: Table) -> DataDictionary:
    """Return the dictionary that its page opens with, which can be confirmed as it is."""
    dictionary = dataset.dictionary_with_doubts
    if dataset.kind != Dataset.Kind.SALES:
        without_sales = with_holders(dictionary.columns, dict.fromkeys(SALE_ROLES, ""))
        return fill_in(without_sales, dictionary, table)
    name = dictionary.roles.validity
    if name and not (name in code_columns(dataset) and default_valid_codes(dataset, table, name)):
        fact = dictionary[name].with_meaning(Meaning.SALE_FACT)
        return dictionary.updated([replace(fact, doubt=_UNKNOWN_VALID_CODES)])
    return dictionary


def code_columns(dataset: Dataset) -> list[str]:
    """Return the columns with few enough values to be the validity code."""
    return [c.name for c in dataset.profile.columns if c.distinct <= MAX_VALIDITY_CODES]


def with_holders(
    columns: Sequence[ColumnDefinition], holders: Mapping[Meaning, str]
) -> DataDictionary:
    """Return a dictionary in which each of these roles has only the named column, or none."""
    role_of = {name: role for role, name in reversed(list(holders.items())) if name}
    assigned = []
    for column in columns:
        if column.name in role_of:
            column = column.with_meaning(role_of[column.name])
        elif column.meaning in holders:
            column = column.with_meaning(ROLES[column.meaning])
        assigned.append(column)
    return DataDictionary(tuple(assigned))


def fill_in(dictionary: DataDictionary, before: DataDictionary, table: Table) -> DataDictionary:
    """Suggest what the changed definitions leave open. The others' columns are not read."""
    changed = {c.name: c for c in dictionary.columns if c != before.get(c.name)}
    if not changed:
        return dictionary
    minimums = {}
    if dictionary.roles.price and dictionary.roles.price not in changed:
        changed[dictionary.roles.price] = dictionary[dictionary.roles.price]
    class_name = dictionary.find(Meaning.PROPERTY_CLASS)
    if class_name:
        changed[class_name] = dictionary[class_name]
    if class_name != before.find(Meaning.PROPERTY_CLASS):
        # The classes in which 0 is real were another column's codes. Clearing a column's minimum
        # has them suggested again.
        for column in dictionary.columns:
            if column.name not in changed and (column.minimum or 0) > 0:
                minimums[column.name] = column.minimum
                changed[column.name] = replace(column, minimum=None, zero_for=())
    filled = suggest_dictionary(table, DataDictionary(tuple(changed.values())), only=())
    columns = []
    for column in dictionary.columns:
        if column.name in minimums:
            column = replace(column, zero_for=filled[column.name].zero_for)
        elif column.name in changed:
            column = replace(filled[column.name], id_part=column.id_part)
        columns.append(column)
    return DataDictionary(tuple(columns))


def check_dictionary(dataset: Dataset, table: Table, dictionary: DataDictionary) -> None:
    """Refuse a dictionary whose price, date or changed definitions do not suit the cells."""
    applied = apply_dictionary(table, dictionary)
    for definition in dictionary.columns:
        if replace(definition, doubt="") != dataset.dictionary.get(definition.name):
            _check_quantity(applied, definition)
    if dataset.kind == Dataset.Kind.SALES:
        check_roles(applied, dictionary.roles)


def _check_quantity(applied: Table, definition: ColumnDefinition) -> None:
    name, needs_numbers = definition.name, definition.meaning in _QUANTITY_ROLES
    if needs_numbers and definition.is_code:
        raise AppraisalError(f"{name} is the {definition.meaning}, so it cannot be a code.")
    if needs_numbers or definition.is_code is False:
        column = applied.column_uncached(name)
        is_words = column.unreadable().sum() > (~column.blank()).sum() / 2
        if is_words or (needs_numbers and column.kind != "number"):
            what = f"the {definition.meaning}" if definition.meaning in ROLES else "a quantity"
            raise AppraisalError(f"{name} cannot be {what}, because its cells are not numbers.")


def check_decisions_still_work(dataset: Dataset, table: Table, dictionary: DataDictionary) -> None:
    """Refuse a change that would break an edit, rule or time adjustment that works now."""
    is_changed = dataset.is_described and dictionary.without_doubts() != dataset.dictionary
    if not (is_changed and dataset.kind == Dataset.Kind.SALES):
        return
    for property_class in project_classes(dataset.project):
        error = _class_error(property_class, table, dictionary)
        if error and not _class_error(property_class, table, dataset.dictionary):
            raise AppraisalError(
                f"{error} Undo that decision first, or leave its columns as they were."
            )


def _class_error(property_class: PropertyClass, table: Table, dictionary: DataDictionary) -> str:
    decisions = list(class_decisions(property_class))
    if not decisions and property_class.is_only_class:
        return ""
    try:
        sample = define_sample(property_class, dictionary.roles, dictionary, decisions)
    except AppraisalError as error:
        return str(error)
    return _decision_error(table, sample)


def _decision_error(table: Table, sample: SampleDefinition) -> str:
    """Return why one of a sample's decisions fails on a table, or "" if none does."""
    try:
        transfers = sample.read_transfers(table)
        for edit in sample.edits:
            if transfers.table.find(edit.column):
                with error_context(f'the edit "{edit.describe()}"'):
                    transfers.table.column(edit.column)
        screening = screen_transfers(transfers, sample.screens)
        for index, error in screening.errors.items():
            return f'The rule "{sample.screens[index].describe()}" would fail. {error}'
        if sample.time:
            with error_context("the time adjustment"):
                adjust_for_time(select_screened(screening, sample), sample.time)
    except AppraisalError as error:
        return str(error)
    return ""


def confirm_dictionary(
    dataset: Dataset,
    dictionary: DataDictionary,
    start: DataDictionary,
    key_changes: list[FieldChange],
    user_id: int | None = None,  # by default, the user of the request
) -> None:
    """Store the dictionary, and make the dataset the current one. Call it in a transaction."""
    confirmed = dictionary.without_doubts()
    before = dataset.dictionary if dataset.is_described else start.without_doubts()
    changes = [
        (column.name, describe_definition(old), describe_definition(column))
        for column in confirmed.columns
        if (old := before[column.name]) != column
    ]
    text = f"Confirmed the dictionary of {dataset}, now the current {dataset.kind} file"
    subject = ("file", dataset.pk)
    record_event(dataset.project, AuditKind.DATA, text, key_changes + changes, subject, user_id)
    dataset.set_dictionary(confirmed)
    dataset.confirmed = timezone.now()
    dataset.save(update_fields=["dictionary_data", "roles_data", "confirmed"])
