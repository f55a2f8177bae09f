"""Write a rate equation, and a roll's rounding rules, as formulas in either dialect."""

from appraisal.exports.dialect import AddStep, FormulaDialect
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.rate_model import AMOUNT_PARTS, NO_LEVEL, RateEquation, RateTerm
from appraisal.exports.translation import ExpressionTranslator
from appraisal.roll.plan import RollRules


def write_estimate(
    equation: RateEquation | MarketTables,
    translator: ExpressionTranslator,
    add_step: AddStep,
    group: str = "",
) -> str:
    """Return the formula for the unrounded value. Each term goes to `add_step` first."""
    if isinstance(equation, MarketTables):
        return equation.value_formula(translator, add_step)
    dialect = translator.dialect
    steps: dict[str, list[str]] = {}
    for term in equation.terms:
        step = add_step(term.title, _term_formula(term, translator, group))
        steps.setdefault(term.part, []).append(step)
    subtotals = [
        " * ".join([f"({' + '.join(steps[part])})", *steps.get(f"{part} factor", [])])
        for part in AMOUNT_PARTS
        if part in steps
    ]
    total = subtotals[0] if len(subtotals) == 1 else f"({' + '.join(subtotals)})"
    total = " * ".join([total, *steps.get("general factor", [])])
    for operation, node in reversed(equation.response.steps):  # undo what was done to the price
        operand = dialect.null_unless(translator.number(node), ">", "0")
        if operation == "ln":
            total = f"EXP({total})"
        elif operation == "^":
            base = dialect.null_unless(f"({total})", ">", "0")
            total = dialect.power(base, dialect.divide("1", operand))
        elif operation == "/":
            total = f"({total}) * {operand}"
        else:
            total = dialect.divide(f"({total})", operand)
    return total if equation.level == 1 else f"{total} * {dialect.rate('Level', equation.level)}"


def _term_formula(term: RateTerm, translator: ExpressionTranslator, group: str) -> str:
    dialect = translator.dialect
    title = f"{group}: {term.title}" if group else term.title
    if term.by:
        rates = {k: rate for k, rate in term.rates.items() if k not in term.zero_only_levels}
        rate = translator.lookup_level(title, term.by, rates)
    else:
        rate = dialect.rate(title, term.rates[NO_LEVEL])
    if term.quantity is None:
        return rate
    quantity = translator.number(term.quantity)
    if term.by and term.zero_only_levels:  # at those levels, only a quantity of 0 has a result
        rates = {level: term.rates[level] for level in term.zero_only_levels}
        rate_at_zero = translator.lookup_level(f"{title}, with none", term.by, rates)
        is_zero = dialect.compare(quantity, "=", "0")
        rate = dialect.coalesce(rate, dialect.if_else(is_zero, rate_at_zero, dialect.null))
    center = dialect.number(term.center)
    if term.kind == "exponent":
        return dialect.power(f"{dialect.null_unless(quantity, '>', '0')} / {center}", rate)
    if term.kind == "factor":
        return dialect.power(rate, f"{quantity} - {center}" if term.center else quantity)
    return f"{rate} * {quantity}"


def round_to_dollars(estimate: str, dialect: FormulaDialect) -> str:
    """Return the formula that rounds to whole dollars, and gives null for zero or less."""
    return dialect.null_unless(dialect.floor(f"{estimate} + 0.5"), ">", "0")


def apply_rules(value: str, rules: RollRules, dialect: FormulaDialect) -> str:
    """Return the formula for the rounding tiers and the minimum. No value is rounded to zero."""
    half = "" if rules.round_down else " + 0.5"
    formula = value
    for tier in rules.tiers:
        multiples = dialect.floor(f"{value} / {tier.step}.0{half}")
        positive = dialect.null_unless(f"{multiples} * {tier.step}", ">", "0")
        in_tier = dialect.compare(value, ">=", str(tier.start))
        formula = dialect.if_else(in_tier, dialect.coalesce(positive, value), formula)
    return dialect.max(formula, str(rules.minimum)) if rules.minimum else formula


def apply_level(value: str, level: float, dialect: FormulaDialect) -> str:
    """Return the formula for the assessment level, in millionths so that halves round exactly."""
    return dialect.floor(f"({value} * {round(level * 1e6)} + 500000) / 1000000.0")
