"""Fit one equation: choose its terms, weigh its sales and hold its rates within their limits."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal.approaches.regression import hybrid
from appraisal.approaches.regression.constraints import limit_rows
from appraisal.approaches.regression.design import Design
from appraisal.approaches.regression.equation import Alias, Equation
from appraisal.approaches.regression.fixed_effects import triangle_of
from appraisal.approaches.regression.least_squares import Solution, solve, triangle, within_limits
from appraisal.approaches.regression.matrix import Matrix, slot_names
from appraisal.approaches.regression.stepwise import Candidate, Excluded, Step, select
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress

HUBER = 1.345
_MOST_REWEIGHTINGS = 50


@dataclass(frozen=True)
class Fit:
    design: Design  # without the terms that selection left out
    equation: Equation
    solution: Solution
    slots: IntArray  # of the solution's coefficients
    weights: FloatArray | None  # the appraiser's, times those of robust fitting
    steps: tuple[Step, ...]
    excluded: tuple[Excluded, ...]
    converged: bool

    @property
    def centred(self) -> bool:
        """Whether R² is measured about the mean."""
        return self.design.spec.constant or self.equation.is_hybrid

    @property
    def residuals(self) -> FloatArray:
        return self.design.y - self.equation.fitted(self.design.matrix)


def linear_triangle(
    design: Design, weights: FloatArray | None, progress: Progress = no_progress
) -> FloatArray:
    fixed = design.fixed_rates
    y = design.y - design.matrix.times(fixed) if fixed.any() else design.y
    return triangle_of(design.matrix, design.free_slots, y, weights, progress)


def fit_equation(
    design: Design,
    upper: FloatArray | None = None,
    progress: Progress = no_progress,
    ranges: bool = True,
) -> Fit:
    """`upper` is the design's linear triangle, if the caller has it.

    Without `ranges` the covariance is left at zero, which is most of the work for many levels.
    """
    spec, weights = design.spec, design.weights
    steps: tuple[Step, ...] = ()
    excluded: tuple[Excluded, ...] = ()
    if spec.form != "hybrid" and upper is None:
        upper = linear_triangle(design, weights, progress)
    if upper is not None and spec.method != "enter":
        names = [slot_names(design.terms)[0]] * spec.constant + _free_names(design)
        columns, steps, excluded = select(upper, len(design), _candidates(design), names, spec)
        design, upper = (
            _keeping(design, design.free_slots[columns]),
            triangle([upper[:, [*columns, -1]]]),
        )
        if not len(design.free_slots):
            raise AppraisalError("No term is significant, and there is no constant.")
    rates, converged, free = design.fixed_rates, True, design.free_slots
    for attempt in range(_MOST_REWEIGHTINGS):
        earlier = rates
        if spec.form == "hybrid":
            rates, converged = hybrid.descend(design, weights, rates if attempt else None)
            upper = hybrid.linearise(design, rates, weights)
        elif attempt or upper is None:
            upper = linear_triangle(design, weights)
        solution = solve(upper, spec.constant and spec.form != "hybrid")
        slots = free[solution.kept]
        solution = within_limits(solution, *limit_rows(design.limits, slots, design.fixed_rates))
        if spec.form != "hybrid":
            rates = design.fixed_rates
            rates[slots] = solution.coefficients
        if not spec.robust or (
            attempt and _settled(solution, (rates - earlier)[slots], len(design))
        ):
            break
        progress(attempt / _MOST_REWEIGHTINGS, "Reweighting the sales")
        weights = _huber_weights(design, _equation(design, solution, slots, rates, False))
    else:
        converged = False
    solution = replace(solution, coefficients=rates[slots])
    equation = _finished(design, _equation(design, solution, slots, rates, ranges))
    return Fit(design, equation, solution, slots, weights, steps, excluded, converged)


def _free_names(design: Design) -> list[str]:
    names = slot_names(design.terms)
    return [names[slot] for slot in design.free_slots if slot]


def _candidates(design: Design) -> list[Candidate]:
    """A term's columns move together, unless it is a category whose binaries may go singly."""
    column_of = {slot: at for at, slot in enumerate(design.free_slots.tolist())}
    spec, names = design.spec, slot_names(design.terms)
    blocks: dict[tuple[int, int], Candidate] = {}
    for slot, _, term in design.slots():
        if slot in column_of:
            options = spec.options_of(term.source)
            singly = options.singly and term.base is not None
            name = names[slot] if singly else term.shape.label if term.levels else term.title
            first = Candidate(name, (), options.force or options.constrained)
            block = blocks.setdefault((term.source, slot if singly else 0), first)
            name = block.name if not block.columns or term.levels else spec.terms[term.source]
            blocks[term.source, slot if singly else 0] = Candidate(
                name, (*block.columns, column_of[slot]), block.forced
            )
    return list(blocks.values())


