"""Terms whose shape comes from the sales: curve() is a linear spline, and power() is x ^ p."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from appraisal import formatting
from appraisal.approaches.least_squares import independent_columns, r_factor
from appraisal.approaches.regression.fixed_effects import design_r_factor
from appraisal.approaches.regression.matrix import DesignMatrix
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.syntax import Call, Node, Number, node_label, unparse
from appraisal.formula.terms import EncodedTerm, build_term, evaluate_term, parse_term
from appraisal.specification import Specification
from appraisal.tables.numbers import format_plain_number

_POWERS = np.round(np.arange(0.1, 2.01, 0.05), 2)
_SALES_PER_SEGMENT = 75
_MAX_SEGMENTS = 4


def expand_terms(
    spec: Specification, evaluator: Evaluator, y: FloatArray, weights: FloatArray | None
) -> Iterator[tuple[int, str, str]]:
    """Replace curves and powers by ordinary terms.

    Yield each term's position in the specification, its expression, and a title if it needs one.
    """
    powers = _best_powers(spec, evaluator, y, weights)
    for i, text in enumerate(spec.terms):
        parsed = parse_term(text)
        if parsed.quantity and parsed.nonlinear_form == "power":
            power = Number(powers[i], format_plain_number(powers[i]))
            yield i, unparse(Call("^", (parsed.quantity, power))), ""
        elif parsed.quantity and parsed.nonlinear_form == "curve":
            knots = parsed.knots or _choose_knots(evaluate_term(parsed, evaluator).quantity)
            for expression, title in _spline_segments(parsed.quantity, knots):
                yield i, expression, title
        else:
            yield i, text, ""


def _choose_knots(values: FloatArray) -> tuple[float, ...]:
    """Return round numbers near evenly spaced quantiles, so that each segment has sales."""
    segments = int(np.clip(len(values) // _SALES_PER_SEGMENT, 2, _MAX_SEGMENTS))
    above_minimum = values[values > values.min()]  # many quantities are mostly zero
    if not len(above_minimum):
        return ()
    knots = np.quantile(above_minimum, np.arange(1, segments) / segments, method="nearest")
    spread = np.subtract(*np.quantile(above_minimum, [0.75, 0.25])) or np.ptp(values)
    knots = np.unique(np.round(knots, 1 - int(np.floor(np.log10(spread)))))
    return tuple(knots[(knots > values.min()) & (knots < values.max())].tolist())


def _spline_segments(quantity: Node, knots: tuple[float, ...]) -> Iterator[tuple[str, str]]:
    """Yield an expression and a title for the part of the quantity in each bracket."""
    x, name = unparse(quantity), node_label(quantity)
    if not knots:
        yield x, ""
        return
    exact = {knot: format_plain_number(knot) for knot in knots}
    yield f"min({x}, {exact[knots[0]]})", f"{name} up to {formatting.quantity(knots[0])}"
    for low, high in pairwise(knots):
        title = f"{name} from {formatting.quantity(low)} to {formatting.quantity(high)}"
        yield f"min(max({x}, {exact[low]}), {exact[high]}) - {exact[low]}", title
    last = knots[-1]
    yield f"max({x}, {exact[last]}) - {exact[last]}", f"{name} over {formatting.quantity(last)}"


def _best_powers(
    spec: Specification, evaluator: Evaluator, y: FloatArray, weights: FloatArray | None
) -> dict[int, float]:
    """Return the exponent that minimizes the RSS for each power() term, by its position.

    This is a grid search, one term at a time. A single QR holds a column for every exponent.
    """
    parsed_terms = [parse_term(text) for text in spec.terms]
    positions = [i for i, parsed in enumerate(parsed_terms) if parsed.nonlinear_form == "power"]
    if not positions:
        return {}
    terms, encodings, trials = [], [], []
    for text, parsed in zip(spec.terms, parsed_terms, strict=True):
        values = evaluate_term(parsed, evaluator)
        x = values.quantity
        if parsed.nonlinear_form != "power":
            terms.append(build_term(text, values))
            encodings.append(terms[-1].encode(values))
        elif np.any(x < 0):
            raise AppraisalError(f"{text} needs a quantity that is never negative.")
        else:
            trials += [EncodedTerm(None, (x / (x.mean() or 1)) ** power) for power in _POWERS]
    ordinary = DesignMatrix.from_terms(terms, encodings, len(y))
    trial_offsets = range(ordinary.offsets[-1] + 1, ordinary.offsets[-1] + 1 + len(trials))
    matrix = DesignMatrix((*ordinary.encodings, *trials), (*ordinary.offsets, *trial_offsets))
    columns = np.arange(0 if spec.constant else 1, matrix.offsets[-1])
    r = design_r_factor(matrix, columns, y, weights)
    first_trial = len(columns) - len(trials)
    always_in = independent_columns(r[:, :first_trial]).tolist()
    grids = np.arange(first_trial, len(columns)).reshape(len(positions), len(_POWERS))
    best = [int(np.argmax(_POWERS >= 1))] * len(positions)
    for _ in range(3 if len(positions) > 1 else 1):
        for number, grid in enumerate(grids):
            others = always_in + [grids[i, best[i]] for i in range(len(grids)) if i != number]
            # With the other columns projected out, adding x lowers the RSS by (x'y)² / x'x.
            projected = r_factor([r[:, [*others, *grid, -1]]])[len(others) :, len(others) :]
            x_squares = np.maximum(np.sum(projected[:, :-1] ** 2, axis=0), 1e-12)
            best[number] = int(np.argmax((projected[:, -1] @ projected[:, :-1]) ** 2 / x_squares))
    return dict(zip(positions, _POWERS[best].tolist(), strict=True))
