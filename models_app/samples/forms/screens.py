"""A form for each kind of screen. Its fields are named for the screen's stored keys."""

from typing import Any, ClassVar

from django import forms

from appraisal.dictionary import Meaning, column_choices, label_level
from appraisal.sales import Screen
from appraisal.serialization import from_data
from appraisal.tables import ColumnProfile
from models_app.core.forms import (
    DateInput,
    code_choices,
    errors_to_form,
    expression_field,
    reason_field,
    selected_codes,
    set_choices,
)
from models_app.datasets.services.decisions import is_shared_by_default
from models_app.samples.services import ProjectSample

_MAX_CODES = 300
_MEASURES = {"price": "Price", "per-unit": "Price per unit", "ratio": "Ratio of value to price"}


class _ColumnField(forms.ChoiceField):
    """Offers the sample's columns of one kind: "any", "numbers" or "codes"."""

    def __init__(self, label: str, kind: str = "any", required: bool = True) -> None:
        super().__init__(label=label, required=required)
        self.kind = kind


class ScreenForm(forms.Form):
    """Cleaning sets `screen` and `excluded_count`, even without a reason, for the preview."""

    title: ClassVar[str]
    rule: ClassVar[str]
    reason = reason_field()

    def __init__(self, sample: ProjectSample, data: Any = None) -> None:
        super().__init__(data)
        self.sample = sample
        self.screen: Screen | None = None
        self.order_fields([name for name in self.fields if name != "reason"])
        self.columns = {
            "any": [column.name for column in sample.columns],
            "numbers": [column.name for column in sample.columns if self._is_quantity(column)],
            "codes": [column.name for column in sample.columns if column.distinct <= _MAX_CODES],
        }
        for field in self.fields.values():
            if isinstance(field, _ColumnField):
                blank = "Choose…" if field.required else "None"
                field.choices = [
                    ("", blank),
                    *column_choices(self.columns[field.kind], sample.dictionary),
                ]

    @property
    def is_shared(self) -> bool:
        """Whether the rule is for every class: as the user chose, or else as is usual for it."""
        scope = self.data.get("scope")
        return scope == "shared" if scope else self.is_shared_by_default

    @property
    def is_shared_by_default(self) -> bool:
        return is_shared_by_default(self.sample.project, self.rule, self.data.get("column") or "")

    def _is_quantity(self, column: ColumnProfile) -> bool:
        is_code = self.sample.dictionary[column.name].is_code
        return column.type == "number" if is_code is None else not is_code

    def screen_data(self) -> dict[str, Any]:
        return {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}

    def clean(self) -> None:
        if self.errors.keys() <= {"reason"}:
            with errors_to_form(self):
                data = self.screen_data() | {"rule": self.rule}
                screen: Screen = from_data(Screen, data)  # type: ignore[arg-type]
                self.excluded_count = self.sample.count_excluded_by(screen)
                self.screen = screen


class CodesScreenForm(ScreenForm):
    title = "Validity codes, or property class"
    rule = "codes"
    column = _ColumnField("Column", "codes")
    valid = forms.MultipleChoiceField(
        label="Keep these",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Check the codes to keep."},
    )

    def __init__(self, sample: ProjectSample, data: Any = None) -> None:
        super().__init__(sample, data)
        name = self["column"].value()
        if name in self.columns["codes"]:
            choices = [
                (code, label_level(name, code, sample.dictionary) + text.removeprefix(code))
                for code, text in code_choices(sample.edited_table.column(name).levels())
            ]
            set_choices(self, "valid", choices)

    def screen_data(self) -> dict[str, Any]:
        return super().screen_data() | {"valid": selected_codes(self.cleaned_data["valid"])}


class DateScreenForm(ScreenForm):
    title = "Date window"
    rule = "dates"
    first = forms.DateField(label="First day", widget=DateInput, required=False)
    last = forms.DateField(label="Last day", widget=DateInput, required=False)


class PriceScreenForm(ScreenForm):
    title = "Nominal or extreme prices"
    rule = "prices"
    least = forms.FloatField(label="Lowest price to keep", required=False)
    most = forms.FloatField(label="Highest price to keep", required=False)


class DuplicateScreenForm(ScreenForm):
    title = "Duplicates"
    rule = "duplicates"


