"""Divide the parcels and the sales into classes, and pool the thin ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from appraisal import formatting
from appraisal.arrays import IntArray
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.automatic.files import DescribedFile, has_same_class_codes
from appraisal.automatic.screening import with_class_screens
from appraisal.classes.definitions import ClassDefinition, assign_classes, class_screen
from appraisal.classes.suggestion import split_houses, suggest_classes
from appraisal.dictionary.class_words import HOMES, PropertyKind
from appraisal.dictionary.meanings import Meaning
from appraisal.dictionary.property_classes import classify_properties
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.preparation.edits import apply_edits
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.screening import Screen, screen_transfers
from appraisal.sales.selection import SelectedSales, select_screened
from appraisal.sales.transfers import Transfers
from appraisal.tables.table import Table

MIN_SALES_FOR_MODEL = 30
_MIN_SALES_ALONE = 60  # with fewer, a class of homes does better with the houses' sales too
_MIN_SALES_TO_POOL = 8  # with fewer, nothing shows how it differs from the houses


def choose_classes(parcels: DescribedFile, sales: DescribedFile) -> tuple[ClassDefinition, ...]:
    """Return the parcels' classes, with the sales' codes too if those are written another way."""
    classes = suggest_classes(parcels.applied, parcels.dictionary)
    if sales is parcels or has_same_class_codes(sales, parcels):
        in_both = [c.name for c in parcels.dictionary.columns if c.name in sales.dictionary]
        return split_houses(classes, parcels.applied, parcels.dictionary, in_both)
    in_sales = classify_properties(sales.applied, sales.dictionary)
    if in_sales is None:
        return classes
    taken = {code for definition in classes for code in definition.codes}

    def extended(definition: ClassDefinition) -> ClassDefinition:
        added = [code for code in in_sales.levels_of({definition.kind}) if code not in taken]
        return replace(definition, codes=(*definition.codes, *added))

    return tuple(extended(c) if c.codes else c for c in classes)


@dataclass(frozen=True)
class EarlierScreens:
    """What has been decided already about one class's own rules."""

    in_force: tuple[Screen, ...] = ()
    declined: tuple[Screen, ...] = ()
    is_final: bool = False  # if so, no more are suggested


@dataclass(frozen=True)
class ClassSample:
    """The sales of a class and of those pooled with it."""

    definition: SampleDefinition
    own_screens: tuple[Screen, ...]  # those of its screens that no other class shares
    sales: SelectedSales | None  # None if no sale is left

    def __len__(self) -> int:
        return len(self.sales) if self.sales else 0


