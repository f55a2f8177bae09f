"""Checks of a regression's terms, one at a time. Each yields its findings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.regression.matrix import term_offsets
from appraisal.approaches.regression.wording import format_effect
from appraisal.approaches.results import Coefficient
from appraisal.arrays import FloatArray
from appraisal.diagnostics.changes import MIN_LEVEL_SALES, SpecificationChange, merge_thin_levels
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.diagnostics.finding import NOTE, SERIOUS, WORTH_FIXING, FindingKind, ModelFinding
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import RATINGS, SIZES, Meaning
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import Call, Name, Number, columns_in, unparse
from appraisal.formula.terms import OTHER_LEVEL, EncodedTerm, ModelTerm, parse_term
from appraisal.preparation.edits import source_columns
from appraisal.specification import Specification
from appraisal.tables.names import name_key

MAX_GRADES = 15  # a number with more distinct values is continuous
_MAX_VIF = 10
_RAISE_VALUE = SIZES | {Meaning.GRADE, Meaning.AMENITY, Meaning.YEAR_BUILT}


def _single_rates(context: DiagnosticContext) -> list[tuple[ModelTerm, Coefficient, FloatArray]]:
    """Return the terms with one freely estimated rate, with that coefficient and the quantities."""
    estimated = {c.name: c for c in context.run.results.coefficients if not np.isnan(c.se)}
    indexes = [term.spec_index for term in context.equation.terms]  # a spline's segments share one
    return [
        (term, estimated[term.title], quantities)
        for term, quantities in context.term_quantities()
        if not term.levels and term.title in estimated and indexes.count(term.spec_index) == 1
    ]


def _removal_fix(context: DiagnosticContext, term: ModelTerm) -> SpecificationChange | None:
    """Return the change that removes a term, unless the model or its hybrid part has no other."""
    spec = context.spec
    in_part = {other.spec_index for other in context.equation.terms if other.part == term.part}
    if len(spec.terms) == 1 or (term.part in ("building", "land") and len(in_part) == 1):
        return None
    terms = spec.terms_with_options
    del terms[term.spec_index]
    return SpecificationChange.from_specification(spec.with_terms(terms), f"Remove {term.title}")


def is_numeric_code(column: ColumnDefinition, values: FloatArray) -> bool:
    """Return whether a column of numbers is a code or a grade, rather than a quantity."""
    levels = len(np.unique(values))
    is_grade = column.meaning in RATINGS and levels <= MAX_GRADES
    return not np.any(values % 1) and levels > 2 and (is_grade or bool(column.is_code))


def check_codes(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find codes and grades that are used as numbers."""
    for term, coefficient, quantities in _single_rates(context):
        node = term.parsed.quantity
        if isinstance(node, Name) and is_numeric_code(context.dictionary[node.name], quantities):
            spec = context.spec.with_term(term.spec_index, merge_thin_levels(unparse(node)))
            yield ModelFinding(
                FindingKind.CODE_AS_NUMBER,
                WORTH_FIXING,
                f"{term.title} is a code, but is used as a number",
                f"Every step from {formatting.quantity(term.minimum)} to "
                f"{formatting.quantity(term.maximum)} gets the same adjustment, "
                f"{coefficient.effect}. Binaries give each level its own.",
                SpecificationChange.from_specification(spec, f"Use {term.title} as binaries"),
            )


def _expected_sign(context: DiagnosticContext, term: ModelTerm) -> int:
    """Return 1 if the term should raise the value, -1 if it should lower it, and 0 if either."""
    spec = context.spec
    divisors = {name_key(name) for node in spec.response.divisors for name in columns_in(node)}
    if any(name_key(name) in divisors for node in term.parsed.nodes for name in columns_in(node)):
        return 0  # the price per unit falls with size
    match term.parsed.quantity:
        case Call("age"):
            return -1
        case (
            Name(name)
            | Call("ln" | "sqrt", (Name(name),))
            | Call("^" | ">", (Name(name), Number()))
        ):
            meaning = context.dictionary[name].meaning
            return -1 if meaning is Meaning.AGE else int(meaning in _RAISE_VALUE)
    return 0


