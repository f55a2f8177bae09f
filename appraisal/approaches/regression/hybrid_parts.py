"""Which part of a hybrid model each term belongs to. hybrid.py has the model's formula."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import FLOOR_AREAS, LAND, PLACES, RATINGS, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import Call, columns_in, walk
from appraisal.formula.term_options import HybridPart
from appraisal.formula.terms import EncodedTerm, ModelTerm, ParsedTerm, parse_term
from appraisal.specification import Specification

AMOUNT_PARTS = ("building", "land", "other")
# The other parts are factors. Each is listed with the amounts that it multiplies.
FACTOR_PARTS = {"building factor": "building", "land factor": "land", "general factor": "all"}


def guess_hybrid_part(parsed: ParsedTerm, dictionary: DataDictionary) -> HybridPart:
    """Return the part where an appraiser would put the term, going by its columns' meanings."""
    node = parsed.nodes[0]
    functions = {call.function for call in walk(node) if isinstance(call, Call)}
    meanings = {dictionary[name].meaning for name in columns_in(node)}
    if "months_ago" in functions or meanings & PLACES:
        return "general factor"
    if meanings & LAND:
        return "land" if parsed.quantity and "ln" not in functions else "land factor"
    is_age_or_quality = "age" in functions or meanings & {Meaning.YEAR_BUILT, Meaning.AGE, *RATINGS}
    if parsed.quantity is None or "ln" in functions or is_age_or_quality:
        return "building factor"
    return "building" if parsed.category or meanings & FLOOR_AREAS else "other"


def hybrid_part(spec: Specification, position: int) -> HybridPart:
    """Return the part that a specification gives one of its terms, or else the likely one."""
    stated = spec.term_options(position).part
    return stated or guess_hybrid_part(parse_term(spec.terms[position]), spec.dictionary)


def assign_hybrid_parts(
    spec: Specification, terms: Sequence[ModelTerm], encodings: Sequence[EncodedTerm]
) -> list[ModelTerm]:
    """Return the terms with their parts set. Refuse a factor that has no amount to multiply."""
    assigned = []
    for term, encoding in zip(terms, encodings, strict=True):
        part = hybrid_part(spec, term.spec_index)
        # A factor on a year or a logarithm is 1 for the median sale, not at an absurd zero.
        far_from_zero = not term.levels and (term.is_log or term.minimum > term.maximum / 2)
        needs_center = part in FACTOR_PARTS and far_from_zero
        center = float(np.nanmedian(encoding.quantity)) if needs_center else 0
        assigned.append(replace(term, part=part, center=center))
    parts = {term.part for term in assigned}
    for factor, example in (("building factor", "living area"), ("land factor", "lot area")):
        if factor in parts and FACTOR_PARTS[factor] not in parts:
            raise AppraisalError(
                f"A hybrid model's {factor}s need a {FACTOR_PARTS[factor]} amount to multiply, "
                f"such as {example}. Add one, or move the factors."
            )
    if not spec.constant and parts.isdisjoint(AMOUNT_PARTS):
        raise AppraisalError("A hybrid model needs at least one amount.")
    return assigned
