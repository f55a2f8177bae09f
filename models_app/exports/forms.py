"""The forms for an export layout and for the export of a model."""

import math
from typing import Any

from django import forms

from appraisal.errors import AppraisalError
from appraisal.exports import (
    FIELD_SOURCES,
    LAYOUT_CHOICES,
    MAX_FIELD_WIDTH,
    MAX_LAYOUT_FIELDS,
    MODEL_EXPORT_KINDS,
    ExportLayout,
    LayoutField,
)
from models_app.core.forms import FastSelect, errors_to_form, set_choices
from models_app.rolls.models.roll import Roll

_COLUMN_PREFIX = "column:"  # marks a choice of source as a column of the parcels file
_DELIMITERS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar", "~": "Tilde", "^": "Caret"}
_FILLS = [("", ""), ("left", "Spaces after"), ("right", "Spaces before"), ("zeros", "Zeros before")]
_LABELS = {"rows": "Parcels", "line_end": "Line ends"}


class LayoutFieldForm(forms.Form):
    """One field of a layout. `columns` has the label of each of the parcels file's."""

    order = forms.FloatField(required=False)
    name = forms.CharField(max_length=120, required=False)
    source = forms.ChoiceField(label="Content", required=False, widget=FastSelect)
    second = forms.ChoiceField(label="Joined to", required=False, widget=FastSelect)
    third = forms.ChoiceField(label="And to", required=False, widget=FastSelect)
    text = forms.CharField(
        label="Text, or between", max_length=MAX_FIELD_WIDTH, required=False, strip=False
    )
    last_digits = forms.IntegerField(label="Last part's digits", min_value=0, required=False)
    decimals = forms.IntegerField(min_value=0, max_value=4, required=False)
    width = forms.IntegerField(min_value=0, required=False)
    fill = forms.ChoiceField(choices=_FILLS, required=False, widget=FastSelect)

    def __init__(self, *args: Any, columns: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        from_roll = [(key, label) for key, label in FIELD_SOURCES.items() if key != "column"]
        from_file = [(_COLUMN_PREFIX + name, label) for name, label in columns.items()]
        groups: Any = [("From the roll", from_roll), ("From the parcels file", from_file)]
        set_choices(self, "source", [("", "(no field)"), *groups])
        set_choices(self, "second", [("", ""), *columns.items()])
        set_choices(self, "third", [("", ""), *columns.items()])
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = self[name].label

    def to_layout_field(self) -> LayoutField:
        data = self.cleaned_data
        is_column = data["source"].startswith(_COLUMN_PREFIX)
        source = data["source"].removeprefix(_COLUMN_PREFIX)
        joined_columns = [name for name in (data["second"], data["third"]) if name]
        if joined_columns and not is_column:
            raise AppraisalError("Only columns of the parcels file can be joined into a key.")
        return LayoutField(
            name=data["name"] or source,
            source="column" if is_column else source,
            columns=(source, *joined_columns) if is_column else (),
            last_digits=data["last_digits"] or 0,
            width=data["width"] or 0,
            **{name: data[name] for name in ("text", "decimals", "fill")},
        )

    def sort_key(self) -> float:
        order = self.cleaned_data["order"]
        return math.inf if order is None else float(order)


_LayoutFieldFormSet = forms.formset_factory(
    LayoutFieldForm, extra=2, max_num=MAX_LAYOUT_FIELDS, absolute_max=MAX_LAYOUT_FIELDS + 10
)


class LayoutForm(forms.Form):
    """A layout's settings, with a formset of its fields. Once valid, it has the new `layout`."""

    name = forms.CharField(label="Layout name", max_length=120)
    delimiter = forms.ChoiceField()
    header = forms.BooleanField(label="Start with a line of names", required=False)

    def __init__(self, layout: ExportLayout, columns: dict[str, str], data: Any = None) -> None:
        delimiter = layout.delimiter.replace("\t", "tab")
        super().__init__(data, initial=vars(layout) | {"delimiter": delimiter})
        set_choices(self, "delimiter", list(({delimiter: delimiter} | _DELIMITERS).items()))
        for name, labels in LAYOUT_CHOICES.items():
            self.fields[name] = forms.ChoiceField(label=_LABELS.get(name), choices=labels)
        self.order_fields(["name", "format", "rows", "delimiter", *LAYOUT_CHOICES, "header"])
        # A layout from another project may name columns that this file lacks.
        in_layout = [name for field in layout.fields for name in field.columns]
        form_kwargs = {"columns": columns | {name: columns.get(name, name) for name in in_layout}}
        initial = None if data else [_initial(f, order) for order, f in enumerate(layout.fields, 1)]
        self.field_forms = _LayoutFieldFormSet(data, initial=initial, form_kwargs=form_kwargs)

    def clean(self) -> None:
        if not self.field_forms.is_valid():
            self.add_error(None, "A field has a mistake. Widths and decimals are whole numbers.")
        if self.errors:
            return
        field_forms = [form for form in self.field_forms if form.cleaned_data.get("source")]
        field_forms.sort(key=LayoutFieldForm.sort_key)
        settings = dict(self.cleaned_data)
        settings["delimiter"] = settings["delimiter"].replace("tab", "\t")
        with errors_to_form(self):
            fields = tuple(form.to_layout_field() for form in field_forms)
            self.layout = ExportLayout(fields=fields, **settings)


def _initial(field: LayoutField, order: int) -> dict[str, Any]:
    initial = vars(field) | dict(zip(("second", "third"), field.columns[1:], strict=False))
    if field.source == "column":
        initial["source"] = _COLUMN_PREFIX + field.columns[0]
    blank_if_zero = {"last_digits": field.last_digits or None, "width": field.width or None}
    return initial | blank_if_zero | {"order": order}


def _decimals_field(label: str, minimum: int, help_text: str) -> forms.IntegerField:
    help_text += " Leave it empty for no rounding."
    return forms.IntegerField(
        label=label, min_value=minimum, max_value=12, required=False, help_text=help_text
    )


class ModelExportForm(forms.Form):
    """The fields of `ModelExportOptions`."""

    kind = forms.ChoiceField(label="As", choices=MODEL_EXPORT_KINDS)
    part = forms.TypedChoiceField(label="Model", coerce=int)
    dollar_places = _decimals_field("Decimals in dollar rates", -3, "2 rounds to the cent.")
    factor_places = _decimals_field("Decimals in factors", 1, "This also rounds exponents.")

    def __init__(self, roll: Roll, data: Any = None) -> None:
        super().__init__(data)
        models = [
            (str(each.index), f"{each.name}: {each.run}" if roll.classes[1:] else str(each.run))
            for each in roll.classes
            if each.run
        ]
        set_choices(self, "part", models[::-1])  # the last property class is the main one
