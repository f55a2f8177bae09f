"""Export layouts, and the export of a model."""

import math
from typing import Any

from django import forms

from appraisal.errors import AppraisalError
from appraisal.exports import layout as known
from appraisal.exports.layout import Field, Layout
from appraisal.exports.model_export import KINDS, ModelExport
from models_app.core.forms import QuickSelect, choices, offer, refusals
from models_app.rolls.models.roll import Roll

_COLUMN = "column:"
_DELIMITERS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar", "~": "Tilde", "^": "Caret"}
_FILLS = [("", ""), ("left", "Spaces after"), ("right", "Spaces before"), ("zeros", "Zeros before")]
_LABELS = {"rows": "Parcels", "line_end": "Line ends"}


class FieldForm(forms.Form):
    order = forms.FloatField(required=False)
    name = forms.CharField(max_length=120, required=False)
    source = forms.ChoiceField(label="Content", required=False, widget=QuickSelect)
    second = forms.ChoiceField(label="Joined to", required=False, widget=QuickSelect)
    third = forms.ChoiceField(label="And to", required=False, widget=QuickSelect)
    text = forms.CharField(
        label="Text, or between", max_length=known.MAX_WIDTH, required=False, strip=False
    )
    last_digits = forms.IntegerField(label="Last part's digits", min_value=0, required=False)
    decimals = forms.IntegerField(min_value=0, max_value=4, required=False)
    width = forms.IntegerField(min_value=0, required=False)
    fill = forms.ChoiceField(choices=_FILLS, required=False, widget=QuickSelect)

    def __init__(self, *args: Any, columns: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = [(key, words) for key, words in known.SOURCES.items() if key != "column"]
        theirs = [(_COLUMN + name, name) for name in columns]
        groups: Any = [
            ("", "(no field)"),
            ("From the roll", own),
            ("From the parcels file", theirs),
        ]
        offer(self, "source", groups)
        for name in ("second", "third"):
            offer(self, name, choices(columns, ""))
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = self[name].label

    def field(self) -> Field:
        data = self.cleaned_data
        first = data["source"].removeprefix(_COLUMN)
        of_file = data["source"].startswith(_COLUMN)
        if not of_file and (data["second"] or data["third"]):
            raise AppraisalError("Only columns of the parcels file can be joined into a key.")
        return Field(
            name=data["name"] or first,
            source="column" if of_file else first,
            columns=tuple(filter(None, [first, data["second"], data["third"]])) if of_file else (),
            last_digits=data["last_digits"] or 0,
            width=data["width"] or 0,
            **{name: data[name] for name in ("text", "decimals", "fill")},
        )


_FieldForms = forms.formset_factory(
    FieldForm, extra=2, max_num=known.MAX_FIELDS, absolute_max=known.MAX_FIELDS + 10
)


class LayoutForm(forms.Form):
    name = forms.CharField(label="Layout name", max_length=120)
    delimiter = forms.ChoiceField()
    header = forms.BooleanField(label="Start with a line of names", required=False)

    def __init__(self, shown: Layout, columns: list[str], data: Any = None) -> None:
        delimiter = shown.delimiter.replace("\t", "tab")
        super().__init__(data, initial=vars(shown) | {"delimiter": delimiter})
        offer(self, "delimiter", list(({delimiter: delimiter} | _DELIMITERS).items()))
        for name, options in known.CHOICES.items():
            pairs = [(key, key if name == "dates" else words) for key, words in options.items()]
            self.fields[name] = forms.ChoiceField(label=_LABELS.get(name), choices=pairs)
        self.order_fields(["name", "format", "rows", "delimiter", *known.CHOICES, "header"])
        columns = list(
            dict.fromkeys([*columns, *(name for f in shown.fields for name in f.columns)])
        )
        initial = [_showing(at, field) for at, field in enumerate(shown.fields, 1)]
        self.lines = _FieldForms(
            data, initial=None if data else initial, form_kwargs={"columns": columns}
        )

    def clean(self) -> None:
        if not self.lines.is_valid():
            self.add_error(None, "A field has a mistake. Widths and decimals are whole numbers.")
        if self.errors:
            return
        used = [form for form in self.lines if form.cleaned_data.get("source")]
        used.sort(
            key=lambda form: (
                math.inf if form.cleaned_data["order"] is None else form.cleaned_data["order"]
            )
        )
        settings = self.cleaned_data | {
            "delimiter": self.cleaned_data["delimiter"].replace("tab", "\t")
        }
        with refusals(self):
            self.layout = Layout(fields=tuple(form.field() for form in used), **settings)


def _showing(order: int, field: Field) -> dict[str, Any]:
    first, second, third, *_ = *field.columns, "", "", ""
    return vars(field) | {
        "order": order,
        "source": _COLUMN + first if field.source == "column" else field.source,
        "second": second,
        "third": third,
        "last_digits": field.last_digits or None,
        "width": field.width or None,
    }


def _places(label: str, least: int, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, min_value=least, max_value=12, required=False, help_text=help_text
    )


class ModelExportForm(forms.Form):
    kind = forms.ChoiceField(label="As", choices=list(KINDS.items()))
    part = forms.TypedChoiceField(label="Model", coerce=int)
    dollar_places = _places(
        "Decimals in dollar rates", -3, "2 is to the cent. Empty is not rounded."
    )
    factor_places = _places("Decimals in factors", 1, "And in exponents. Empty is not rounded.")

    def __init__(self, roll: Roll, data: Any = None) -> None:
        super().__init__(data)
        offer(
            self, "part", [(str(at), str(run)) for at, (_, run, _) in enumerate(roll.parts)][::-1]
        )

    def wanted(self) -> ModelExport:
        return ModelExport(**self.cleaned_data)
