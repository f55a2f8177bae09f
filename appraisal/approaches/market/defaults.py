"""The market model that a sample gets when nobody chooses its columns."""

from collections.abc import Sequence
from dataclasses import fields

from appraisal.approaches.characteristics import CandidateColumn, candidate_columns
from appraisal.errors import AppraisalError
from appraisal.formula.syntax import quote_column
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification

NO_CHARACTERISTICS = (
    "If the sales file has no characteristics, such as living area, go to Data and use Join two "
    "files to add them from the parcels."
)


def default_market_specification(
    sales: SelectedSales,
    sample: SampleDefinition,
    candidates: Sequence[CandidateColumn] | None = None,
) -> Specification:
    """Return a market model of every usable characteristic, with a time index of its own.

    `sample` selected the sales, and its dictionary should define all of the file's columns.
    Pass `candidates` if they have been listed already.
    """
    if candidates is None:
        candidates = candidate_columns(sales, sample.dictionary, sample.edits)
    terms = tuple(candidate.term for candidate in candidates if not candidate.objection)
    if not terms:
        raise AppraisalError(f"No column describes the properties. {NO_CHARACTERISTICS}")
    keys = {field.name: getattr(sample, field.name) for field in fields(SampleDefinition)}
    keys["time"] = None
    for role in ("latitude", "longitude", "neighborhood"):
        if name := getattr(sample.dictionary.roles, role):
            keys[role] = quote_column(name)
    return Specification(**keys, form="market", terms=terms)
