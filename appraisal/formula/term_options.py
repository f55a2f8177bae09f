"""What the appraiser says about a term, beyond its expression."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, get_args

import pydantic

from appraisal.errors import AppraisalError

Part: TypeAlias = Literal[
    "building", "building factor", "land", "land factor", "other", "general factor"
]
PARTS: tuple[str, ...] = get_args(Part)  # in the order that a hybrid applies them
_Finite: TypeAlias = Annotated[float, pydantic.AllowInfNan(False)]


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """A limit is in dollars for an amount; for a factor, a multiplier; for ln(x), an exponent."""

    part: Part | None = None  # in a hybrid model
    force: bool = False  # stays in, whatever the selection method finds
    singly: bool = False  # the selection method takes a category's binaries one at a time
    fixed: _Finite | dict[str, _Finite] | None = None  # for the whole term, or by level
    least: _Finite | None = None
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
        limited = any(each is not None for each in (self.fixed, self.least, self.most))
        return limited or self.ordered

    @property
    def ordered(self) -> bool:
        return self.order in ("rising", "falling")