@dataclass(frozen=True)
class Jurisdiction:
    """The sales and the parcels, divided into classes."""

    sales: DescribedFile
    parcels: DescribedFile
    shared: SampleDefinition | None  # with the rules for every class; None if there are no prices
    classes: tuple[ClassDefinition, ...]
    earlier_screens: Mapping[str, EarlierScreens] = field(default_factory=dict)  # by class

    @cached_property
    def transfers(self) -> Transfers | None:
        return self.shared.read_transfers(self.sales.table) if self.shared else None

    @cached_property
    def parcel_classes(self) -> IntArray:
        """Each parcel's class, as a position in `classes`."""
        table = self.parcels.applied
        if self.shared and any(definition.where for definition in self.classes):
            table = apply_edits(table, self.shared.edits, self.shared.edit_context)
        return assign_classes(Evaluator(table), self.parcels.dictionary, self.classes)

    @cached_property
    def parcel_counts(self) -> IntArray:
        return np.bincount(self.parcel_classes, minlength=len(self.classes))

    @cached_property
    def main_class(self) -> int:
        """The position of the largest class of homes, or else of the largest class."""
        return max(
            np.flatnonzero(self.parcel_counts).tolist(),
            key=lambda index: (self.classes[index].kind in HOMES, self.parcel_counts[index]),
        )

    @property
    def sales_lack_class(self) -> bool:
        """Whether the classes go by codes that the sales do not have."""
        has_codes = any(definition.codes for definition in self.classes)
        return has_codes and not self.sales.dictionary.find(Meaning.PROPERTY_CLASS)

    @cached_property
    def sale_classes(self) -> IntArray:
        """Each sale's class. Sales that do not say are taken to be of the main one."""
        if self.transfers is None or self.sales_lack_class:
            return np.full(len(self.sales.table), self.main_class)
        return assign_classes(self.transfers.evaluator(), self.sales.dictionary, self.classes)

    def parcels_of(self, index: int, limit: int = 20_000) -> Table:
        """Return a class's parcels, or an even sample of a large class."""
        rows = np.flatnonzero(self.parcel_classes == index)
        return self.parcels.applied.take(rows[:: len(rows) // limit + 1])

    def sample_of(self, index: int, pooled: Sequence[int] = ()) -> ClassSample | None:
        """Screen a class's sales, with those of the `pooled` classes. None if there are none."""
        shared, transfers = self.shared, self.transfers
        if not shared or not transfers or not np.isin(self.sale_classes, [index, *pooled]).any():
            return None
        name = self.classes[index].name
        screen = None
        if not self.sales_lack_class:
            screen = class_screen(with_pool(self.classes, index, pooled), name, shared.dictionary)
        of_class = (screen,) if screen else ()
        earlier = self.earlier_screens.get(name, EarlierScreens())
        own = earlier.in_force
        if not earlier.is_final:
            start = replace(shared, screens=(*shared.screens, *own, *of_class))
            own += with_class_screens(transfers, start, earlier.declined).screens[
                len(start.screens) :
            ]
        sample = replace(shared, screens=(*shared.screens, *own, *of_class))
        screening = screen_transfers(transfers, sample.screens)
        sales = None
        if np.any(screening.passed & (transfers.price > 0)):
            try:
                sales = select_screened(screening, sample)
            except AppraisalError:
                if index == self.main_class:  # the fault is the file's, and must be seen
                    raise
        return ClassSample(sample, own, sales)


def class_decisions(jurisdiction: Jurisdiction) -> list[AutomaticDecision]:
    """Return the decision that made each class."""
    column = jurisdiction.parcels.dictionary.find(Meaning.PROPERTY_CLASS)
    decisions = []
    for index in np.flatnonzero(jurisdiction.parcel_counts).tolist():
        definition = jurisdiction.classes[index]
        if definition.codes:
            codes = formatting.comma_list([code or "blank" for code in definition.codes], 12)
            reason = f"Their {column} is {codes}."
        elif definition.where:
            reason = f"They meet the condition {definition.where}."
        elif column:
            reason = "It takes every parcel that is in no other class."
        else:
            reason = "No column gives the property class. If one does, say which in the dictionary."
        if jurisdiction.sales_lack_class and index == jurisdiction.main_class:
            reason += " The sales have no class, so all of them are taken to be of this one."
        summary = (
            f"Made a class of {formatting.pluralize(jurisdiction.parcel_counts[index], 'row')}"
        )
        decisions.append(AutomaticDecision(DecisionTopic.CLASSES, summary, reason, definition.name))
    return decisions


def with_pool(
    classes: Sequence[ClassDefinition], host: int, pooled: Sequence[int]
) -> tuple[ClassDefinition, ...]:
    """Return the classes, with just those at the `pooled` positions pooled with the host."""
    return tuple(
        replace(definition, pooled_with=classes[host].name if index in pooled else "")
        for index, definition in enumerate(classes)
    )


def choose_pools(
    classes: Sequence[ClassDefinition], sale_counts: Sequence[int]
) -> dict[int, list[int]]:
    """Return the positions of the thin classes of homes, under that of the houses."""
    kinds = [definition.kind for definition in classes]
    if PropertyKind.HOUSE not in kinds:
        return {}
    host = kinds.index(PropertyKind.HOUSE)
    thin = [
        index
        for index, count in enumerate(sale_counts)
        if index != host
        and kinds[index] in HOMES
        and _MIN_SALES_TO_POOL <= count < _MIN_SALES_ALONE
    ]
    return {host: thin} if thin and sale_counts[host] >= _MIN_SALES_TO_POOL else {}
