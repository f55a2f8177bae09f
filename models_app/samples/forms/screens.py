"""A form for each screening rule. Its fields have the names of the rule's."""

from typing import Any, ClassVar

from django import forms

from appraisal.sales.screens import Screen
from appraisal.serialization import from_data
from models_app.core.forms import (
    DateInput,
    choices,
    code_choices,
    expression_field,
    offer,
    reason_field,
    refusals,
    valid_codes,
)
from models_app.samples.services import OpenSample

_MOST_CODES = 300


class _Column(forms.ChoiceField):
    """Offers the sample's columns that suit it."""

    def __init__(self, label: str, suits: str = "any", required: bool = True) -> None:
        super().__init__(label=label, required=required)
        self.suits = suits


class ScreenForm(forms.Form):
    title: ClassVar[str]
    rule: ClassVar[str]
    reason = reason_field()

    def __init__(self, sample: OpenSample, data: Any = None) -> None:
        super().__init__(data)
        self.sample = sample
        self.order_fields([name for name in self.fields if name != "reason"])
        suitable = {
            "any": [c.name for c in sample.columns],
            "numbers": [c.name for c in sample.columns if c.type == "number"],
            "codes": [c.name for c in sample.columns if c.distinct <= _MOST_CODES],
        }
        for field in self.fields.values():
            if isinstance(field, _Column):
                field.choices = choices(
                    suitable[field.suits], "Choose…" if field.required else "None"
                )

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}

    def clean(self) -> None:
        """The rule is made even without its reason, so that its effect can be shown."""
        self.screen: Screen | None = None
        if self.errors.keys() <= {"reason"}:
            with refusals(self):
                screen: Screen = from_data(Screen, self.settings() | {"rule": self.rule})  # type: ignore[arg-type]
                self.effect = self.sample.effect_of(screen)
                self.screen = screen


class CodesForm(ScreenForm):
    title, rule = "Validity codes, or property class", "codes"
    column = _Column("Column", "codes")
    valid = forms.MultipleChoiceField(
        label="Keep these",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick the codes to keep."},
    )

    def __init__(self, sample: OpenSample, data: Any = None) -> None:
        super().__init__(sample, data)
        if any(
            c.name == self["column"].value() and c.distinct <= _MOST_CODES for c in sample.columns
        ):
            offer(
                self, "valid", code_choices(sample.edited.column(self["column"].value()).levels())
            )

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"valid": valid_codes(self.cleaned_data["valid"])}


class WindowForm(ScreenForm):
    title, rule = "Date window", "dates"
    first = forms.DateField(label="First day", widget=DateInput, required=False)
    last = forms.DateField(label="Last day", widget=DateInput, required=False)


class PricesForm(ScreenForm):
    title, rule = "Nominal or extreme prices", "prices"
    least = forms.FloatField(label="Lowest price to keep", required=False)
    most = forms.FloatField(label="Highest price to keep", required=False)


class DuplicatesForm(ScreenForm):
    title, rule = "Duplicates", "duplicates"


class MultiParcelForm(ScreenForm):
    title, rule = "Multi-parcel deeds", "multi-parcel"
    deed = _Column("Deed or instrument number")
    deed_2 = _Column("Its second part, such as the page", required=False)
    same_price = forms.BooleanField(
        label="The price must be equal too (when a block or street stands in for the deed)",
        required=False,
    )

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        parts = [given.pop(part, "") for part in ("deed", "deed_2")]
        return given | {"deed": list(filter(None, parts))}


class ResalesForm(ScreenForm):
    title, rule = "Quick resales", "resales"
    months = forms.IntegerField(
        label="Sold again within, in months", initial=6, min_value=1, max_value=1200
    )
    both = forms.BooleanField(label="Leave out the later sale as well", required=False)


class BuiltAfterForm(ScreenForm):
    title, rule = "Built after the sale", "built-after"
    column = _Column("Year built", "numbers")
    land = forms.BooleanField(
        label="For vacant land: leave out instead those built by the year of the sale",
        required=False,
    )


class OutliersForm(ScreenForm):
    title, rule = "Outliers", "outliers"
    measure = forms.ChoiceField(
        choices=[
            ("price", "Price"),
            ("per-unit", "Price per unit"),
            ("ratio", "Ratio of value to price"),
        ]
    )
    column = _Column("The units, or the value", "numbers", required=False)
    method = forms.ChoiceField(
        choices=[("iqr", "Interquartile ranges"), ("sd", "Standard deviations")],
        help_text="An interquartile range is the spread of the middle half of the sales. "
        "Unlike a standard deviation, the outliers themselves do not widen it.",
    )
    multiple = forms.FloatField(label="How many", initial=3, min_value=0.1, max_value=100)
    by = _Column("Within each", required=False)
    log = forms.BooleanField(
        label="In logs, so that half the usual is as odd as double", initial=True, required=False
    )


class RangeForm(ScreenForm):
    title, rule = "A column's range", "range"
    column = _Column("Column", "numbers")
    least = forms.FloatField(label="Lowest to keep", required=False)
    most = forms.FloatField(label="Highest to keep", required=False)


class ConditionForm(ScreenForm):
    title, rule = "A typed condition", "condition"
    keep = expression_field(
        "Keep only sales where", "For example: [Lot Area] < 43560 or Zoning = 'R1'", True
    )


class ParcelForm(ScreenForm):
    title, rule = "Every sale of one parcel", "sales"
    parcel = forms.CharField(label="Parcel id")

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        return {"sales": [{"parcel": given.pop("parcel")}], **given}


SCREEN_FORMS = {form.rule: form for form in ScreenForm.__subclasses__()}