def _keeping(design: Design, slots: IntArray) -> Design:
    """Without the terms that lost every column. A binary that was left out is fixed at zero."""
    chosen, terms, placements = set(slots.tolist()), [], []
    for start, term, placed in zip(
        design.matrix.starts[1:], design.terms, design.matrix.placements[1:], strict=False
    ):
        free = [at for at in range(len(term.sales)) if at != term.base and at not in term.fixed]
        lost = [at for at in free if start + at not in chosen]
        if term.fixed or len(lost) < len(free):
            terms.append(replace(term, fixed=term.fixed | dict.fromkeys(lost, 0.0)))
            placements.append(placed)
    return replace(design, terms=tuple(terms), matrix=Matrix.of(terms, placements, len(design)))


def _settled(solution: Solution, moves: FloatArray, sales: int) -> bool:
    """No rate moved by more than a thousandth of its standard error."""
    errors = np.linalg.norm(solution.root, axis=1) * np.sqrt(solution.residual_squares / sales)
    return bool(np.all(np.abs(moves) <= 1e-3 * errors + 1e-9 * np.abs(solution.coefficients)))


def _huber_weights(design: Design, equation: Equation) -> FloatArray:
    own = np.ones(len(design)) if design.weights is None else design.weights
    misses = np.abs(design.y - equation.fitted(design.matrix)) * np.sqrt(own)
    limit = HUBER * max(
        float(np.median(misses)) / 0.6744897501960817, 1e-12 * float(misses.max()), 1e-300
    )
    return np.asarray(own * limit / np.maximum(misses, limit))


def _equation(
    design: Design, solution: Solution, slots: IntArray, rates: FloatArray, ranges: bool
) -> Equation:
    df = len(design) - len(slots) + solution.binding
    if df < 1:
        raise AppraisalError(f"Too few sales: {len(design):,} for {len(slots):,} coefficients.")
    mean_square, free = solution.residual_squares / df, design.free_slots
    covariance = (0.0,) * (len(rates) * (len(rates) + 1) // 2)
    if ranges:
        whole = np.zeros((len(rates),) * 2)
        whole[np.ix_(slots, slots)] = solution.unscaled_covariance * mean_square
        covariance = tuple(whole[np.tri(len(rates), dtype=bool)].tolist())
    return Equation(
        terms=design.terms,
        constant=design.spec.constant,
        rates=tuple(rates.tolist()),
        covariance=covariance,
        aliases=tuple(
            Alias(int(free[column]), {int(slots[at]): weight for at, weight in weights.items()})
            for column, weights in solution.aliases.items()
        ),
        see=float(np.sqrt(mean_square)),
        residual_df=df,
    )


def _finished(design: Design, equation: Equation) -> Equation:
    spec = design.spec
    if spec.weight or spec.robust:  # a parcel has no weight, so its range uses the plain misses
        misses = design.y - equation.fitted(design.matrix)
        equation = replace(equation, see=float(np.sqrt(misses @ misses / equation.residual_df)))
    if spec.response.linear:
        return equation
    prices, values = (
        design.scale.to_dollars(v) for v in (design.y, equation.fitted(design.matrix))
    )
    if not len(ratios := values[values > 0] / prices[values > 0]):
        return equation
    levels = {
        "median": 1 / np.median(ratios),
        "mean": np.mean(1 / ratios),  # Duan's smearing estimate
        "total": prices.sum() / values.sum(),
    }
    return replace(equation, level=float(levels[spec.level]))
