"""Describe changes to settings and forms as text, for the audit trail."""

from collections.abc import Mapping
from typing import Any

from django import forms

FieldChange = tuple[str, str, str]  # the field's label, its old value and its new value


def settings_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[FieldChange]:
    """Return the differences between two versions of stored settings."""
    changes = []
    for key in {**before, **after}:
        old, new = _setting_text(before.get(key)), _setting_text(after.get(key))
        if old != new:
            changes.append((key.replace("_", " ").capitalize(), old, new))
    return changes


def _setting_text(setting: Any) -> str:
    if isinstance(setting, Mapping):
        return ", ".join(f"{key} {_setting_text(value)}" for key, value in setting.items() if value)
    if isinstance(setting, list | tuple):
        return "; ".join(map(_setting_text, setting))
    return "" if setting is None else str(setting).replace("\0", "")


def form_changes(form: forms.BaseForm, is_new: bool = False) -> list[FieldChange]:
    """Return what a valid form changes. Its initial values must be the stored ones, if any are."""
    changes = []
    for field in form:
        old = "" if is_new else _field_text(field, field.initial)
        new = _field_text(field, form.cleaned_data[field.name])
        if old != new:
            changes.append((str(field.label), old, new))
    return changes


def _field_text(field: forms.BoundField, value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if value is None or value == "":
        return ""
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    choice_labels = dict(getattr(field.field, "choices", ()))
    return str(choice_labels.get(text, text))
