"""Terms whose shape the sales settle: a curve's knots, and the best power."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.fixed_effects import triangle_of
from appraisal.approaches.regression.least_squares import independent_columns, triangle
from appraisal.approaches.regression.matrix import Matrix
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Node, Number, label, show
from appraisal.formula.terms import Placement, learn_term, parse_term, read_term
from appraisal.specification import Specification
from appraisal.tables.numbers import plain_number

POWERS = np.round(np.arange(0.1, 2.01, 0.05), 2)
_SALES_A_PIECE = 75
_MOST_PIECES = 4


def concrete_terms(
    spec: Specification, scope: Scope, y: FloatArray, weights: FloatArray | None
) -> Iterator[tuple[int, str, str]]:
    """Each plain term's place in the specification, its text, and its title if it needs one."""
    powers = _best_powers(spec, scope, y, weights)
    for source, text in enumerate(spec.terms):
        shape = parse_term(text)
        if shape.quantity and shape.bend == "power":
            power = Number(powers[source], plain_number(powers[source]))
            yield source, show(Call("^", (shape.quantity, power))), ""
        elif shape.quantity and shape.bend == "curve":
            knots = shape.knots or _knots(read_term(shape, scope).quantity)
            yield from ((source, *piece) for piece in _pieces(shape.quantity, knots))
        else:
            yield source, text, ""


def _knots(values: FloatArray) -> tuple[float, ...]:
    """At round numbers near the quantiles, so that each piece has sales."""
    pieces = int(np.clip(len(values) // _SALES_A_PIECE, 2, _MOST_PIECES))
    above = values[values > values.min()]  # many quantities are mostly zero
    if not len(above):
        return ()
    knots = np.quantile(above, np.arange(1, pieces) / pieces, method="nearest")
    spread = np.subtract(*np.quantile(above, [0.75, 0.25])) or np.ptp(values)
    knots = np.unique(np.round(knots, 1 - int(np.floor(np.log10(spread)))))
    return tuple(knots[(knots > values.min()) & (knots < values.max())].tolist())


def _pieces(quantity: Node, knots: tuple[float, ...]) -> list[tuple[str, str]]:
    """A rate for the part of the quantity in each stretch, as tax brackets have."""
    x, name = show(quantity), label(quantity)
    if not knots:
        return [(x, "")]
    at = [(plain_number(knot), formatting.quantity(knot)) for knot in knots]
    return [
        (f"min({x}, {at[0][0]})", f"{name} up to {at[0][1]}"),
        *(
            (f"min(max({x}, {low}), {high}) - {low}", f"{name} from {low_words} to {high_words}")
            for (low, low_words), (high, high_words) in pairwise(at)
        ),
        (f"max({x}, {at[-1][0]}) - {at[-1][0]}", f"{name} over {at[-1][1]}"),
    ]


def _best_powers(
    spec: Specification, scope: Scope, y: FloatArray, weights: FloatArray | None
) -> dict[int, float]:
    """The powers that leave the least error, with the other terms in. One QR tries them all."""
    shapes = dict(enumerate(map(parse_term, spec.terms)))
    sought = [source for source, shape in shapes.items() if shape.bend == "power"]
    if not sought:
        return {}
    readings = {source: read_term(shape, scope) for source, shape in shapes.items()}
    others = [source for source in shapes if source not in sought]
    terms = [learn_term(spec.terms[source], readings[source]) for source in others]
    known = Matrix.of(
        terms, [t.place(readings[s]) for t, s in zip(terms, others, strict=True)], len(y)
    )
    trials = []
    for source in sought:
        if np.any((x := readings[source].quantity) < 0):
            raise AppraisalError(f"{spec.terms[source]} needs a quantity that is never negative.")
        trials += [Placement(None, (x / (x.mean() or 1)) ** power) for power in POWERS]
    first, width = int(not spec.constant), known.starts[-1]
    matrix = Matrix(
        (*known.placements, *trials), (*known.starts, *range(width + 1, width + 1 + len(trials)))
    )
    upper = triangle_of(matrix, np.arange(first, matrix.starts[-1]), y, weights)
    base = independent_columns(upper[:, : width - first]).tolist()
    grids = [width - first + len(POWERS) * at + np.arange(len(POWERS)) for at in range(len(sought))]
    best = [int(np.argmax(POWERS >= 1))] * len(sought)
    for _ in range(3 if len(sought) > 1 else 1):
        for at, grid in enumerate(grids):
            rest = [int(grids[other][best[other]]) for other in range(len(sought)) if other != at]
            left = triangle([upper[:, [*base, *rest, *grid, -1]]])[
                len(base) + len(rest) :, len(base) + len(rest) :
            ]
            gains = (left[:, -1] @ left[:, :-1]) ** 2 / np.maximum(
                np.sum(left[:, :-1] ** 2, axis=0), 1e-12
            )
            best[at] = int(np.argmax(gains))
    return {source: float(POWERS[at]) for source, at in zip(sought, best, strict=True)}
