"""A schedule and a roll's rules as formulas, in any dialect."""

from appraisal.exports.dialect import Dialect, Put
from appraisal.exports.market_tables import MarketTables
from appraisal.exports.schedule import PLAIN, Formula, Rate
from appraisal.exports.translation import Translator
from appraisal.roll.plan import Rules


def work_out(
    formula: Formula | MarketTables, translator: Translator, put: Put, group: str = ""
) -> str:
    """In dollars, not yet whole."""
    if isinstance(formula, MarketTables):
        return formula.work_out(translator, put)
    lines = [put(rate.title, _line(rate, translator, group)) for rate in formula.rates]
    return _total(formula, lines, translator)


def _line(rate: Rate, translator: Translator, group: str) -> str:
    dialect, say = translator.dialect, translator.say
    title = f"{group}: {rate.title}" if group else rate.title
    priced = {level: each for level, each in rate.rates.items() if level not in rate.idle}
    figure = (
        translator.choice(title, rate.by, priced) if rate.by else dialect.rate(title, priced[PLAIN])
    )
    if rate.quantity is None:
        return figure
    quantity = translator.number(rate.quantity)
    if rate.by and rate.idle:  # there, only a parcel with none of the quantity has a result
        idle = translator.choice(
            f"{title}, with none", rate.by, {n: rate.rates[n] for n in rate.idle}
        )
        figure = say(
            "first", figure, say("if", say("compare", quantity, "=", "0"), idle, say("nothing"))
        )
    centre = dialect.number(rate.centre)
    if rate.kind == "exponent":
        return say("power", f"{say('only', quantity, '>', '0')} / {centre}", figure)
    if rate.kind == "factor":
        return say("power", figure, f"{quantity} - {centre}" if rate.centre else quantity)
    return f"{figure} * {quantity}"


def _total(formula: Formula, lines: list[str], translator: Translator) -> str:
    dialect, say = translator.dialect, translator.say

    def of(part: str) -> list[str]:
        return [line for line, rate in zip(lines, formula.rates, strict=True) if rate.part == part]

    sides = [
        " * ".join([f"({' + '.join(of(side))})", *of(f"{side} factor")])
        for side in ("building", "land", "other")
        if of(side)
    ]
    total = " * ".join(
        [sides[0] if len(sides) == 1 else f"({' + '.join(sides)})", *of("general factor")]
    )
    for operation, node in reversed(formula.response.steps):
        operand = say("only", translator.number(node), ">", "0")
        if operation == "ln":
            total = f"EXP({total})"
        elif operation == "^":
            total = say("power", say("only", f"({total})", ">", "0"), say("/", "1", operand))
        else:
            total = (
                f"({total}) * {operand}" if operation == "/" else say("/", f"({total})", operand)
            )
    return total if formula.level == 1 else f"{total} * {dialect.rate('Level', formula.level)}"


def whole_value(total: str, dialect: Dialect) -> str:
    """A value of nothing or less is no value."""
    return dialect.say("only", dialect.say("floor", f"{total} + 0.5"), ">", "0")


def rounded_value(value: str, rules: Rules, dialect: Dialect) -> str:
    result = value
    for tier in rules.tiers:
        steps = dialect.say("floor", f"{value} / {tier.step}.0" + " + 0.5" * (not rules.round_down))
        some = dialect.say("first", dialect.say("only", f"{steps} * {tier.step}", ">", "0"), value)
        result = dialect.say(
            "if", dialect.say("compare", value, ">=", str(tier.start)), some, result
        )
    return dialect.say("max", result, str(rules.minimum)) if rules.minimum else result


def assessed_value(value: str, rules: Rules, dialect: Dialect) -> str:
    return dialect.say(
        "floor", f"({value} * {round((rules.level or 1) * 1e6)} + 500000) / 1000000.0"
    )
