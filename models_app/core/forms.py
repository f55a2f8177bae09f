"""Pieces that several forms use."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.safestring import SafeString, mark_safe

from appraisal.errors import AppraisalError
from appraisal.tables.groups import BLANK_GROUP, members
from appraisal.tables.levels import Levels
from models_app.core.models.audit_event import Change

CODE = {"class": "code", "spellcheck": "false", "autocomplete": "off"}


class DateInput(forms.DateInput):
    input_type = "date"


class QuickSelect(forms.Select):
    """Django renders a template for each option, which takes seconds in a table of long lists."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        given = flatatt(self.build_attrs(self.attrs, attrs) | {"name": name})
        options = _options(self.choices, "" if value is None else str(value))
        return mark_safe(f"<select{given}>{options}</select>")


def _options(offered: Iterable[tuple[Any, Any]], chosen: str) -> str:
    return "".join(
        f'<optgroup label="{escape(key)}">{_options(text, chosen)}</optgroup>'
        if isinstance(text, list)
        else f'<option value="{escape(key)}"{" selected" * (key == chosen)}>{escape(text)}</option>'
        for key, text in offered
    )


def choices(names: Iterable[str], blank: str | None = None) -> list[tuple[str, str]]:
    return ([] if blank is None else [("", blank)]) + [(name, name) for name in names]


def offer(form: forms.BaseForm, name: str, options: list[tuple[str, str]]) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = options


@contextmanager
def refusals(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """Show the library's refusal as the form's error."""
    try:
        yield
    except AppraisalError as error:
        form.add_error(field, str(error))


def code_choices(levels: Levels) -> list[tuple[str, str]]:
    return [(code, f"{code} ({len(rows):,})") for code, rows in members(levels)]


def valid_codes(ticked: Iterable[str]) -> tuple[str, ...]:
    return tuple("" if code == BLANK_GROUP else code for code in ticked)


def reason_field() -> forms.CharField:
    return forms.CharField(
        max_length=500, error_messages={"required": "Give a reason, for the record."}
    )


def expression_field(label: str, help_text: str = "", required: bool = False) -> forms.CharField:
    widget = forms.TextInput(CODE)
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


def changes_in(form: forms.BaseForm, afresh: bool = False) -> list[Change]:
    """For the trail. The form's initial values must be those that are stored."""
    found = [
        (
            str(each.label),
            "" if afresh else _worded(each, each.initial),
            _worded(each, form.cleaned_data[each.name]),
        )
        for each in form
    ]
    return [(label, before, after) for label, before, after in found if before != after]


def _worded(field: forms.BoundField, value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if value is None or value == "":
        return ""
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return str(dict(getattr(field.field, "choices", ())).get(text, text))
