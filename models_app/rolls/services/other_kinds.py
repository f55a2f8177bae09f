"""In a project with one class, keep its model away from parcels of plainly another kind."""

from collections import Counter
from dataclasses import replace

import numpy as np

from appraisal.approaches import prior_values
from appraisal.arrays import BoolArray
from appraisal.cache import cached
from appraisal.classes import ClassDefinition, class_condition, suggest_classes
from appraisal.dictionary import PropertyKind, apply_dictionary, classify_properties
from appraisal.roll import ClassPlan
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run

_HOMES = {PropertyKind.HOUSE, PropertyKind.TWO_TO_FOUR_FAMILY, PropertyKind.CONDOMINIUM}
# A model is for the kinds that make up this share of its sales. One of homes is also for another
# kind of home with this many sales.
_MIN_SHARE = 0.2
_MIN_HOME_SALES = 10


def set_aside_other_kinds(main: ClassPlan, parcels: Dataset) -> list[ClassPlan]:
    """Return a class for each kind that the main class's model is not for, and then the main one.

    They keep their prior values, or are unvalued if the file has none.
    """
    if main.model is None or main.where:
        return [main]
    run = Run.objects.select_related("dataset").get(pk=main.model)
    basis = f"{run.title} was fitted to sales of another kind of property."
    kept = prior_values(parcels.dictionary, basis=basis)
    others = [
        ClassPlan(name=other.name, where=class_condition(other, parcels.dictionary), stated=kept)
        for other in find_other_kinds(run, parcels)
    ]
    return [*others, replace(main, name="") if others else main]


def find_other_kinds(run: Run, parcels: Dataset) -> list[ClassDefinition]:
    """Return a class for each kind of parcel that the run is not for."""
    suggested = _suggested_classes(parcels)
    if len(suggested) == 1:
        return []
    # If the sales do not say what they are, they are taken to be like the parcels.
    counts = _count_kinds(run.dataset, run) or _count_kinds(parcels)
    covered = {kind for kind, count in counts.items() if count >= _MIN_SHARE * counts.total()}
    covered |= {kind for kind, _ in counts.most_common(1)}
    if covered & _HOMES:
        covered |= {kind for kind in _HOMES if counts[kind] >= _MIN_HOME_SALES}
    covered.add(PropertyKind.UNKNOWN)
    return [other for other in suggested if other.codes and other.kind not in covered]


def _suggested_classes(parcels: Dataset) -> tuple[ClassDefinition, ...]:
    dictionary = parcels.dictionary

    def suggest() -> tuple[ClassDefinition, ...]:
        with parcels.table() as table:
            return suggest_classes(apply_dictionary(table, dictionary), dictionary)

    return cached((parcels.parquet.name, "suggested classes", repr(dictionary)), suggest)


def _count_kinds(dataset: Dataset, run: Run | None = None) -> Counter[PropertyKind]:
    """Count a file's rows of each known kind, or only those that a run used."""
    dictionary = dataset.dictionary

    def count() -> Counter[PropertyKind]:
        with dataset.table() as table:
            guesses = classify_properties(apply_dictionary(table, dictionary), dictionary)
            rows = table.row_numbers
        if guesses is None:
            return Counter()
        is_used: BoolArray = np.isin(rows, run.sales("row")["row"] if run else rows)
        kinds = {guess.kind for guess in guesses.guesses.values()} - {PropertyKind.UNKNOWN}
        counts = {kind: int((guesses.rows_of({kind}) & is_used).sum()) for kind in sorted(kinds)}
        return +Counter(counts)  # without the zeros

    key = (dataset.parquet.name, "kinds", run.model_file.name if run else "", repr(dictionary))
    return cached(key, count)
