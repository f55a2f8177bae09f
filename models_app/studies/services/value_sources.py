"""The sets of values in a project that a ratio study can test."""

from dataclasses import dataclass
from typing import Literal, Self

from appraisal.dictionary import VALUES, label_choice
from models_app.core.models.project import Project
from models_app.core.models.property_class import project_classes
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.models import Run, finished_runs
from models_app.rolls.models.roll import Roll


@dataclass(frozen=True)
class ValueSource:
    """A run's held-out or fitted values, a roll's final or prior values, or a file's column."""

    key: str  # identifies it in a URL
    kind: Literal["held", "fit", "roll", "prior", "sales", "parcels"]
    label: str
    heading: str  # under which the menu lists it
    run: Run | None = None
    roll: Roll | None = None
    dataset: Dataset | None = None
    column: str = ""

    @property
    def name(self) -> str:
        return f"{self.label} in {self.dataset}" if self.column else self.label

    @property
    def holds_values(self) -> bool:
        """Whether it can be studied by default. Of a file's columns, only the prior value can."""
        return self.dataset is None or self.column == self.dataset.roles.prior_value

    @property
    def is_uploaded(self) -> bool:
        """Uploaded values are at the legal level, while a model's are at market value."""
        return self.kind in ("prior", "sales", "parcels")

    @property
    def parcels_file(self) -> Dataset | None:
        """The file of the parcels that have these values, unless the values are with the sales."""
        if self.roll:
            return self.roll.dataset
        return self.dataset if self.kind == "parcels" else None

    def is_prior_value_for(self, other: Self) -> bool:
        if self.dataset:
            return self.column == self.dataset.roles.prior_value
        return self.kind == "prior" and self.roll == other.roll


def held_out_source(run: Run) -> ValueSource:
    return ValueSource(f"held:{run.pk}", "held", f"{_run_label(run)}, held out", "Models", run)


def in_sample_source(run: Run) -> ValueSource:
    return ValueSource(f"fit:{run.pk}", "fit", f"{_run_label(run)}, in sample", "Models", run)


def roll_source(roll: Roll) -> ValueSource:
    return ValueSource(f"roll:{roll.pk}", "roll", str(roll), "Rolls", roll=roll)


def _run_label(run: Run) -> str:
    return ": ".join(filter(None, [run.full_title, run.name]))


def value_sources(project: Project) -> list[ValueSource]:
    """Return the project's runs, rolls and columns, with the newest of each kind first."""
    sources, classes = [], {member.pk: member for member in project_classes(project)}
    runs = finished_runs(project.pk).defer("results_data", "findings_data")
    for run in runs.select_related("dataset").reverse():
        run.property_class = classes[run.property_class_id]  # which saves two queries a run
        sources.append(held_out_source(run))
        if run.form.has_in_sample_values:
            sources.append(in_sample_source(run))
    for roll in project.rolls.exclude(number=None).select_related("dataset").reverse():
        sources.append(roll_source(roll))
        if roll.plan.roles.prior_value:
            label = f"Prior values in {roll}"
            sources.append(ValueSource(f"prior:{roll.pk}", "prior", label, "Rolls", roll=roll))
    current_sales = confirmed_datasets(project.pk, Dataset.Kind.SALES)[:1]
    for dataset in [*current_sales, *confirmed_datasets(project.pk, Dataset.Kind.PARCELS)]:
        sources += column_sources(dataset)
    return sources


def column_sources(dataset: Dataset) -> list[ValueSource]:
    """Return a file's numeric columns, with those that look most like values first."""
    roles, is_sales = dataset.roles, dataset.kind == Dataset.Kind.SALES
    skipped = (*roles.id, roles.price, roles.year, roles.month, roles.latitude, roles.longitude)
    sources = [
        ValueSource(
            f"sales:{column.name}" if is_sales else f"parcels:{dataset.pk}:{column.name}",
            "sales" if is_sales else "parcels",
            label_choice(column.name, dataset.dictionary),
            f"Columns of {dataset}",
            dataset=dataset,
            column=column.name,
        )
        for column in dataset.profile.columns
        if column.type == "number" and column.name not in skipped
    ]
    money = dataset.dictionary.find_all(VALUES)
    return sorted(sources, key=lambda s: (s.column != roles.prior_value, s.column not in money))
