"""The appraiser's options for a term: its place in a hybrid model, selection and constraints."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, get_args

import pydantic

from appraisal.errors import AppraisalError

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
    least: _Finite | None = None  # the bounds on the rate
    most: _Finite | None = None
    order: Literal["rising", "falling", "free"] | None = None
    levels: tuple[str, ...] = ()  # the order of the levels, where it is not the natural one

    def __post_init__(self) -> None:
        if self.least is not None and self.most is not None and self.least > self.most:
            raise AppraisalError("Its lower limit is above its upper limit.")

    @property
    def fixed_levels(self) -> tuple[str, ...]:
        return tuple(self.fixed) if isinstance(self.fixed, dict) else ()

    @property
    def constrained(self) -> bool:
        return self.ordered or (self.fixed, self.least, self.most) != (None, None, None)

    @property
    def ordered(self) -> bool:
        return self.order in ("rising", "falling")
