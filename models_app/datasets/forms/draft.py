"""A dictionary while it is being revised on its page.

Nothing is saved until it is confirmed. The page carries the key columns in their selects, and the
definitions that were edited in one hidden field, so a post is small however wide the file is.
"""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db import transaction
from django.http import QueryDict

from appraisal import formatting
from appraisal.dictionary import (
    ROLES,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    describe_id_cost,
    read_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, to_data
from appraisal.tables import Table
from models_app.core.changes import form_changes
from models_app.core.forms import errors_to_form, selected_codes
from models_app.core.models.user import User
from models_app.datasets.forms.column import ColumnForm
from models_app.datasets.forms.key_columns import (
    ID_FIELDS,
    ROLE_FIELDS,
    KeyColumnsForm,
    default_code_choices,
    key_columns,
    posted_key_columns,
)
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.services.dictionary import (
    SALE_ROLES,
    check_decisions_still_work,
    check_dictionary,
    confirm_dictionary,
    fill_in,
    starting_dictionary,
    with_holders,
)
from models_app.datasets.services.summaries import ColumnSummary, summarize_columns
from models_app.datasets.services.validity import set_valid_codes

_MAX_EDITED_CHARACTERS = 1_000_000  # a request may have 2.5 MB, and encoding the field adds to it


class DictionaryDraft:
    """The stored or suggested dictionary, with the changes that a page has posted."""

    def __init__(self, dataset: Dataset, table: Table) -> None:
        self.dataset = dataset
        self.table = table
        self.start = starting_dictionary(dataset, table)
        self.keys = key_columns(self.start)
        self.edited: dict[str, ColumnDefinition] = {}
        self.form = KeyColumnsForm(dataset, table, self.start)
        self.column_form: ColumnForm | None = None  # of the column that is open

    def read_post(self, data: QueryDict, is_confirming: bool) -> None:
        """Take the page's selects, its earlier edits, and any changes to the open column."""
        self.keys = posted_key_columns(data, self.start)
        edited = self._read_edited(data.get("edited", ""))
        self.edited = {column.name: column for column in edited if column.name in self.table.names}
        if (name := data.get("column", "")) in self.table.names:
            self._read_column_form(name, data)
        codes = data.getlist("valid_codes")
        if data.get("codes_of", self.keys["validity"]) != self.keys["validity"]:
            # The boxes were another column's. Nobody confirms codes that they have not seen.
            codes = [] if is_confirming else self._default_codes()
        self._bind(codes)

    def read_file(self, content: bytes) -> list[str]:
        """Take the definitions in a TOML file. Return the names of those that match no column."""
        columns = read_dictionary(content).columns
        matched = [replace(c, name=name) for c in columns if (name := self.table.find(c.name))]
        if not matched:
            raise AppraisalError("It defines none of this file's columns.")
        merged = self.start.updated(matched)
        if len(merged.roles.id) > len(ID_FIELDS):
            raise AppraisalError(f"The parcel id can have {len(ID_FIELDS)} parts.")
        merged = fill_in(merged, self.start, self.table)
        self._set_edited({c.name: c for c in merged.columns if c != self.start[c.name]})
        self.keys = key_columns(merged)
        self._bind(self._default_codes())
        return [column.name for column in columns if not self.table.find(column.name)]

    def open_column(self, name: str) -> None:
        """Show a column's form, unless the one that is open has errors to correct."""
        if self.column_form is None and name in self.table.names:
            self.column_form = ColumnForm(self.dataset, self.dictionary[name])
            label_attrs = self.column_form.fields["label"].widget.attrs
            label_attrs["placeholder"] = self.dictionary.label(name)

    def check(self) -> bool:
        """Return whether it can be confirmed. If not, its forms have the reasons."""
        if self.form.is_valid():
            with errors_to_form(self.form):
                check_dictionary(self.dataset, self.table, self.dictionary)
        return not self.form.errors and self.column_form is None

    def confirm(self, user: User) -> None:
        """Save it. Raises AppraisalError if it breaks a decision, or a colleague's came first."""
        check_decisions_still_work(self.dataset, self.table, self.dictionary)
        self._save(user)

    @transaction.atomic
    def _save(self, user: User) -> None:
        # The first time, the form's initial values are only guesses, so they are not logged.
        changes = form_changes(self.form, is_new=not self.dataset.is_described)
        confirm_dictionary(self.dataset, self.dictionary, self.start, changes)
        if self.dataset.kind == Dataset.Kind.SALES:
            codes = selected_codes(self.form.cleaned_data["valid_codes"])
            set_valid_codes(self.dataset.project, self.table, self.keys["validity"], codes, user)

    @cached_property
    def dictionary(self) -> DataDictionary:
        return self._build()

    @cached_property
    def rows(self) -> list[ColumnSummary]:
        return summarize_columns(self.dataset, self.table, self.dictionary, self.start)

    @property
    def edited_json(self) -> str:
        return _as_json(self.edited)

    @property
    def id_cost(self) -> str:
        return describe_id_cost(self.dictionary)

    @property
    def has_changes(self) -> bool:
        return any(row.is_changed for row in self.rows)

    @property
    def doubt_count(self) -> int:
        return sum(bool(column.doubt) for column in self.dictionary.columns)

    def _build(self) -> DataDictionary:
        """Return the starting dictionary with the edits, and then the selects, applied."""
        keys = {
            field: name if name in self.table.names else "" for field, name in self.keys.items()
        }
        holders = {role: keys[field] for field, role in ROLE_FIELDS.items()}
        if self.dataset.kind != Dataset.Kind.SALES:
            holders |= dict.fromkeys(SALE_ROLES, "")
        for column in self.edited.values():  # a few roles, such as the house number, have no select
            if column.meaning in ROLES:
                holders.setdefault(column.meaning, column.name)
        columns = [self.edited.get(column.name, column) for column in self.start.columns]
        ids = dict.fromkeys(filter(None, [keys[field] for field in ID_FIELDS]))
        dictionary = with_holders(columns, holders)
        if tuple(ids) != dictionary.roles.id or self.edited:
            dictionary = dictionary.with_id(list(ids))
        return fill_in(dictionary, self.start, self.table)

    def _bind(self, valid_codes: list[str]) -> None:
        data: dict[str, Any] = {**self.keys, "valid_codes": valid_codes}
        self.form = KeyColumnsForm(self.dataset, self.table, self.start, data)

    def _default_codes(self) -> list[str]:
        return default_code_choices(self.dataset, self.table, self.keys["validity"])

    def _read_column_form(self, name: str, data: QueryDict) -> None:
        current = self._build()[name]
        form = ColumnForm(self.dataset, current, data)
        revised = form.revised(self.table)
        if revised and form.has_changed():
            with errors_to_form(form):
                self._set_edited(self.edited | {revised.name: revised})
                if revised.meaning is not current.meaning:
                    self._move_in_selects(revised, current)
        if form.errors:
            self.column_form = form

    def _move_in_selects(self, column: ColumnDefinition, before: ColumnDefinition) -> None:
        """Make the selects agree with a column's new meaning."""
        for field, role in ROLE_FIELDS.items():
            if role is column.meaning:
                self.keys[field] = column.name
            elif self.keys[field] == column.name:
                self.keys[field] = ""
        ids = [self.keys[field] for field in ID_FIELDS]
        can_be_in_id = column.meaning in ROLES or column.meaning is Meaning.DISTRICT
        if column.meaning is Meaning.PARCEL_ID and not before.id_part:
            ids = [column.name]
        elif column.meaning is not Meaning.PARCEL_ID and not can_be_in_id:
            ids = [name for name in ids if name != column.name]
        self.keys |= dict(zip(ID_FIELDS, [*ids, "", "", ""], strict=False))

    def _set_edited(self, edited: dict[str, ColumnDefinition]) -> None:
        if len(_as_json(edited)) > _MAX_EDITED_CHARACTERS:
            columns = formatting.pluralize(len(edited), "column")
            raise AppraisalError(f"The changes to {columns} are too much at once. Confirm fewer.")
        self.edited = edited

    @staticmethod
    def _read_edited(text: str) -> list[ColumnDefinition]:
        try:
            return [from_data(ColumnDefinition, column) for column in json.loads(text or "[]")]
        except (ValueError, TypeError, RecursionError) as error:
            raise AppraisalError("The page's changes could not be read. Open it again.") from error


def _as_json(edited: dict[str, ColumnDefinition]) -> str:
    columns = [to_data(column, without_defaults=True) for column in edited.values()]
    return json.dumps(columns, separators=(",", ":")) if columns else ""
