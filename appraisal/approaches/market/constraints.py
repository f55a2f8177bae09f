"""Monotonic tables and stated factors, as linear constraints: contrast @ coefficients ≥ bound.

A table must keep its direction for every parcel, whatever its two-way tables add. That is too many
constraints to list, so a cutting-plane method adds each step's worst case until none is violated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from appraisal.approaches.least_squares import solve_with_constraints
from appraisal.approaches.market.features import MarketFeature
from appraisal.approaches.market.posterior import InteractionTerm, ModelTerm, Posterior, SmoothTerm
from appraisal.approaches.market.variables import TableVariable, parse_knot
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.terms import find_level

_MAX_ROUNDS = 30  # FittedEffects.enforce_directions makes up any shortfall after these
_TOLERANCE = 1e-7


def stated_bounds(feature: MarketFeature) -> Iterator[tuple[int, int, float]]:
    """Yield (slot, sign, bound), meaning sign × (slot's effect − typical slot's effect) ≥ bound."""
    variable, options = feature.variable, feature.options
    slots = [slot for slot in range(variable.blank_slot) if slot != variable.typical_slot]
    with error_context(f"term {variable.expression}"):
        if isinstance(options.fixed, dict):
            fixed = {_find_slot(variable, name): factor for name, factor in options.fixed.items()}
        elif options.fixed is not None and len(slots) > 1 and not variable.levels:
            raise AppraisalError('It is a curve, so fix a point on it, as in {"2000" = 1.1}.')
        else:
            fixed = {} if options.fixed is None else dict.fromkeys(slots, options.fixed)
        if fixed.pop(variable.typical_slot, 1) != 1:
            typical = variable.slot_names[variable.typical_slot]
            raise AppraisalError(f"{typical} is the typical one, so its factor must be 1.")
        for slot in slots:
            for sign, limit in ((1, options.minimum), (-1, options.maximum)):
                if (factor := fixed.get(slot, limit)) is None:
                    continue
                if not 0.01 <= factor <= 100:
                    raise AppraisalError("A factor is a multiplier, such as 1.05 for 5% more.")
                yield slot, sign, sign * float(np.log(factor)) - 1e-9  # both bounds can then hold


def _find_slot(variable: TableVariable, name: str) -> int:
    if not variable.levels:
        return variable.knots.index(parse_knot(name))
    if (slot := find_level(name, variable.levels)) < 0:
        raise AppraisalError(f'"{name}" has no line of its own in the table.')
    return slot


@dataclass(frozen=True)
class MonotonicConstraint:
    """Requires direction × (the change in effect from each knot to the next) ≥ min_steps."""

    direction: int
    term: SmoothTerm
    margin: SmoothTerm | None  # the same variable, as it enters interactions
    min_steps: FloatArray

    def violations(self, posterior: Posterior) -> Iterator[tuple[FloatArray, float]]:
        """Yield a contrast and a bound for each step that is too small in the worst case."""
        contrasts: dict[ModelTerm, FloatArray] = {self.term: self._steps(self.term.basis)}
        for interaction in posterior.interactions:
            if self.margin in (interaction.first, interaction.second):
                contrasts[interaction] = self._worst_case(interaction, posterior)
        steps = sum(rows @ posterior.coefficients(term) for term, rows in contrasts.items())
        for step in np.flatnonzero(steps < self.min_steps - _TOLERANCE).tolist():
            contrast = posterior.contrast({term: rows[step] for term, rows in contrasts.items()})
            yield contrast, self.min_steps[step] + _TOLERANCE

    def _steps(self, by_slot: FloatArray) -> FloatArray:
        return self.direction * np.diff(by_slot[: len(self.min_steps) + 1], axis=0)

    def _worst_case(self, interaction: InteractionTerm, posterior: Posterior) -> FloatArray:
        """Return each step's contrast at the other margin's slot where that step is smallest."""
        grid = posterior.effects(interaction)
        first, second = interaction.first.basis, interaction.second.basis
        if interaction.first is self.margin:
            first, second = self._steps(first), second[self._steps(grid).argmin(axis=1)]
        else:
            first, second = first[self._steps(grid.T).argmin(axis=1)], self._steps(second)
        return (first[:, :, None] * second[:, None]).reshape(len(self.min_steps), -1)


def apply_constraints(
    posterior: Posterior,
    monotonic: Sequence[MonotonicConstraint],
    terms: dict[MarketFeature, SmoothTerm],
) -> Posterior:
    """Return the posterior mode subject to the directions and to these terms' stated factors."""
    constraints = []
    for feature, term in terms.items():
        if feature.has_stated_factors and term in posterior.slices:
            for slot, sign, bound in stated_bounds(feature):
                difference = term.basis[slot] - term.basis[feature.variable.typical_slot]
                constraints.append((posterior.contrast({term: sign * difference}), bound))
    constrained = posterior
    for round_number in range(_MAX_ROUNDS):
        violations = [row for rule in monotonic for row in rule.violations(constrained)]
        if not violations and (round_number > 0 or not constraints):
            break
        constraints += violations
        contrasts, bounds = map(np.array, zip(*constraints, strict=True))
        solution = solve_with_constraints(posterior.solution, contrasts, bounds)
        constrained = replace(posterior, solution=solution)
    return constrained
