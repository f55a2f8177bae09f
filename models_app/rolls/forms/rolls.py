"""The form that plans a roll: its parcels, each class's approach and the office's rules."""

from dataclasses import dataclass, replace
from typing import Any

from django import forms

from appraisal import formatting
from appraisal.classes import MAX_CLASSES, class_condition
from appraisal.dictionary import Meaning, column_choices, label_choice
from appraisal.errors import AppraisalError, error_context
from appraisal.roll import (
    BUILDING_RULE_LABELS,
    MAX_DISTRICTS,
    BuildingRule,
    ClassPlan,
    RollEstimator,
    RollPlan,
)
from models_app.core.forms import errors_to_form, set_choices
from models_app.core.models.project import Project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.models import Run, finished_runs
from models_app.rolls.forms.approach_fields import ApproachFields
from models_app.rolls.forms.rule_fields import RuleFields, optional_choice
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.class_plans import default_approach, remember_choices
from models_app.rolls.services.other_kinds import find_other_kinds, set_aside_other_kinds
from models_app.rolls.services.plans import (
    complete_plan,
    current_rules,
    default_building_rule,
    default_rules,
    draft_plan,
    new_roll,
    runs_of,
    with_size_column,
)

_SUFFIXES = [str(number) for number in range(1, MAX_CLASSES)]


@dataclass(frozen=True)
class ClassRow:
    """The fields of one of a project's several classes."""

    property_class: PropertyClass
    approach: ApproachFields
    has_own_rules: forms.BoundField
    rules: RuleFields


