"""The fields that say how one class of a roll is valued, and where its land value comes from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django import forms

from appraisal.approaches import StatedValues, ValueSource, prior_values
from appraisal.errors import AppraisalError
from appraisal.roll import ClassPlan
from models_app.core.forms import FastSelect, expression_field
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run
from models_app.rolls.forms.rule_fields import FieldSet, optional_choice, percent_field

_UNVALUED = "unvalued"
_WITHOUT_A_MODEL = {
    ValueSource.PRIOR.value: "Keep the prior values",
    ValueSource.TRENDED.value: "Trend the prior values",
    ValueSource.COLUMNS.value: "Take values made elsewhere",
    _UNVALUED: "Leave them unvalued",
}
_LAND_CHOICES = {
    "": "None, or the approach's own",
    "prior": "The prior value's split",
    "vacant": "All of the value: vacant land",
    "share": "A stated share",
}
_COLUMN_LABELS = {"value": "Total in", "land": "Land in", "improvements": "Improvements in"}


class _RunSelect(forms.Select):
    """Marks each run's option with its kind of model, by which roll.css shows the right rules."""

    def __init__(self, runs: Iterable[Run]) -> None:
        super().__init__()
        self.kinds = {run.pk: run.form.family for run in runs}

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-kind"] = self.kinds.get(value, False)
        return option


class ApproachFields(FieldSet):
    """One class's approach. `start` is what the fields show at first, and mean if not sent."""

    def __init__(
        self,
        form: forms.Form,
        suffix: str,
        start: ClassPlan,
        runs: list[Run],
        land_runs: list[Run],
        quantities: dict[str, str],
    ) -> None:
        select = _RunSelect([*runs, *land_runs])
        approaches = _group_runs(runs) | {"Without a model": _WITHOUT_A_MODEL}
        land = _LAND_CHOICES | _group_runs(land_runs)
        fields: dict[str, forms.Field] = {
            "run": optional_choice(label="Approach", choices=approaches, widget=select),
            "where": expression_field("For the parcels where"),
            "factor": forms.FloatField(
                label="Factor", required=False, help_text="For 5% more, 1.05."
            ),
            "land": optional_choice(label="Land value from", choices=land, widget=select),
            "share": percent_field(label="Land's share (%)"),
        }
        for name, label in _COLUMN_LABELS.items():
            fields[f"from_{name}"] = optional_choice(
                label=label, choices={"": ""} | quantities, widget=FastSelect
            )
        super().__init__(form, suffix, fields)
        self.start = start
        self.set_initial(_initial_data(start))

    @property
    def details(self) -> list[forms.BoundField]:
        """The fields that follow the approach. roll.css shows each only where it applies."""
        columns = [f"from_{name}" for name in _COLUMN_LABELS]
        return [self[name] for name in ("factor", *columns, "land", "share")]

    def build(self, parcels: Dataset) -> ClassPlan:
        data = self.cleaned_data
        if not data["run"]:
            return self.start
        land, percent = data["land"], data["share"]
        land_share = 1.0 if land == "vacant" else None
        if land == "share":
            if percent is None:
                raise AppraisalError("Give the land's share of the value.")
            land_share = percent / 100
        has_model = data["run"] not in _WITHOUT_A_MODEL
        return ClassPlan(
            model=int(data["run"]) if has_model else None,
            stated=None if has_model else self._build_stated(parcels),
            where=data["where"],
            land_model=None if land in _LAND_CHOICES else int(land),
            land_share=land_share,
            land_from_prior=has_model and land == "prior",
        )

    def _build_stated(self, parcels: Dataset) -> StatedValues | None:
        data = self.cleaned_data
        if data["run"] == _UNVALUED:
            return None
        if data["run"] == ValueSource.COLUMNS:
            columns = {name: data[f"from_{name}"] for name in _COLUMN_LABELS}
            stated: StatedValues | None = StatedValues(source=ValueSource.COLUMNS, **columns)
        elif data["run"] == ValueSource.PRIOR:
            stated = prior_values(parcels.dictionary)
        elif data["factor"] is None:
            raise AppraisalError("Give the factor that trends the prior values, such as 1.05.")
        else:
            stated = prior_values(parcels.dictionary, data["factor"])
        if stated is None:
            raise AppraisalError(
                f"{parcels.name} has no prior values. Say which column holds them on its page, "
                "or choose another approach."
            )
        before = self.start.stated
        if before and before.source is stated.source is ValueSource.COLUMNS:
            stated = replace(stated, factor=before.factor)  # which these fields do not show
        if before and (before.source, before.factor) == (stated.source, stated.factor):
            return replace(stated, basis=before.basis)
        return stated


def _group_runs(runs: list[Run]) -> dict[str, Any]:
    groups: dict[str, list[tuple[int, str]]] = {}
    several_classes = len({run.property_class_id for run in runs}) > 1
    for run in runs:
        group = run.property_class.name if several_classes else f"{run.form.family} models"
        groups.setdefault(group.capitalize(), []).append((run.pk, str(run)))
    return groups


def _initial_data(plan: ClassPlan) -> dict[str, Any]:
    data: dict[str, Any] = {"run": str(plan.model or _UNVALUED), "where": plan.where}
    if stated := plan.stated:
        data["run"] = stated.source.value
        data["factor"] = stated.factor if stated.source is ValueSource.TRENDED else None
        if stated.source is ValueSource.COLUMNS:
            data |= {f"from_{name}": getattr(stated, name) for name in _COLUMN_LABELS}
    if plan.vacant:
        data["land"] = "vacant"
    elif plan.land_share is not None:
        data |= {"land": "share", "share": f"{100 * plan.land_share:g}"}
    else:
        data["land"] = plan.land_model or ("prior" if plan.land_from_prior else None)
    return data