def check_signs_and_significance(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find rates that are not significant, and significant ones that have the wrong sign."""
    for term, coefficient, _ in _single_rates(context):
        if abs(coefficient.t) < 2 and not context.spec.term_options(term.spec_index).force:
            yield ModelFinding(
                FindingKind.WEAK_TERM,
                NOTE,
                f"{term.title} is not statistically significant",
                f"Its t is {formatting.fixed(coefficient.t, 2)}, within ±2, on "
                f"{formatting.pluralize(coefficient.sales, 'sale')}. If you know what it is "
                "worth, give it a fixed rate.",
                _removal_fix(context, term),
            )
        elif coefficient.b * _expected_sign(context, term) < 0:
            yield ModelFinding(
                FindingKind.WRONG_SIGN,
                WORTH_FIXING,
                f"{term.title} has the wrong sign",
                f"Its rate is {coefficient.effect} (t = {formatting.fixed(coefficient.t, 1)}), but "
                f"an owner would expect it to {'raise' if coefficient.b < 0 else 'lower'} the "
                "value. It is probably a proxy for something that the model lacks.",
                _removal_fix(context, term),
            )


def check_collinearity(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find terms with a high VIF. Of a correlated pair, only the less significant is reported."""
    if not context.spec.constant:  # uncentered VIFs are always high
        return
    varying = [(term, c, x) for term, c, x in _single_rates(context) if np.ptp(x)]
    partners = set()
    for term, coefficient, x in sorted(varying, key=lambda entry: abs(entry[1].t)):
        if coefficient.vif > _MAX_VIF and term.title not in partners:
            others = [(other.title, z) for other, _, z in varying if other is not term]
            correlations = [(abs(np.corrcoef(x, z)[0, 1]), title) for title, z in others]
            correlation, partner = max(correlations, default=(0, ""))
            if correlation >= 0.7:
                partners.add(partner)
            else:
                partner = "the other terms"
            yield ModelFinding(
                FindingKind.COLLINEARITY,
                WORTH_FIXING,
                f"{term.title} is collinear with {partner}",
                f"Its VIF is {formatting.fixed(coefficient.vif, 1)}, above {_MAX_VIF}. The values "
                "may be right, but the rates of collinear terms are unstable and hard to defend.",
                _removal_fix(context, term),
            )


def check_curvature(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find linear terms that a spline with knots at the quartiles would fit much better."""
    for term, _, x in _single_rates(context):
        node = term.parsed.quantity
        is_linear = isinstance(node, Name) or (isinstance(node, Call) and node.function == "age")
        if node and is_linear and len(np.unique(x)) > MAX_GRADES and not term.fixed:
            knots = np.quantile(x[x > x.min()], [0.25, 0.5, 0.75])
            hinges = [(EncodedTerm(None, np.maximum(x - knot, 0)), 1) for knot in knots]
            share, p = context.added_variable_test(hinges)
            if p < 0.001 and share > 0.01:
                spec = context.spec.with_term(term.spec_index, f"curve({unparse(node)})")
                title = f"The effect of {term.title} is not linear"
                evidence = f"A curve would remove about {share:.0%} of the squared error."
                fix = SpecificationChange.from_specification(spec, f"Fit a curve to {term.title}")
                yield ModelFinding(FindingKind.CURVATURE, WORTH_FIXING, title, evidence, fix)


def check_levels(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find categories with thin levels, and numbered grades whose rates are out of order."""
    equation = context.equation
    for start, term in zip(term_offsets(equation.terms), equation.terms, strict=False):
        rates = equation.rates[start : start + len(term.levels)]
        yield from _check_thin_levels(context.spec, term)
        yield from _check_order(context, term, rates)


def _check_thin_levels(spec: Specification, term: ModelTerm) -> Iterator[ModelFinding]:
    thin = [
        f"{level} ({sales})"
        for i, (level, sales) in enumerate(zip(term.levels, term.sale_counts, strict=False))
        if 0 < sales < MIN_LEVEL_SALES and i not in term.fixed and level != OTHER_LEVEL
    ]
    if 0 < len(thin) < len(term.levels) and term.parsed.min_level_sales < MIN_LEVEL_SALES:
        merged = spec.with_term(term.spec_index, merge_thin_levels(spec.terms[term.spec_index]))
        count = formatting.pluralize(len(thin), "level")
        title = f"{term.title} has {count} with fewer than {MIN_LEVEL_SALES} sales"
        evidence = f"The rates for {formatting.comma_list(thin)} rest on too few sales to trust."
        label = f"Merge the thin levels of {term.title}"
        fix = SpecificationChange.from_specification(merged, label)
        yield ModelFinding(FindingKind.THIN_LEVEL, WORTH_FIXING, title, evidence, fix)


def _check_order(
    context: DiagnosticContext, term: ModelTerm, rates: tuple[float, ...]
) -> Iterator[ModelFinding]:
    spec = context.spec
    options, by = spec.term_options(term.spec_index), term.parsed.category
    is_grade = isinstance(by, Name) and context.dictionary[by.name].meaning in RATINGS
    is_numbered = all(level.replace(".", "", 1).isdecimal() for level in term.levels)
    if not is_grade or not is_numbered or len(rates) < 3 or options.order or options.fixed:
        return
    rising = np.polyfit(range(len(rates)), rates, 1, w=np.sqrt(term.sale_counts))[0] > 0
    steps = np.diff(rates) if rising else -np.diff(rates)
    if steps.min() >= 0:
        return

    def describe(i: int) -> str:
        effect = "is the base" if i == term.base else f"gets {format_effect(spec, term, rates[i])}"
        return f"level {term.levels[i]} {effect}"

    worst = int(steps.argmin())
    options = replace(options, order="rising" if rising else "falling")
    ordered = spec.with_term(term.spec_index, spec.terms[term.spec_index], options)
    title = f"The rates for {term.title} are out of order"
    evidence = f"They are {options.order} overall, but {describe(worst)} and {describe(worst + 1)}."
    fix = SpecificationChange.from_specification(ordered, f"Keep {term.title} {options.order}")
    yield ModelFinding(FindingKind.LEVELS_OUT_OF_ORDER, WORTH_FIXING, title, evidence, fix)


def check_price_leaks(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Report the leaks that the fit found, in a model of any form."""
    spec = context.spec
    for leak in context.run.results.leaks:
        kind = FindingKind.PRICE_LEAK if leak.is_proven else FindingKind.TOO_GOOD
        fix = None
        rest = [term for term in spec.terms_with_options if not _reads(term[0], leak.column)]
        if 0 < len(rest) < len(spec.terms):
            label = f"Remove {leak.column}"
            fix = SpecificationChange.from_specification(spec.with_terms(rest), label)
        yield ModelFinding(kind, SERIOUS, leak.title, leak.explanation, fix)


def _reads(term: str, column: str) -> bool:
    names = [name for node in parse_term(term).nodes for name in columns_in(node)]
    return name_key(column) in map(name_key, names)


def check_prior_values(context: DiagnosticContext) -> Iterator[ModelFinding]:
    """Find terms that read a prior value, even if nothing shows that it follows these prices."""
    leaks = {leak.column for leak in context.run.results.leaks if leak.is_proven}
    for term in context.equation.terms:
        columns = [name for node in term.parsed.nodes for name in columns_in(node)]
        sources = source_columns(columns, context.spec.edits)
        meanings = [context.dictionary[name].meaning for name in sources]
        is_lag = bool(lags_in(term.parsed.nodes))
        if Meaning.PRIOR_VALUE in meanings and leaks.isdisjoint(columns) and not is_lag:
            yield ModelFinding(
                FindingKind.PRICE_LEAK,
                SERIOUS,
                f"{term.title} may be derived from the sale price",
                "A prior value may already reflect these sales, and it repeats old errors.",
                _removal_fix(context, term),
            )
