"""The appraiser's options for a term: its place in a hybrid model, selection and constraints."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, get_args

import pydantic

from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as

HybridPart: TypeAlias = Literal[
    "building", "building factor", "land", "land factor", "other", "general factor"
]
HYBRID_PARTS: tuple[str, ...] = get_args(HybridPart)  # in the order that a hybrid applies them
_Finite: TypeAlias = Annotated[float, pydantic.AllowInfNan(False)]


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """A term's options. A rate here is dollars, a factor's multiplier, or the exponent of ln(x)."""

    part: HybridPart | None = None  # in a hybrid model
    force: bool = False  # stays in, whatever the selection method finds
    singly: bool = False  # the selection method takes a category's binaries one at a time
    fixed: _Finite | dict[str, _Finite] | None = None  # a set rate, or one for each level
    minimum: Annotated[_Finite | None, stored_as("least")] = None  # the bounds on the rate
    maximum: Annotated[_Finite | None, stored_as("most")] = None
    order: Literal["rising", "falling", "free"] | None = None
    levels: tuple[str, ...] = ()  # the order of the levels, where it is not the natural one

    def __post_init__(self) -> None:
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise AppraisalError("Its lower limit is above its upper limit.")

    @property
    def fixed_levels(self) -> tuple[str, ...]:
        return tuple(self.fixed) if isinstance(self.fixed, dict) else ()

    @property
    def is_constrained(self) -> bool:
        return self.is_ordered or (self.fixed, self.minimum, self.maximum) != (None, None, None)

    @property
    def is_ordered(self) -> bool:
        return self.order in ("rising", "falling")