class MultiParcelScreenForm(ScreenForm):
    title = "Multi-parcel deeds"
    rule = "multi-parcel"
    deed = _ColumnField("Deed or instrument number")
    deed_2 = _ColumnField("Its second part, such as the page", required=False)
    same_price = forms.BooleanField(
        label="The price must be equal too (when a block or street stands in for the deed)",
        required=False,
    )

    def screen_data(self) -> dict[str, Any]:
        data = super().screen_data()
        data["deed"] = [data.pop(key) for key in ("deed", "deed_2") if key in data]
        return data


class ResaleScreenForm(ScreenForm):
    title = "Quick resales"
    rule = "resales"
    months = forms.IntegerField(
        label="Sold again within, in months", initial=6, min_value=1, max_value=1200
    )
    both = forms.BooleanField(label="Leave out the later sale as well", required=False)


class BuiltAfterScreenForm(ScreenForm):
    title = "Built after the sale"
    rule = "built-after"
    column = _ColumnField("Year built", "numbers")
    land = forms.BooleanField(
        label="For vacant land: instead leave out those built by the year of the sale",
        required=False,
    )


class OutlierScreenForm(ScreenForm):
    title = "Outliers"
    rule = "outliers"
    measure = forms.ChoiceField(choices=_MEASURES, initial="price")
    column = _ColumnField("The units, or the value", "numbers", required=False)
    method = forms.ChoiceField(
        choices=[("iqr", "Interquartile ranges"), ("sd", "Standard deviations")],
        initial="iqr",
        help_text="An interquartile range is the spread of the middle half of the sales. "
        "Unlike a standard deviation, the outliers themselves do not widen it.",
    )
    multiple = forms.FloatField(label="How many", initial=3, min_value=0.1, max_value=100)
    log = forms.BooleanField(
        label="In logs, so that half and double are equally far out", initial=True, required=False
    )
    by = _ColumnField("Within each", required=False)
    period = forms.ChoiceField(
        label="And within each period",
        choices=[("", "None"), ("year", "Year"), ("quarter", "Quarter")],
        required=False,
    )
    pool = forms.BooleanField(
        label="Judge a group of under 30 sales with a wider one", required=False
    )
    neighborhood = _ColumnField("Allow for the level of each neighborhood in", required=False)
    margin = forms.FloatField(
        label="Keep any sale this near its median, in percent",
        min_value=0,
        max_value=1000,
        required=False,
    )
    max_share = forms.FloatField(
        label="Trim at most, in percent of the sales", min_value=0.1, max_value=100, required=False
    )
    year_built = _ColumnField("Keep low ratios of new buildings, by", "numbers", required=False)
    improvements = _ColumnField(
        "Keep low ratios of those valued as lots, by", "numbers", required=False
    )

    def __init__(self, sample: ProjectSample, data: Any = None) -> None:
        """Start from a rule on the ratio to the prior value, if there is one."""
        super().__init__(sample, data)
        find = sample.dictionary.find
        if find(Meaning.PRIOR_VALUE):
            is_dated = bool(sample.definition.date)
            self.initial = {
                "measure": "ratio",
                "column": find(Meaning.PRIOR_VALUE),
                "by": find(Meaning.PROPERTY_CLASS),
                "period": "year" if is_dated else None,
                "pool": True,
                "neighborhood": find(Meaning.NEIGHBORHOOD),
                "margin": 25,
                "max_share": 10,
                "year_built": find(Meaning.YEAR_BUILT) if is_dated else None,
                "improvements": find(Meaning.PRIOR_IMPROVEMENTS),
            }

    def screen_data(self) -> dict[str, Any]:
        data = super().screen_data()
        return data | {key: data[key] / 100 for key in ("margin", "max_share") if key in data}


class RangeScreenForm(ScreenForm):
    title = "A column's range"
    rule = "range"
    column = _ColumnField("Column", "numbers")
    least = forms.FloatField(label="Lowest to keep", required=False)
    most = forms.FloatField(label="Highest to keep", required=False)


class ConditionScreenForm(ScreenForm):
    title = "A typed condition"
    rule = "condition"
    keep = expression_field(
        "Keep only sales where", "For example: [Lot Area] < 43560 or Zoning = 'R1'", True
    )


class ParcelScreenForm(ScreenForm):
    title = "Every sale of one parcel"
    rule = "sales"
    parcel = forms.CharField(label="Parcel id")

    def screen_data(self) -> dict[str, Any]:
        data = super().screen_data()
        data["sales"] = [{"parcel": data.pop("parcel")}]
        return data


SCREEN_FORMS = {form.rule: form for form in ScreenForm.__subclasses__()}
