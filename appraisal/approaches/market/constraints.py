"""Curves that may go only one way, and factors that the appraiser has set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from appraisal.approaches.market.characteristics import Characteristic
from appraisal.approaches.market.posterior import Crossing, Part, Posterior, Unknowns
from appraisal.approaches.market.variables import Variable, knot_in
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.terms import slot_of

_MOST_ROUNDS = 30
_TOLERANCE = 1e-7


def stated_limits(characteristic: Characteristic) -> Iterator[tuple[int, float, float]]:
    """Slots, each with a sign and a floor for sign × its effect above the typical slot's."""
    variable, options = characteristic.variable, characteristic.options
    others = [slot for slot in range(variable.blank) if slot != variable.typical]
    with error_context(f"term {variable.text}"):
        if isinstance(options.fixed, dict):
            fixed = {_slot(variable, key): factor for key, factor in options.fixed.items()}
        elif options.fixed is not None and len(others) > 1 and not variable.levels:
            raise AppraisalError('It is a curve, so fix a point on it, as in {"2000" = 1.1}.')
        else:
            fixed = {} if options.fixed is None else dict.fromkeys(others, options.fixed)
        if fixed.pop(variable.typical, 1) != 1:
            typical = variable.slot_names[variable.typical]
            raise AppraisalError(f"{typical} is the typical one, so its factor is 1.")
        for slot in others:
            for sign, limit in ((1, options.least), (-1, options.most)):
                if (factor := fixed.get(slot, limit)) is not None:
                    if not 0.01 <= factor <= 100:
                        raise AppraisalError("A factor is a multiplier, such as 1.05 for 5% more.")
                    yield slot, sign, sign * float(np.log(factor)) - 1e-9


def _slot(variable: Variable, key: str) -> int:
    if not variable.levels:
        return variable.knots.index(knot_in(key))
    if (slot := slot_of(key, variable.levels)) < 0:
        raise AppraisalError(f'"{key}" has no line of its own in the table.')
    return slot


@dataclass(frozen=True)
class Slope:
    """A curve that must go one way, whatever else a parcel has."""

    direction: int
    part: Part
    side: Part | None  # its shapes in two-way tables
    floors: FloatArray  # for each step from one knot to the next

    def worst(self, found: Posterior) -> Iterator[tuple[FloatArray, float]]:
        """For each step that falls short, the limit for the parcel where it falls most."""
        steps = self.direction * np.diff(self.part.root[: len(self.floors) + 1], axis=0)
        weights: dict[Unknowns, FloatArray] = {self.part: steps}
        for crossing in found.crossings:
            if self.side in (crossing.first, crossing.second):
                weights[crossing] = self._in(crossing, found)
        rises = sum(own @ found.of(part) for part, own in weights.items())
        for step in np.flatnonzero(rises < self.floors - _TOLERANCE).tolist():
            yield (
                found.row({part: own[step] for part, own in weights.items()}),
                self.floors[step] + _TOLERANCE,
            )

    def _in(self, crossing: Crossing, found: Posterior) -> FloatArray:
        leads, grid = crossing.first is self.side, crossing.grid(found.of(crossing))
        own, other = (crossing.first, crossing.second)[:: 1 if leads else -1]
        count = len(self.floors) + 1
        worst = (self.direction * np.diff((grid if leads else grid.T)[:count], axis=0)).argmin(
            axis=1
        )
        steps, there = self.direction * np.diff(own.root[:count], axis=0), other.root[worst]
        first, second = (steps, there) if leads else (there, steps)
        return (first[:, :, None] * second[:, None]).reshape(count - 1, -1)


def held_within(
    found: Posterior, slopes: Sequence[Slope], parts: dict[Characteristic, Part]
) -> Posterior:
    """Limits are added as they are found broken, since there is one for every kind of parcel."""
    limits = [
        (found.row({part: sign * (part.root[slot] - part.root[each.variable.typical])}), floor)
        for each, part in parts.items()
        if each.stated and part in found.spans
        for slot, sign, floor in stated_limits(each)
    ]
    held = found
    for done in range(_MOST_ROUNDS):
        broken = [limit for slope in slopes for limit in slope.worst(held)]
        if not broken and (done or not limits):
            break
        limits += broken
        held = found.within(*zip(*limits, strict=True))
    return held
