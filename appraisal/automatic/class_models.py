"""Fit a market model for each class that has the sales for one, and judge it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from appraisal import formatting
from appraisal.approaches.characteristics import candidate_columns
from appraisal.approaches.market.defaults import default_market_specification
from appraisal.approaches.protocol import Calibration
from appraisal.automatic.class_sales import MIN_SALES_FOR_MODEL, ClassSample, Jurisdiction
from appraisal.automatic.files import id_aliases
from appraisal.automatic.model_review import (
    HeldOutAccuracy,
    accuracy_objection,
    class_standard,
    held_out_sales,
    measure_accuracy,
    representation_objection,
)
from appraisal.dictionary.applying import match_columns
from appraisal.dictionary.class_words import HOMES, PropertyKind
from appraisal.dictionary.parcel_id import describe_id_cost
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.preparation.edits import source_columns
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.table import Table

Fitter: TypeAlias = Callable[[Table, Specification], Calibration]
_MAX_BLANK_GAP = 0.5  # between the shares of a column's cells that are blank, unsold and sold
_MIN_SHARED_CODES = 0.2  # of the sales. Those of a pooled class have codes of their own.


@dataclass(frozen=True)
class ClassModel:
    """What came of modeling one class. With no objection, the calibration values it."""

    sample: ClassSample | None
    objection: str
    specification: Specification | None = None
    calibration: Calibration | None = None
    accuracy: HeldOutAccuracy | None = None


def model_classes(
    jurisdiction: Jurisdiction, members: Sequence[int], sample: ClassSample | None, fit: Fitter
) -> dict[int, ClassModel]:
    """Fit one model to a sample, and judge it for each class that it is of. The host is first."""
    host = jurisdiction.classes[members[0]]

    def unmodeled(objection: str, spec: Specification | None = None) -> dict[int, ClassModel]:
        return dict.fromkeys(members, ClassModel(sample, objection, spec))

    if jurisdiction.shared is None:
        return unmodeled("No column holds a sale price.")
    if not jurisdiction.parcel_counts[members[0]]:
        return unmodeled("It has no parcels.")
    if host.kind is PropertyKind.EXEMPT:
        return unmodeled("Exempt property seldom sells on the market, so it is not modeled.")
    if sample is None or sample.sales is None or len(sample) < MIN_SALES_FOR_MODEL:
        count = formatting.pluralize(len(sample or ()), "usable sale")
        return unmodeled(f"It has {count}, and a model takes {MIN_SALES_FOR_MODEL}.")
    spec = None
    try:
        spec = class_specification(jurisdiction, members[0], sample, sample.sales)
        calibration = fit(jurisdiction.sales.table, spec)
        held_out = held_out_sales(jurisdiction.sales.table, calibration)
    except AmbiguousError:
        raise  # an import setting settles it
    except AppraisalError as error:
        return unmodeled(f"No model could be fitted. {error}", spec)
    models = {}
    for index in members:
        accuracy = measure_accuracy(held_out, jurisdiction.sale_classes == index)
        objection = _objection(jurisdiction, index, calibration, accuracy, sample.sales)
        models[index] = ClassModel(sample, objection, spec, calibration, accuracy)
    return models


def _objection(
    jurisdiction: Jurisdiction,
    index: int,
    calibration: Calibration,
    accuracy: HeldOutAccuracy,
    sales: SelectedSales,
) -> str:
    definition = jurisdiction.classes[index]
    for leak in calibration.results.leaks:
        if leak.is_proven:
            return f"{leak.title}, so its model cannot value unsold parcels."
    standard = class_standard(definition.name, definition.kind)
    if objection := accuracy_objection(accuracy, standard):
        return objection
    is_main_unknown = definition.kind is PropertyKind.UNKNOWN and index == jurisdiction.main_class
    return representation_objection(
        sales,
        jurisdiction.parcels_of(index),
        jurisdiction.parcels.dictionary,
        is_of_homes=definition.kind in HOMES or is_main_unknown,
    )


def class_specification(
    jurisdiction: Jurisdiction, index: int, sample: ClassSample, sales: SelectedSales
) -> Specification:
    """Return the default market model, less any column that the class's parcels do not have."""
    definition, parcels = sample.definition, jurisdiction.parcels_of(index)
    in_parcels = match_columns(parcels, jurisdiction.parcels.dictionary, definition.dictionary)

    def is_available(column: str) -> bool:
        for name in source_columns([column], definition.edits):
            in_file = parcels.find(in_parcels.get(name, name))
            if not in_file or not _is_recorded_alike(
                sales.table.column(name), parcels.column(in_file)
            ):
                return False
        return True

    candidates = [
        candidate
        for candidate in candidate_columns(sales, definition.dictionary, definition.edits)
        if not candidate.objection and is_available(candidate.column)
    ]
    if not candidates:
        raise AppraisalError("No column of both the sales and the parcels describes the property.")
    spec = default_market_specification(sales, definition, candidates)

    def can_read(*expressions: str | None) -> bool:
        nodes = map(parse_expression, filter(None, expressions))
        return all(is_available(name) for node in nodes for name in columns_in(node))

    if not (spec.latitude and spec.longitude and can_read(spec.latitude, spec.longitude)):
        spec = replace(spec, latitude=None, longitude=None)
    if not can_read(spec.neighborhood):
        spec = replace(spec, neighborhood=None)
    aliases = id_aliases(jurisdiction.sales, jurisdiction.parcels)
    has_id = all(name in aliases or parcels.find(name) for name in definition.dictionary.roles.id)
    if not has_id and not describe_id_cost(jurisdiction.parcels.dictionary):
        spec = replace(spec, id=())  # the files identify parcels in different ways
    return replace(spec, name=jurisdiction.classes[index].name)


def _is_recorded_alike(sold: Column, of_parcels: Column) -> bool:
    """Return false if a column is filled in only when a property sells, or is coded another way."""
    if of_parcels.as_written.blank().mean() > sold.as_written.blank().mean() + _MAX_BLANK_GAP:
        return False
    if sold.kind != "text":
        return True
    levels = sold.levels()
    is_shared = levels.positions_in(of_parcels.levels().labels) >= 0
    return bool(is_shared.sum() >= _MIN_SHARED_CODES * np.sum(levels.codes >= 0))
