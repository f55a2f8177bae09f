"""Widgets, fields and helpers that several forms use."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.safestring import SafeString, mark_safe

from appraisal.errors import AppraisalError
from appraisal.tables import BLANK_GROUP, Levels, rows_by_level

CODE_INPUT_ATTRS = {"class": "code", "spellcheck": "false", "autocomplete": "off"}


class DateInput(forms.DateInput):
    """The browser's own date picker."""

    input_type = "date"


class FastSelect(forms.Select):
    """A Select that skips Django's template for each option, which takes seconds on long lists."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attributes = flatatt(self.build_attrs(self.attrs, attrs) | {"name": name})
        options = "".join(_render_options(self.choices, "" if value is None else str(value)))
        return mark_safe(f"<select{attributes}>{options}</select>")


def _render_options(choices: Iterable[tuple[Any, Any]], selected_value: str) -> Iterator[str]:
    for value, label in choices:
        if isinstance(label, list):
            options = "".join(_render_options(label, selected_value))
            yield f'<optgroup label="{escape(value)}">{options}</optgroup>'
        else:
            selected = " selected" if value == selected_value else ""
            yield f'<option value="{escape(value)}"{selected}>{escape(label)}</option>'


def name_choices(names: Iterable[str], blank: str | None = None) -> list[tuple[str, str]]:
    """Return a choice for each name, after an empty choice labeled `blank` if that is given."""
    pairs = [(name, name) for name in names]
    return pairs if blank is None else [("", blank), *pairs]


def set_choices(form: forms.BaseForm, name: str, options: list[tuple[str, str]]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = options


@contextmanager
def errors_to_form(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """Catch an AppraisalError, and add its message to the form's errors."""
    try:
        yield
    except AppraisalError as error:
        form.add_error(field, str(error))


def code_choices(levels: Levels) -> list[tuple[str, str]]:
    """Return a choice for each code in a column, labeled with its number of rows."""
    return [(code, f"{code} ({len(rows):,})") for code, rows in rows_by_level(levels)]


def selected_codes(choices: Iterable[str]) -> tuple[str, ...]:
    """Return the codes that were picked from `code_choices`, with "" for the blank one."""
    return tuple("" if code == BLANK_GROUP else code for code in choices)


def reason_field() -> forms.CharField:
    messages = {"required": "Give a reason, for the record."}
    return forms.CharField(max_length=500, error_messages=messages)


def expression_field(label: str, help_text: str = "", required: bool = False) -> forms.CharField:
    widget = forms.TextInput(CODE_INPUT_ATTRS)
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)
