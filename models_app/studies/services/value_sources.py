"""The sets of values in a project that a ratio study can be made of."""

from dataclasses import dataclass
from typing import Literal

from appraisal.tables.names import suggests
from models_app.core.models.project import Project
from models_app.datasets.models.dataset import Dataset, confirmed
from models_app.modeling.models import Run, finished
from models_app.rolls.models.roll import Roll

_VALUE_WORDS = ("assess", "apprais", "val", "estimate")


@dataclass(frozen=True)
class ValueSource:
    key: str  # in an address
    kind: Literal["held", "fit", "roll", "prior", "sales", "parcels"]
    label: str  # within its heading
    heading: str
    run: Run | None = None
    roll: Roll | None = None
    dataset: Dataset | None = None
    column: str = ""
    likely: bool = False  # a column that seems to hold values

    @property
    def name(self) -> str:
        return f"{self.column} in {self.dataset}" if self.column else self.label

    @property
    def one_model(self) -> bool:
        """Whether it is a roll whose parcels were all valued by the same model."""
        return self.roll is not None and len({part.model for part in self.roll.plan.parts}) == 1

    @property
    def uploaded(self) -> bool:
        """So at the legal level, where a model's values are at market."""
        return self.kind in ("prior", "sales", "parcels")


def value_sources(project: Project) -> list[ValueSource]:
    """The newest of each kind first. The first of all is the one to show unasked."""
    runs = finished(project.pk).defer("results_data", "findings_data").select_related("dataset")
    found = [
        ValueSource(f"{kind}:{run.pk}", kind, f"{run}, {how}", "Models", run=run)
        for run in runs.reverse()
        for kind, how in _OF_A_RUN
        if kind == "held" or run.specification_data["form"] != "market"  # it keeps no others
    ]
    for roll in project.rolls.exclude(number=None).select_related("run", "dataset").reverse():
        found.append(ValueSource(f"roll:{roll.pk}", "roll", str(roll), "Rolls", roll=roll))
        if roll.plan.roles.prior_value:
            label = f"Prior values in {roll}"
            found.append(ValueSource(f"prior:{roll.pk}", "prior", label, "Rolls", roll=roll))
    files = [
        *confirmed(project.pk, Dataset.Kind.SALES)[:1],
        *confirmed(project.pk, Dataset.Kind.PARCELS),
    ]
    return found + [source for dataset in files for source in columns_of(dataset)]


_OF_A_RUN: tuple[tuple[Literal["held", "fit"], str], ...] = (
    ("held", "held out"),
    ("fit", "in sample"),
)


def columns_of(dataset: Dataset) -> list[ValueSource]:
    roles, sales = dataset.roles, dataset.kind == Dataset.Kind.SALES
    taken = (*roles.id, roles.price, roles.year, roles.month, roles.latitude, roles.longitude)
    found = [
        ValueSource(
            f"sales:{name}" if sales else f"parcels:{dataset.pk}:{name}",
            "sales" if sales else "parcels",
            name,
            f"Columns of {dataset}",
            dataset=dataset,
            column=name,
            likely=name == roles.prior_value or _sounds_like_a_value(name),
        )
        for name in (c.name for c in dataset.profile.columns if c.type == "number")
        if name not in taken
    ]
    return sorted(found, key=lambda each: (each.column != roles.prior_value, not each.likely))


def _sounds_like_a_value(name: str) -> bool:
    part = any(suggests(name, meaning) for meaning in ("land", "validity", "code", "any date"))
    return not part and any(word in name.lower() for word in _VALUE_WORDS)
