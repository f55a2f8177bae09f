"""The form that chooses how a class is valued."""

from typing import Any

from django import forms

from appraisal.approaches import StatedValues, ValueSource, prior_values
from appraisal.automatic import measure_trend_factor
from appraisal.dictionary import column_choices
from appraisal.errors import AppraisalError
from models_app.classes.counts import ClassFiles
from models_app.core.forms import errors_to_form, set_choices
from models_app.core.models.property_class import PropertyClass
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run, finished_runs
from models_app.samples.services import open_sample

_APPROACHES = {
    "default": "Its latest usable model, or else its prior values",
    "run": "A model",
    "keep": "Keep the prior values",
    "measured": "Trend the prior values by a factor measured from its sales",
    "stated": "Trend the prior values by a stated factor",
    "columns": "Take values that were made elsewhere",
}
_APPROACH_OF_SOURCE = {
    ValueSource.PRIOR: "keep",
    ValueSource.TRENDED: "stated",
    ValueSource.COLUMNS: "columns",
}
_COLUMN_FIELDS = ("value", "land", "improvements")


class ApproachForm(forms.Form):
    """Cleaning sets `chosen`, `chosen_land_run` and `chosen_land_share`, for `choose_approach`."""

    approach = forms.ChoiceField(choices=_APPROACHES, widget=forms.RadioSelect)
    run = forms.ChoiceField(label="Model", required=False)
    factor = forms.FloatField(required=False, help_text="1.05 raises every value by 5%.")
    value = forms.ChoiceField(
        label="Total value", required=False, help_text="With none, it is land plus improvements."
    )
    land = forms.ChoiceField(label="Land value", required=False)
    improvements = forms.ChoiceField(label="Improvement value", required=False)
    basis = forms.CharField(
        label="Reason", required=False, max_length=500, help_text="The roll and its report show it."
    )
    land_run = forms.ChoiceField(label="Land model", required=False)
    land_share = forms.FloatField(
        label="Or land's share of value, %", required=False, min_value=0, max_value=100
    )

    def __init__(self, property_class: PropertyClass, data: Any) -> None:
        super().__init__(data, initial=_initial(property_class))
        self.property_class = property_class
        self.unapplied_rules = 0  # those suggested for the sales that a factor was measured from
        self.class_files = ClassFiles(property_class.project)
        runs = finished_runs(property_class.project_id).defer("results_data", "findings_data")
        self.runs = {str(run.pk): run for run in runs.order_by("property_class", "-number")}
        classes = {other.pk: other for other in property_class.project_classes}
        own, every = [], [("", "None")]
        for key, run in self.runs.items():
            run.property_class = classes[run.property_class_id]
            every.append((key, ": ".join(filter(None, [run.full_title, run.name]))))
            if run.property_class == property_class.modeled_in:
                own.append(every[-1])
        set_choices(self, "run", own or [("", "It has no model yet")])
        set_choices(self, "land_run", every)
        columns = [("", "None")]
        if parcels := self.class_files.to_value:
            numbers = [column.name for column in parcels.profile.columns if column.type == "number"]
            columns += column_choices(numbers, parcels.dictionary)
        for name in _COLUMN_FIELDS:
            set_choices(self, name, columns)

    def clean(self) -> None:
        if self.errors:
            return
        share = self.cleaned_data["land_share"]
        self.chosen_land_run = self.runs.get(self.cleaned_data["land_run"])
        self.chosen_land_share = None if share is None else share / 100
        with errors_to_form(self):
            self.chosen = self._approach()

    def _approach(self) -> Run | StatedValues | None:
        data = self.cleaned_data
        if data["approach"] == "default":
            return None
        if data["approach"] == "run":
            if not data["run"]:
                raise AppraisalError(f"{self.property_class} has no model. Build one first.")
            return self.runs[data["run"]]
        if self.class_files.to_value is None:
            raise AppraisalError("These values come from the parcels. Upload them under Data.")
        if data["approach"] == "columns":
            columns = {name: data[name] for name in _COLUMN_FIELDS}
            return StatedValues(source=ValueSource.COLUMNS, basis=self._basis(), **columns)
        return self._prior_values(self.class_files.to_value)

    def _prior_values(self, parcels: Dataset) -> StatedValues:
        factor, basis = 1.0, self._basis()
        if self.cleaned_data["approach"] == "stated":
            factor = self.cleaned_data["factor"]
            if factor is None:
                raise AppraisalError("Give the factor, such as 1.05.")
        elif self.cleaned_data["approach"] == "measured":
            if self.class_files.sales is None:
                raise AppraisalError("Measuring a factor takes sales. Upload them under Data.")
            with open_sample(
                parcels.project, self.class_files.sales, self.property_class
            ) as sample:
                measured = measure_trend_factor(sample.sales)
                self.unapplied_rules = len(sample.suggestions)
            factor, basis = measured.factor, measured.basis
        stated = prior_values(parcels.dictionary, factor, basis)
        if stated is None:
            raise AppraisalError(f"{parcels} has no prior value. Say which column holds it.")
        return stated

    def _basis(self) -> str:
        """Return the reason, unless it is left over from another approach or factor."""
        is_left_over = "basis" not in self.changed_data and any(
            name in self.changed_data for name in ("approach", "factor")
        )
        return "" if is_left_over else str(self.cleaned_data["basis"])


def _initial(property_class: PropertyClass) -> dict[str, Any]:
    initial: dict[str, Any] = {"approach": "default", "land_run": property_class.land_run_id}
    if property_class.land_share is not None:
        initial["land_share"] = round(100 * property_class.land_share, 10)
    if property_class.run_id:
        initial |= {"approach": "run", "run": property_class.run_id}
    elif stated := property_class.stated:
        initial |= {"approach": _APPROACH_OF_SOURCE[stated.source], "basis": stated.basis}
        if stated.source is ValueSource.TRENDED:
            initial["factor"] = stated.factor
        elif stated.source is ValueSource.COLUMNS:
            initial |= {name: getattr(stated, name) for name in _COLUMN_FIELDS}
    return initial
