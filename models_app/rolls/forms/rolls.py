"""The form that plans a roll: its parcels, its models and the office's rules."""

from dataclasses import replace
from functools import partial
from typing import Any

from django import forms

from appraisal import formatting
from appraisal.dictionary import (
    Meaning,
    column_choices,
    label_choice,
)
from appraisal.errors import AppraisalError
from appraisal.evidence import find_size_column
from appraisal.roll import (
    BUILDING_RULE_LABELS,
    FALLBACK_LABELS,
    MAX_CLASSES,
    BuildingRule,
    PropertyClass,
    RollEstimator,
    RollPlan,
    RollRules,
    RoundingTier,
)
from appraisal.serialization import stored_fields, to_data
from appraisal.tables import Table
from models_app.core.forms import errors_to_form, expression_field, set_choices
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.models import finished_runs
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.plans import (
    complete_plan,
    default_building_rule,
    parcel_roles,
    suggest_aliases,
)

_TIER_COUNT = 4
_SUFFIXES = [str(number) for number in range(1, MAX_CLASSES)]
_CLASS_FIELDS = ("run", "where", "land", "share")
_LAND_CHOICES = {
    "": "None, or a hybrid's own",
    "vacant": "All of the value: vacant land",
    "share": "A stated share",
}
_dollars_field = partial(forms.IntegerField, min_value=1, max_value=10**12, required=False)
_percent_field = partial(forms.FloatField, min_value=0, max_value=100, required=False)
_optional_choice = partial(forms.ChoiceField, required=False)


class _RunSelect(forms.Select):
    """Marks each run's option with its kind of model, by which roll.css shows the right rules."""

    def __init__(self, kinds: dict[int, str]) -> None:
        super().__init__()
        self.kinds = kinds

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-kind"] = self.kinds.get(value, False)
        return option


