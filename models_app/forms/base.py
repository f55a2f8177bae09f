"""Pieces that several forms use."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django import forms

from appraisal.errors import AppraisalError


class DateInput(forms.DateInput):
    input_type = "date"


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
