"""Choosing the run and the parcels to value."""

from typing import Any

from django import forms

from appraisal import wording
from appraisal.valuation.forecast import has_lags
from appraisal.valuation.setting import Appraisal
from models_app.forms.base import choices
from models_app.models import Dataset, Project, Run
from models_app.models.dataset import confirmed
from models_app.models.run import finished


class RollForm(forms.Form):
    run = forms.ModelChoiceField(Run.objects.none(), label="Model", empty_label=None)
    dataset = forms.ModelChoiceField(Dataset.objects.none(), label="Parcels", empty_label=None)

    def __init__(self, project: Project, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self.runs = finished(project.pk).defer("results_data").order_by("-number")
        self.datasets = confirmed(project.pk, Dataset.Kind.PARCELS)
        self.fields["run"].queryset = self.runs  # type: ignore[attr-defined]
        self.fields["dataset"].queryset = self.datasets  # type: ignore[attr-defined]
        self.aliases: dict[str, str] = {}

    def clean(self) -> None:
        """A column that the file has under another name gets a field in which to say which."""
        if self.errors:
            return
        dataset = self.cleaned_data["dataset"]
        if has_lags(self.cleaned_data["run"].model):
            self.add_error("run", "This model is of a time series. Its page has the forecast.")
            return
        with dataset.table() as table:
            missing = [
                n
                for n in Appraisal(self.cleaned_data["run"].model, ()).needed_columns()
                if not table.find(n)
            ]
        for name in missing:
            key = f"column {name}"
            self.fields[key] = forms.ChoiceField(
                label=name, choices=choices(table.names, "Choose…")
            )
            if self.data.get(key) in table.names:
                self.aliases[name] = self.data[key]
        if unmatched := [f'"{name}"' for name in missing if name not in self.aliases]:
            self.add_error(
                None,
                f"The model needs {wording.listing(unmatched, 12)}, which {dataset.name} lacks. "
                "Say which of its columns holds the same thing, or upload another file.",
            )
