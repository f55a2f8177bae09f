"""Which part of a hybrid model each term belongs to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.formula.term_options import Part
from appraisal.formula.terms import Placement, Shape, Term
from appraisal.specification import Specification
from appraisal.tables.names import suggests


def likely_part(shape: Shape) -> Part:
    """Where an appraiser would put the term, going by its columns' names."""
    main = shape.quantity or shape.by
    assert main is not None
    called = {part.function for part in walk(main) if isinstance(part, Call)}

    def named(*meanings: str) -> bool:
        return any(suggests(name, meaning) for name in columns_in(main) for meaning in meanings)

    if "months_ago" in called or named("neighborhood"):
        return "general factor"
    if named("land"):
        return "land" if shape.quantity and "ln" not in called else "land factor"
    if (
        shape.quantity is None
        or called & {"age", "ln"}
        or named("year built", "age", "grade", "rating")
    ):
        return "building factor"
    return "building" if shape.by or (named("living area") and not named("amenity")) else "other"


def with_parts(
    spec: Specification, terms: Sequence[Term], placements: Sequence[Placement]
) -> list[Term]:
    placed = []
    for term, placement in zip(terms, placements, strict=True):
        part = spec.options_of(term.source).part or likely_part(term.shape)
        # A factor on a year or a logarithm is 1 for the typical sale, not at an absurd zero.
        far_from_zero = (
            part.endswith("factor")
            and not term.levels
            and (term.is_log or term.least > term.most / 2)
        )
        centre = float(np.median(placement.quantity)) if far_from_zero else 0
        placed.append(replace(term, part=part, centre=centre))
    parts = {term.part for term in placed}
    for side in ("building", "land"):
        if f"{side} factor" in parts and side not in parts:
            raise AppraisalError(
                f"A hybrid model's {side} factors need a {side} amount to multiply, such as "
                f"{'living' if side == 'building' else 'lot'} area. Add one, or move the factors."
            )
    if not spec.constant and not parts & {"building", "land", "other"}:
        raise AppraisalError("A hybrid model needs at least one amount.")
    return placed
