"""Opens the files behind a ratio study, once for all of its classes."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import numpy as np

from appraisal.arrays import BoolArray
from appraisal.classes import assign_classes
from appraisal.errors import AppraisalError
from appraisal.ratios import ParcelPopulation
from appraisal.roll import roll_population
from appraisal.sales import Transfers
from models_app.core.models.property_class import PropertyClass
from models_app.datasets.models.dataset import Dataset
from models_app.rolls.models.roll import Roll
from models_app.samples.services import ProjectSample


class StudyFiles(ExitStack):
    """Each file is opened when first needed, and all are closed on leaving the `with` block."""

    def __init__(self) -> None:
        super().__init__()
        self.table = cache(lambda dataset: self.enter_context(dataset.table()))
        self.parcels = cache(self._load_parcels)
        self._open_roll = cache(lambda roll: self.enter_context(roll.open()))

    def _load_parcels(self, owner: Roll | Dataset) -> ParcelPopulation:
        if isinstance(owner, Dataset):
            return ParcelPopulation.from_table(str(owner), self.table(owner), owner.dictionary)
        parcels = roll_population(str(owner), self._open_roll(owner))
        return parcels.with_dictionary(owner.dictionary)

    def roll_class(self, roll: Roll, position: int) -> ParcelPopulation:
        """Return the parcels that a roll has in one of its classes."""
        parcels, ledger = self.parcels(roll), self._open_roll(roll).ledger
        entries = np.searchsorted(ledger.rows, parcels.table.row_numbers)
        return parcels.in_class(np.asarray(ledger.column("part"))[entries] == position)

    def file_class(
        self, dataset: Dataset, member: PropertyClass, sample: ProjectSample
    ) -> ParcelPopulation:
        """Return a file's parcels of one class, or all if it lacks the columns that tell."""
        ids, columns = dataset.roles.id_expressions, dataset.dictionary.columns
        definition = replace(sample.definition, id=ids, date=None, columns=columns)
        try:
            in_class = rows_in_class(definition.read_transfers(self.table(dataset)), member)
        except AppraisalError:  # such as a list of ids and values, from another system
            return self.parcels(dataset)
        return self.parcels(dataset).in_class(in_class)


def rows_in_class(rows: Transfers, member: PropertyClass) -> BoolArray:
    classes = member.project_classes
    definitions = [other.definition for other in classes]
    positions = assign_classes(rows.evaluator(), rows.dictionary, definitions)
    return np.asarray(positions == classes.index(member))
