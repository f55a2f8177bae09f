"""The form for one column's definition, which opens within the dictionary's table."""

import math
from dataclasses import replace
from typing import Any

from django import forms

from appraisal.dictionary import (
    ColumnDefinition,
    DataDictionary,
    Meaning,
    Unit,
    suggest_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.tables import Table
from models_app.core.forms import FastSelect, errors_to_form, set_choices
from models_app.datasets.models.dataset import Dataset, imported_datasets
from models_app.datasets.services.code_tables import (
    format_cells,
    format_labels,
    parse_cells,
    parse_labels,
    read_code_table,
)
from models_app.datasets.services.dictionary import SALE_ROLES
from models_app.datasets.services.summaries import limit_text

# Each group starts at its meaning, and runs to the next group's.
_GROUP_STARTS = {
    Meaning.PARCEL_ID: "Which parcel it is",
    Meaning.SALE_PRICE: "The sale",
    Meaning.PRIOR_VALUE: "Values",
    Meaning.NEIGHBORHOOD: "Location",
    Meaning.PROPERTY_CLASS: "The property",
}
_IS_CODE = {"": None, "quantity": False, "code": True}
_NO_LIMIT = {"minimum": -math.inf, "maximum": math.inf}  # None would be suggested again


def _meaning_choices(is_sales: bool) -> list[Any]:
    groups: list[tuple[str, list[tuple[str, str]]]] = []
    for meaning in Meaning:
        if meaning in _GROUP_STARTS:
            groups.append((_GROUP_STARTS[meaning], []))
        if is_sales or meaning not in SALE_ROLES:
            groups[-1][1].append((meaning.value, meaning.label))
    return groups


class ColumnForm(forms.Form):
    """One column's definition. Only the fields that were changed on the page take effect."""

    prefix = "column"
    meaning = forms.ChoiceField(widget=FastSelect)
    label = forms.CharField(required=False, help_text="Shown on pages, charts and reports.")
    kind = forms.ChoiceField(
        label="Quantity or code",
        choices=[("", "Automatic"), ("quantity", "Quantity"), ("code", "Code")],
        required=False,
    )
    unit = forms.ChoiceField(choices=[(u.value, u.value or "None") for u in Unit], required=False)
    minimum = forms.FloatField(label="Lowest plausible", required=False)
    maximum = forms.FloatField(label="Highest plausible", required=False)
    unknown = forms.CharField(
        label="Markers for unknown", required=False, help_text="With commas between: -1, 9999"
    )
    zero_for = forms.CharField(
        label="Classes in which 0 is real", required=False, help_text="Such as vacant land's code."
    )
    levels = forms.CharField(
        label="Labels for its codes",
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "101, Single family"}),
        help_text="A code and its label on each line. Two columns of a spreadsheet can be pasted.",
    )
    code_table = forms.ChoiceField(label="Or take them from a file", required=False)

    def __init__(self, dataset: Dataset, definition: ColumnDefinition, data: Any = None) -> None:
        initial = {
            "meaning": definition.meaning.value,
            "label": definition.label,
            "kind": next(key for key, value in _IS_CODE.items() if value is definition.is_code),
            "unit": definition.unit or "",
            "minimum": limit_text(definition.minimum),
            "maximum": limit_text(definition.maximum),
            "unknown": format_cells(definition.unknown),
            "zero_for": format_cells(definition.zero_for),
            "levels": format_labels(definition.levels),
        }
        super().__init__(data, initial=initial)
        self.definition = definition
        self.other_files = imported_datasets(dataset.project_id).exclude(pk=dataset.pk)
        names = self.other_files.filter(successors=None).values_list("pk", "name")
        set_choices(self, "code_table", [("", "None"), *((str(pk), name) for pk, name in names)])
        set_choices(self, "meaning", _meaning_choices(dataset.kind == Dataset.Kind.SALES))
        for field in self.fields.values():
            field.show_hidden_initial = True

    def revised(self, table: Table) -> ColumnDefinition | None:
        """Return the definition with the changes, or None if the form now has errors."""
        if self.is_valid():
            with errors_to_form(self):
                definition = self._with_new_kind(table)
                return replace(definition, **self._changed_values(definition, table), doubt="")
        return None

    def _with_new_kind(self, table: Table) -> ColumnDefinition:
        """Apply a new meaning, kind or unit, and suggest again whatever follows from it."""
        data, changed = self.cleaned_data, self.changed_data
        definition = self.definition
        if "meaning" in changed:
            definition = definition.with_meaning(Meaning(data["meaning"]))
        if "kind" in changed:
            is_code = _IS_CODE[data["kind"]]
            definition = replace(
                definition, is_code=is_code, unit=None, minimum=None, maximum=None, zero_for=()
            )
        if "unit" in changed:
            usual = _completed(replace(definition, minimum=None), table).minimum
            minimum = None if definition.minimum == usual else definition.minimum
            definition = replace(definition, unit=Unit(data["unit"]), minimum=minimum)
        return definition

    def _changed_values(self, definition: ColumnDefinition, table: Table) -> dict[str, Any]:
        data, changed = self.cleaned_data, self.changed_data
        values: dict[str, Any] = {}
        if "label" in changed:
            values["label"] = " ".join(data["label"].split())
        for name, no_limit in _NO_LIMIT.items():
            if name in changed:
                values[name] = no_limit if data[name] is None else data[name]
        for name in ("unknown", "zero_for"):
            if name in changed:
                values[name] = tuple(dict.fromkeys(parse_cells(data[name])))
        labels = parse_labels(data["levels"])
        if source := self.other_files.filter(pk=data["code_table"] or 0).first():
            with source.table() as code_table:
                labels |= read_code_table(code_table, table.column(definition.name))
        if labels != definition.levels:
            values["levels"] = labels
        if definition.is_code and any(
            data[name] is not None for name in _NO_LIMIT if name in values
        ):
            raise AppraisalError("A code has no plausible range. List its markers for unknown.")
        if values:  # a limit that is typed must be checked against one that is only suggested
            _completed(replace(definition, **values), table)
        return values


def _completed(definition: ColumnDefinition, table: Table) -> ColumnDefinition:
    return suggest_dictionary(table, DataDictionary((definition,)), only=())[definition.name]
