"""Keep vacant sales in a hybrid model, although they have no grade, age or other building fact.

A building factor multiplies an amount of zero there, so it does not matter what the factor is.
"""

import numpy as np

from appraisal.approaches.regression.hybrid_parts import hybrid_part
from appraisal.arrays import BoolArray
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.syntax import columns_in
from appraisal.formula.terms import is_zero_in, parse_term
from appraisal.specification import Specification


def building_area_column(spec: Specification) -> str:
    """Return the living area that a hybrid model's building amounts read, or ""."""
    if spec.form != "hybrid":
        return ""
    for position, text in enumerate(spec.terms):
        quantity = parse_term(text).quantity
        if quantity and hybrid_part(spec, position) == "building":
            for name in columns_in(quantity):
                if spec.dictionary[name].meaning is Meaning.LIVING_AREA:
                    return name
    return ""


def vacant_rows(spec: Specification, evaluator: Evaluator) -> BoolArray:
    """Return the rows with a living area of 0. The dictionary has blanked any 0 that is unknown."""
    name = building_area_column(spec)
    if not name or not evaluator.table.find(name):
        return np.zeros(len(evaluator.table), bool)
    return is_zero_in(name, evaluator)


def describes_building(spec: Specification, position: int) -> bool:
    is_term = position < len(spec.terms)
    return is_term and hybrid_part(spec, position) in ("building", "building factor")
