"""A finding is one thing that an experienced modeler would notice in a run."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from appraisal.diagnostics.changes import SpecificationChange
from appraisal.serialization import stored_as


class FindingKind(StrEnum):
    """What a finding is about. The values are stored and printed as JSON, so they never change."""

    CODE_AS_NUMBER = "code as a number"
    COLLINEARITY = "collinear"
    COV_RATING = "verdict"
    CURVATURE = "curvature"
    HETEROSCEDASTICITY = "fanning"
    LEVELS_OUT_OF_ORDER = "order"
    NEGATIVE_CONSTANT = "negative constant"
    NEIGHBORHOOD_BIAS = "neighbourhood"
    NOT_CONVERGED = "convergence"
    OVERFITTING = "overfitting"
    PERIOD_BIAS = "period"
    PRICE_LEAK = "leak"
    STALE_SALES = "stale"
    THIN_LEVEL = "thin level"
    TOO_FEW_SALES = "too few sales"
    TOO_GOOD = "too good"
    WEAK_TERM = "weak term"
    WRONG_SIGN = "sign"


class FindingSeverity(StrEnum):
    """How much a finding matters, the most first. The values are both stored and displayed."""

    SERIOUS = "serious"
    WORTH_FIXING = "worth fixing"
    NOTE = "note"


SERIOUS, WORTH_FIXING, NOTE = FindingSeverity  # short names, for the checks


@dataclass(frozen=True)
class ModelFinding:
    """A finding, with the evidence for it and perhaps a next model that fixes it."""

    kind: FindingKind
    severity: Annotated[FindingSeverity, stored_as("weight")]
    title: str
    evidence: str
    fix: SpecificationChange | None = None