class RollForm(forms.Form):
    """Plans a roll. The fields of each added property class have names that end in its number."""

    dataset = forms.ModelChoiceField(Dataset.objects.none(), label="Parcels", empty_label=None)
    blank = _optional_choice(label="If a characteristic is blank", choices=FALLBACK_LABELS)
    unseen = _optional_choice(label="If a level had no sales", choices=FALLBACK_LABELS)
    buildings = _optional_choice(
        label="If a parcel has several buildings", choices=BUILDING_RULE_LABELS
    )
    size = _optional_choice(label="A building's size is in")
    identical = forms.MultipleChoiceField(
        label="Units that agree in all of these get one value, their median",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    round_down = forms.BooleanField(label="Round down, not to the nearest", required=False)
    minimum = _dollars_field(label="Minimum value ($)")
    level = _percent_field(
        label="Assessment level (%)",
        min_value=0.01,
        help_text="Gives an assessed value beside the market value.",
    )
    carry = forms.BooleanField(required=False, initial=True)

    def __init__(
        self, project: Project, source: Roll | None, data: Any = None, run_id: str | None = None
    ) -> None:
        initial = _initial_data(source) if source else {}
        if not source and project.standard.level < 1:
            initial["level"] = f"{100 * project.standard.level:g}"
        if run_id:
            initial["run"] = run_id
        self.parcel_files = confirmed_datasets(project.pk, Dataset.Kind.PARCELS)
        datasets = self.parcel_files or confirmed_datasets(project.pk, Dataset.Kind.SALES)
        if datasets and (not source or source.plan.has_parcel_id):
            rule = initial.get("buildings", BuildingRule.ADD_AREA)
            initial["buildings"] = default_building_rule(datasets[0], rule)
        if source and datasets:
            initial["size"] = _follow_size_column(source, datasets[0])
        self.added_classes = [suffix for suffix in _SUFFIXES if f"run{suffix}" in (data or initial)]
        if data and ("add" in data or "remove" in data):
            # Show the form again with a class more or less, unbound so that nothing is validated.
            if "add" in data:
                self.added_classes += [s for s in _SUFFIXES if s not in self.added_classes][:1]
            if data.get("remove") in self.added_classes:
                self.added_classes.remove(data["remove"])
            initial = data.dict() | {"identical": data.getlist("identical")}
            initial["carry"] = "carry" in data
            data = None
        super().__init__(data, initial=initial)
        self.project = project
        self.source = source
        self.alias_fields: list[forms.BoundField] = []
        runs = finished_runs(project.pk).defer("results_data").order_by("-number")
        self.runs = {run.pk: run for run in runs}

        self.fields["dataset"].queryset = datasets  # type: ignore[attr-defined]
        self._set_column_choices(list(datasets))
        for suffix in ("", *self.added_classes):
            self._add_class_fields(suffix)
        for index in range(_TIER_COUNT):
            self.fields[f"start{index}"] = _dollars_field(label="Values from ($)", min_value=0)
            self.fields[f"step{index}"] = _dollars_field(label="Round to ($)")

    def _set_column_choices(self, datasets: list[Dataset]) -> None:
        """Offer the columns of all the files, with the labels of the first that has each."""
        columns: dict[str, str] = {}
        quantities: dict[str, str] = {}
        for dataset in datasets:
            for column in dataset.profile.columns:
                label = columns.setdefault(
                    column.name, label_choice(column.name, dataset.dictionary)
                )
                is_code = dataset.dictionary[column.name].is_code
                if is_code is False or (is_code is None and column.type == "number"):
                    quantities[column.name] = label
        set_choices(self, "identical", list(columns.items()))
        set_choices(
            self, "size", [("", "The living area that the model uses"), *quantities.items()]
        )

    def _add_class_fields(self, suffix: str) -> None:
        groups: dict[str, list[tuple[int, str]]] = {}
        for pk, run in self.runs.items():
            groups.setdefault(f"{run.form.family.capitalize()} models", []).append((pk, str(run)))
        select = _RunSelect({pk: run.form.family for pk, run in self.runs.items()})
        where = expression_field("For the parcels where", required=bool(suffix))
        where.widget.attrs["placeholder"] = "class = 'Condo'" if suffix else "All the rest"
        land = _LAND_CHOICES | groups
        self.fields |= {
            f"run{suffix}": forms.ChoiceField(label="Model", choices=groups, widget=select),
            f"where{suffix}": where,
            f"land{suffix}": _optional_choice(label="Land value from", choices=land, widget=select),
            f"share{suffix}": _percent_field(label="Land's share (%)"),
        }

    @property
    def class_fields(self) -> list[tuple[str, list[forms.BoundField]]]:
        suffixes = ("", *self.added_classes)
        return [(suffix, [self[name + suffix] for name in _CLASS_FIELDS]) for suffix in suffixes]

    @property
    def tier_fields(self) -> list[list[forms.BoundField]]:
        return [[self[f"start{index}"], self[f"step{index}"]] for index in range(_TIER_COUNT)]

    def clean(self) -> None:
        """Build `self.plan`, and try it on the start of the file."""
        if self.errors:
            return
        dataset = self.cleaned_data["dataset"]
        with errors_to_form(self), dataset.table(around_row=0) as table:
            # The main class comes last, because it takes the parcels that the others leave.
            classes = tuple(self._build_class(suffix) for suffix in (*self.added_classes, ""))
            runs = [self.runs[key] for property_class in classes for key in property_class.models]
            models = {run.pk: run.model for run in runs}
            roles = parcel_roles(dataset, table, runs[-1])
            rules, columns = self._build_rules(), dataset.dictionary.columns
            plan = RollPlan(classes=classes, roles=roles, rules=rules, columns=columns)
            plan = replace(plan, aliases=self._match_columns(RollEstimator(plan, models), table))
            if self.errors:
                return
            if plan.rules.building_rule.merges_rows:
                size = self._size_column(RollEstimator(plan, models), table)
                plan = replace(plan, rules=replace(plan.rules, size_column=size))
            self.plan = complete_plan(plan, dataset, runs)

    def _build_class(self, suffix: str) -> PropertyClass:
        run, where, land, percent = (self.cleaned_data[name + suffix] for name in _CLASS_FIELDS)
        land_share = 1.0 if land == "vacant" else None
        if land == "share":
            if percent is None:
                raise AppraisalError("Give the land's share of the value.")
            land_share = percent / 100
        land_model = None if land in _LAND_CHOICES else int(land)
        return PropertyClass(
            model=int(run), where=where, land_model=land_model, land_share=land_share
        )

    def _build_rules(self) -> RollRules:
        data = self.cleaned_data
        tiers = [(data[f"start{index}"] or 0, data[f"step{index}"]) for index in range(_TIER_COUNT)]
        if any(start and not step for start, step in tiers):
            raise AppraisalError("Say what each rounding tier rounds to.")
        tiers = sorted((start, step) for start, step in tiers if step)
        return RollRules(
            if_blank=data["blank"] or "unvalued",
            if_unknown_level=data["unseen"] or "unvalued",
            building_rule=BuildingRule(data["buildings"] or default_building_rule(data["dataset"])),
            identical_columns=tuple(data["identical"]),
            tiers=tuple(RoundingTier(start, step) for start, step in tiers),
            round_down=data["round_down"],
            minimum=data["minimum"] or 0,
            assessment_level=data["level"] / 100 if data["level"] else None,
        )

    def _size_column(self, estimator: RollEstimator, table: Table) -> str:
        chosen = self.cleaned_data["size"]
        if chosen and not table.find(chosen):
            raise AppraisalError(f'The file has no "{chosen}". Say where a building\'s size is.')
        return (
            chosen
            or find_size_column(estimator.used_columns(table), estimator.plan.dictionary)
            or ""
        )

    def _match_columns(self, estimator: RollEstimator, table: Table) -> dict[str, str]:
        """Return the file's name for each model column that it lacks, adding a field to ask."""
        dataset = self.cleaned_data["dataset"]
        suggestions: dict[str, str] = {}
        for run_id in estimator.models:
            suggestions |= suggest_aliases(self.runs[run_id], dataset.dictionary, dataset.roles)
        if self.source:
            suggestions |= self.source.plan.aliases
        self.data = self.data.copy()  # type: ignore[attr-defined]
        aliases = {}
        unmatched = []
        for name in estimator.missing_columns(table):
            key = f"column {name}"
            choices = [("", "Choose…"), *column_choices(table.names, dataset.dictionary)]
            self.fields[key] = forms.ChoiceField(label=name, choices=choices)
            self.alias_fields.append(self[key])
            column = self.data.get(key) or suggestions.get(name)
            if column in table.names:
                aliases[name] = self.data[key] = column
            else:
                unmatched.append(f'"{name}"')
        if unmatched:
            message = (
                f"The model needs {formatting.comma_list(unmatched, 12)}, which {dataset.name} "
                "lacks. Say which of its columns holds the same thing, or upload another file."
            )
            self.add_error(None, forms.ValidationError(message, code="missing_columns"))
        return aliases

    def build_roll(self) -> Roll:
        """Return the planned roll, unsaved."""
        source = self.source if self.cleaned_data["carry"] else None
        return Roll(
            project=self.project,
            run=self.runs[self.plan.classes[-1].model],
            dataset=self.cleaned_data["dataset"],
            plan_data=to_data(self.plan),
            source=source,
            revision=source.revision if source else 0,
        )


def _follow_size_column(roll: Roll, dataset: Dataset) -> str:
    """Return the roll's size column, or "" for the default if it is a living area since renamed."""
    name = roll.plan.rules.size_column
    was_living_area = name == roll.dataset.dictionary.find(Meaning.LIVING_AREA)
    return "" if was_living_area and name not in dataset.dictionary else name


def _initial_data(roll: Roll) -> dict[str, Any]:
    """Return the form's data for an existing roll's plan."""
    rules = roll.plan.rules
    data = stored_fields(rules)  # the form's fields are named for the stored keys
    data["minimum"] = rules.minimum or None
    data["level"] = f"{100 * rules.assessment_level:g}" if rules.assessment_level else None
    for index, tier in enumerate(rules.tiers):
        data |= {f"start{index}": tier.start, f"step{index}": tier.step}
    suffixes = [*_SUFFIXES[: len(roll.plan.classes) - 1], ""]
    for suffix, property_class in zip(suffixes, roll.plan.classes, strict=True):
        data[f"run{suffix}"] = property_class.model
        data[f"where{suffix}"] = property_class.where
        data[f"land{suffix}"] = "vacant" if property_class.vacant else property_class.land_model
        if property_class.land_share is not None and not property_class.vacant:
            data[f"land{suffix}"] = "share"
            data[f"share{suffix}"] = f"{100 * property_class.land_share:g}"
    return data
