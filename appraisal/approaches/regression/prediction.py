"""Value parcels with one equation: their line items, intervals and flags."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import special

from appraisal import formatting
from appraisal.approaches.protocol import LineItemArray, ValueEstimate
from appraisal.approaches.regression.equation import TYPICAL_PROPERTY, RegressionEquation
from appraisal.approaches.regression.hybrid_parts import FACTOR_PARTS
from appraisal.approaches.regression.matrix import DesignMatrix, coefficient_names, term_offsets
from appraisal.arrays import FloatArray
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import EXTRAPOLATION_CODES, Flag, FlagCode, Severity, flagged
from appraisal.formula.response import Response, ResponseTransform
from appraisal.formula.syntax import node_label
from appraisal.formula.term_options import HYBRID_PARTS
from appraisal.formula.terms import broadcast_ones


def predict_values(
    equation: RegressionEquation, evaluator: Evaluator, response: Response, ranges: bool
) -> ValueEstimate:
    """Value every row, with 90% intervals.

    With C the covariance of the rates, the prediction interval is ŷ ± t √(SEE² + x'Cx), and the
    confidence interval of the mean is ŷ ± t √(x'Cx). Both are then converted to dollars, and the
    second is multiplied by the retransformation factor, as the value is.
    """
    matrix, flags = equation.design_matrix(evaluator)
    transform, response_flags = response.evaluate(evaluator)
    fitted = equation.predict(matrix)
    jacobian = equation.jacobian(matrix)
    variance = np.zeros(len(matrix))
    if ranges:
        variance = jacobian.quadratic_form(equation.covariance_matrix)
    t = float(special.stdtrit(equation.residual_df, 0.95))
    margin = t * np.sqrt(equation.see**2 + variance)
    mean_margin = t * np.sqrt(variance)
    factor = equation.retransformation_factor
    columns = {
        "low": transform.to_dollars(fitted - margin),
        "high": transform.to_dollars(fitted + margin),
        "mean_low": transform.to_dollars(fitted - mean_margin) * factor,
        "mean_high": transform.to_dollars(fitted + mean_margin) * factor,
    }
    amounts: Iterable[FloatArray] = matrix.contributions(np.array(equation.rates))
    if equation.is_hybrid:
        formula = equation.hybrid_formula(matrix)
        amounts = formula.contributions()
        land = formula.values["land"]
        with np.errstate(all="ignore"):
            columns["land"] = transform.to_dollars(fitted) * factor * land / fitted
    flags += response_flags + _alias_flags(equation, jacobian)
    if equation.max_variance is not None:
        # Hidden extrapolation: each quantity is within the sales' range, but not all at once.
        out_of_range = [flag for flag in flags if flag.code in EXTRAPOLATION_CODES]
        already_flagged = flagged(out_of_range, len(matrix), Severity.WARNING)
        rows = np.flatnonzero((variance > 1.5 * equation.max_variance) & ~already_flagged)
        flags.append(Flag(Severity.WARNING, FlagCode.UNUSUAL_COMBINATION, rows))
    lines = _term_lines(equation, matrix, amounts)
    return ValueEstimate(_convert_to_dollars(equation, lines, transform, response), flags, columns)


def _alias_flags(equation: RegressionEquation, jacobian: DesignMatrix) -> list[Flag]:
    """Flag the parcels that break the relation which aliased a column: its rate is unknown."""
    names = coefficient_names(equation.terms) if equation.aliases else []
    flags = []
    for alias in equation.aliases:
        contrast = np.zeros(len(equation.rates))  # x'contrast was zero for every sale
        contrast[[alias.column, *alias.weights]] = [-1, *alias.weights.values()]
        magnitude = sum(np.abs(amount) for amount in jacobian.contributions(contrast))
        rows = np.flatnonzero(np.abs(jacobian.dot(contrast)) > 1e-6 * magnitude)
        flags.append(Flag(Severity.WARNING, FlagCode.ALIASED_TERM, rows, names[alias.column]))
    return flags


def _term_lines(
    equation: RegressionEquation, matrix: DesignMatrix, amounts: Iterable[FloatArray]
) -> list[LineItemArray]:
    """Return a line for the constant and each term, in the dependent variable's unit."""
    rates = np.array(equation.rates)
    hybrid = equation.is_hybrid
    headings: list[tuple[str, tuple[str, ...], str]] = [("Constant", (), "other" if hybrid else "")]
    headings += [(term.title, term.level_names, term.part or "") for term in equation.terms]
    lines = []
    for heading, (start, _, x), amount in zip(headings, matrix.spans(), amounts, strict=True):
        title, levels, part = heading
        rate = x.per_row(rates[start:])
        lines.append(LineItemArray(title, levels, x.level_index, x.quantity, rate, amount, part))
    if not equation.constant:
        del lines[0]
    return _apply_hybrid_factors(lines) if hybrid else lines


def _apply_hybrid_factors(lines: list[LineItemArray]) -> list[LineItemArray]:
    """Sort the lines by part, and restate each factor as the amount that it adds to a subtotal."""
    ordered = []
    subtotals: dict[str, FloatArray] = {}
    for line in sorted(lines, key=lambda line: HYBRID_PARTS.index(line.part)):
        # A factor multiplies the amounts of its own part, and a general factor multiplies them all.
        part = FACTOR_PARTS.get(line.part, line.part)
        if line.part in FACTOR_PARTS:
            factor = np.exp(np.clip(line.amount, -100, 100))
            amount = subtotals.get(part, 0) * (factor - 1)
            line = replace(line, rate=factor, amount=amount, is_factor=True)
        for name in {part, "all"}:
            subtotals[name] = subtotals.get(name, 0) + line.amount
        ordered.append(line)
    return ordered


def _convert_to_dollars(
    equation: RegressionEquation,
    lines: list[LineItemArray],
    transform: ResponseTransform,
    response: Response,
) -> list[LineItemArray]:
    """Restate each line as the change in dollars that its term makes to the lines before it."""
    if not response.steps:
        return lines
    size = len(lines[0].amount)
    ones = broadcast_ones(size)
    times_units = "".join(f" × {node_label(node)}" for node in response.divisors)
    converted = []
    if response.is_linear:  # such as the price per square foot
        units = transform.to_dollars(ones)
        for line in lines:
            if not line.is_factor:
                line = replace(line, term=line.term + times_units, quantity=line.quantity * units)
            converted.append(replace(line, amount=line.amount * units))
        return converted
    multiplicative = response.is_log and not equation.is_hybrid
    if multiplicative and equation.constant:
        lines = _measure_from_typical(equation, lines)
    if equation.constant:
        first, *lines = lines
    else:
        first = LineItemArray("Start", (), None, ones, np.zeros(size), np.zeros(size))
    y = first.amount
    dollars = transform.to_dollars(y)
    converted.append(replace(first, term=first.term + times_units, rate=dollars, amount=dollars))
    for line in lines:
        if multiplicative:
            line = replace(line, rate=np.exp(np.minimum(line.amount, 300)), is_factor=True)
        y = y + line.amount
        previous = dollars
        dollars = transform.to_dollars(y)
        converted.append(replace(line, amount=dollars - previous))
    rate = np.full(size, equation.retransformation_factor, np.float64)
    amount = dollars * (equation.retransformation_factor - 1)
    return [*converted, LineItemArray("Level", (), None, ones, rate, amount, is_factor=True)]


def _measure_from_typical(
    equation: RegressionEquation, lines: list[LineItemArray]
) -> list[LineItemArray]:
    """Move the typical quantities into the constant, and show each term's difference from them.

    The constant alone is the price of one square foot built in the year 0, which means nothing.
    """
    constant, *term_lines = lines
    offsets = term_offsets(equation.terms)
    typical_total = 0.0
    for i, typical in enumerate(equation.typical_quantities):
        if not typical:
            continue
        term, line = equation.terms[i], term_lines[i]
        most_common = int(np.argmax(term.sale_counts))
        typical_amount = equation.rates[offsets[i] + most_common] * typical
        typical_total += typical_amount
        note = f"typical: {formatting.quantity(math.exp(typical) if term.is_log else typical)}"
        if term.levels:
            note += f" at {term.levels[most_common]}"
        levels = tuple(f"{level} ({note})" for level in line.levels) or (note,)
        amount = line.amount - typical_amount
        index = np.zeros(len(amount), np.intp) if line.level_index is None else line.level_index
        term_lines[i] = replace(line, levels=levels, level_index=index, amount=amount)
    start = replace(constant, term=TYPICAL_PROPERTY, amount=constant.amount + typical_total)
    return [start, *term_lines]