class RollForm(forms.Form):
    """Plans a roll. The project must have a confirmed file.

    With several classes it has `class_rows`. With one it has `approaches`: the main one, and any
    that are added for some of the parcels, whose fields' names end in a number.
    """

    dataset = forms.ModelChoiceField(Dataset.objects.none(), label="Parcels", empty_label=None)
    buildings = optional_choice(
        label="If a parcel has several buildings", choices=BUILDING_RULE_LABELS
    )
    size = optional_choice(label="A building's size is in")
    district = optional_choice(label="Total by district in")
    all_kinds = forms.BooleanField(label="Value them with this model anyway", required=False)
    carry = forms.BooleanField(required=False, initial=True)

    def __init__(
        self,
        project: Project,
        source: Roll | None,
        data: Any = None,
        run_id: str | None = None,
        repeats_source: bool = False,
    ) -> None:
        """Start from the source's rules and, if it `repeats_source`, from its approaches too."""
        changes_rows = bool(data and ("add" in data or "remove" in data))
        # To show a row more or less, the form is unbound, so that nothing is validated.
        super().__init__(None if changes_rows else data)
        self.project = project
        self.source = source
        self.alias_fields: list[forms.BoundField] = []
        runs = finished_runs(project.pk).select_related("property_class").defer("results_data")
        self.runs = {run.pk: run for run in runs.order_by("-id")}
        self.chosen_run = next((run for run in runs if str(run.pk) == run_id), None)
        self.parcel_files = confirmed_datasets(project.pk, Dataset.Kind.PARCELS)
        datasets = self.parcel_files or confirmed_datasets(project.pk, Dataset.Kind.SALES)
        self.fields["dataset"].queryset = datasets  # type: ignore[attr-defined]
        self.parcels = datasets[0]
        self.columns, self.quantities = _column_labels(list(datasets))
        set_choices(
            self, "size", [("", "The living area that the model uses"), *self.quantities.items()]
        )
        self.districts = {
            name: label
            for name, label in self.columns.items()
            if self.parcels.dictionary[name].meaning in (Meaning.DISTRICT, Meaning.NEIGHBORHOOD)
        }
        set_choices(self, "district", [("", "The one with the fewest"), *self.districts.items()])
        self.fields["district"].initial = source.plan.district if source else ""

        rules = current_rules(source.plan.rules) if source else default_rules(project, self.parcels)
        if source and source.plan.has_parcel_id:
            rule = default_building_rule(self.parcels, rules.building_rule)
            rules = replace(rules, building_rule=rule)
        if source:
            rules = replace(rules, size_column=_follow_size_column(source, self.parcels))
        self.rules = RuleFields(self, "", self.columns, rules)
        self.class_rows: list[ClassRow] = []
        self.approaches: list[ApproachFields] = []
        classes = project_classes(project)
        if len(classes) > 1:
            self.class_rows = [self._add_class_row(each, repeats_source) for each in classes]
        else:
            self._add_approaches(classes[0], data, repeats_source)
        if changes_rows:
            typed = data.dict() | {"identical": data.getlist("identical")}
            self.initial = typed | {"carry": "carry" in data}

    def _default_approach(self, property_class: PropertyClass) -> ClassPlan:
        run = self.chosen_run
        if run and run.property_class_id != property_class.modeled_in.pk:
            run = None
        return default_approach(property_class, self.parcels, run)

    def _add_class_row(self, property_class: PropertyClass, repeats_source: bool) -> ClassRow:
        start = self._default_approach(property_class)
        if self.source and repeats_source:
            same_name = (c for c in self.source.plan.classes if c.name == property_class.name)
            start = next(same_name, start)
        suffix = f"_{property_class.pk}"
        all_runs = list(self.runs.values())
        owners = (property_class.pk, property_class.modeled_in.pk)
        runs = [run for run in all_runs if run.property_class_id in owners or run.pk == start.model]
        approach = ApproachFields(self, suffix, start, runs, all_runs, self.quantities)
        self.fields[f"own_rules{suffix}"] = forms.BooleanField(
            label="Rules of its own", required=False, initial=start.rules is not None
        )
        rules = RuleFields(self, suffix, self.columns, start.rules or self.rules.start)
        return ClassRow(property_class, approach, self[f"own_rules{suffix}"], rules)

    def _add_approaches(self, only_class: PropertyClass, data: Any, repeats_source: bool) -> None:
        runs = list(self.runs.values())
        main = self._default_approach(only_class)
        if runs and not (main.model or main.stated):  # a poor model, but nothing else to offer
            main = replace(main, model=runs[0].pk)
        added: dict[str, ClassPlan] = {}
        if self.source:
            *earlier, last = self.source.plan.classes
            # Those with names were set aside as other kinds, and will be again.
            added = dict(zip(_SUFFIXES, (each for each in earlier if not each.name), strict=False))
            if repeats_source:
                main = last
            elif not only_class.has_approach:
                main = replace(last, model=main.model, stated=main.stated)
        if data:
            suffixes = [suffix for suffix in _SUFFIXES if f"run{suffix}" in data]
            if "add" in data:
                suffixes += [suffix for suffix in _SUFFIXES if suffix not in suffixes][:1]
            added = {s: added.get(s, ClassPlan()) for s in suffixes if s != data.get("remove")}
        self.added_classes = list(added)
        for suffix, start in ({"": main} | added).items():
            approach = ApproachFields(self, suffix, start, runs, runs, self.quantities)
            where = approach["where"].field
            where.required = bool(suffix)
            where.widget.attrs["placeholder"] = "class = 'Condo'" if suffix else "All the rest"
            self.approaches.append(approach)

    @property
    def other_kinds(self) -> list[str]:
        """The kinds of parcel that the main model is not for, in a project with one class."""
        run_id = str(self["run"].value()) if self.approaches else ""
        run = self.runs.get(int(run_id)) if run_id.isdecimal() else None
        return [other.name for other in find_other_kinds(run, self.parcels)] if run else []

    def clean(self) -> None:
        """Build `self.plan`, and try it on the start of the file."""
        if self.errors:
            return
        data = self.cleaned_data
        parcels = self.parcels = data["dataset"]
        with errors_to_form(self):
            rules = replace(
                self.rules.build(),
                building_rule=BuildingRule(data["buildings"] or default_building_rule(parcels)),
                size_column=data["size"],
            )
            self.class_plans = self._build_classes()
            plan = draft_plan(self.project, parcels, self.class_plans, rules)
            if data["district"]:
                plan = replace(plan, district=self._checked_district(data["district"]))
            runs = runs_of(plan.classes)
            plan = replace(plan, aliases=self._match_columns(plan, runs))
            if not self.errors:
                self.plan = complete_plan(with_size_column(plan, parcels, runs), parcels, runs)

    def _checked_district(self, name: str) -> str:
        with self.parcels.table() as table:
            if len(table.column(name).levels().labels) > MAX_DISTRICTS:
                raise AppraisalError(
                    f"{name} has over {MAX_DISTRICTS} codes. Choose another column to total by."
                )
        return name

    def _build_classes(self) -> list[ClassPlan]:
        if self.class_rows:
            return [self._build_class(row) for row in self.class_rows]
        main, *added = (approach.build(self.parcels) for approach in self.approaches)
        # The main class comes last, because it takes the parcels that the others leave.
        if self.cleaned_data["all_kinds"]:
            return [*added, main]
        return [*added, *set_aside_other_kinds(main, self.parcels)]

    def _build_class(self, row: ClassRow) -> ClassPlan:
        definition = row.property_class.definition
        with error_context(f"the class {definition.name}"):
            plan = row.approach.build(self.parcels)
            if row.approach.was_sent("run"):
                has_own_rules = self.cleaned_data[row.has_own_rules.name]
                plan = replace(plan, rules=row.rules.build() if has_own_rules else None)
        where = class_condition(definition, self.parcels.dictionary)
        return replace(plan, name=definition.name, where=where)

    def _match_columns(self, plan: RollPlan, runs: list[Run]) -> dict[str, str]:
        """Return the file's name for each model column that it lacks, adding a field to ask."""
        parcels = self.parcels
        suggestions = plan.aliases | (self.source.plan.aliases if self.source else {})
        estimator = RollEstimator(replace(plan, aliases={}), {run.pk: run.model for run in runs})
        with parcels.table(around_row=0) as table:
            missing, names = estimator.missing_columns(table), table.names
        self.data = self.data.copy()  # type: ignore[attr-defined]
        aliases = {}
        unmatched = []
        for name in missing:
            key = f"column {name}"
            choices = [("", "Choose…"), *column_choices(names, parcels.dictionary)]
            self.fields[key] = forms.ChoiceField(label=name, choices=choices)
            self.alias_fields.append(self[key])
            column = self.data.get(key) or suggestions.get(name)
            if column in names:
                aliases[name] = self.data[key] = column
            else:
                unmatched.append(f'"{name}"')
        if unmatched:
            message = (
                f"The model needs {formatting.comma_list(unmatched, 12)}, which {parcels.name} "
                "lacks. Say which of its columns holds the same thing, or upload another file."
            )
            self.add_error(None, forms.ValidationError(message, code="missing_columns"))
        return aliases

    def build_roll(self) -> Roll:
        """Return the planned roll, unsaved."""
        source = self.source if self.cleaned_data["carry"] else None
        return new_roll(self.project, self.parcels, self.plan, source)

    def save_class_choices(self, user: User) -> None:
        """Keep what was changed for each class, for the project's page and the next roll."""
        for row, plan in zip(self.class_rows, self.class_plans, strict=False):
            remember_choices(row.property_class, row.approach.start, plan, user)


def _column_labels(datasets: list[Dataset]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the labels of all the files' columns, and of their quantities. The first file wins."""
    columns: dict[str, str] = {}
    quantities: dict[str, str] = {}
    for dataset in datasets:
        for column in dataset.profile.columns:
            label = columns.setdefault(column.name, label_choice(column.name, dataset.dictionary))
            is_code = dataset.dictionary[column.name].is_code
            if is_code is False or (is_code is None and column.type == "number"):
                quantities[column.name] = label
    return columns, quantities


def _follow_size_column(roll: Roll, dataset: Dataset) -> str:
    """Return the roll's size column, or "" for the default if it is a living area since renamed."""
    name = roll.plan.rules.size_column
    was_living_area = name == roll.dataset.dictionary.find(Meaning.LIVING_AREA)
    return "" if was_living_area and name not in dataset.dictionary else name
