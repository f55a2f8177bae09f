"""From a specification's terms to the variables of a market model's tables."""

from dataclasses import dataclass, replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.market.scales import adds_value, scale_of
from appraisal.approaches.market.variables import (
    FEWEST_BLANKS,
    Position,
    Role,
    Variable,
    knot_in,
    ranks_of,
)
from appraisal.arrays import FloatArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.functions import parse_expression
from appraisal.formula.scope import Scope
from appraisal.formula.syntax import Call, Name, Node, columns_in, label, reference, show
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import MAX_LEVELS, Shape, parse_term, slot_of
from appraisal.specification import Specification
from appraisal.tables.levels import UNKNOWN, Levels
from appraisal.tables.names import suggests

MONTHS_AGO = Call("months_ago", ())
_QUANTILES = (0.004, 0.02, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 0.98, 0.996)
MANY_BLANKS = "Many facts are blank"
_MANY_BLANKS, _MOST_BLANKS_COUNTED = 3, 12
_MOST_TIME_KNOTS = 48
_MOST_MONTHS_AHEAD = 12


@dataclass(frozen=True, eq=False)
class Characteristic:
    """A variable, and where the sales lie on it."""

    variable: Variable
    position: Position
    options: TermOptions = TermOptions()  # noqa: RUF009  (it is frozen)
    based: bool = False  # the appraiser chose its typical level

    @classmethod
    def of(cls, variable: Variable, position: Position) -> "Characteristic":
        return cls(variable.counted(position), position)

    @property
    def stated(self) -> bool:
        options = self.options
        return any(each is not None for each in (options.fixed, options.least, options.most))


def characteristics_of(spec: Specification, scope: Scope) -> list[Characteristic]:
    found: dict[Node, Characteristic] = {}
    for text, options in spec.terms_with_options:
        with error_context(f"term {text}"):
            shape = parse_term(text)
            if len(shape.nodes) > 1:
                raise AppraisalError("A market model finds its own rates. List each column alone.")
            if (node := shape.nodes[0]) in found:
                raise AppraisalError("It is listed twice.")
            named = isinstance(node, Name) and suggests(node.name, "neighborhood")
            place = named or bool(spec.neighborhood and node == parse_expression(spec.neighborhood))
            if node != MONTHS_AGO:  # the time index is there in any case
                found[node] = replace(_learn(node, shape, options, scope, place), options=options)
    if (lines := sum(each.variable.size for each in found.values())) > MAX_LEVELS:
        largest = max((each.variable for each in found.values()), key=lambda each: each.size)
        raise AppraisalError(
            f"The tables would have {lines:,} lines, and the limit is {MAX_LEVELS:,}. "
            f"{largest.title} alone has {largest.blank:,}. Leave it out, or group its levels."
        )
    dated = spec.date and not spec.time
    return [
        *_with_blanks_settled(list(found.values()), scope),
        *([_time(scope.numbers(MONTHS_AGO))] if dated else []),
    ]


def plain_variable(text: str, scope: Scope) -> Variable | None:
    try:
        shape = parse_term(text)
        return _learn(shape.nodes[0], shape, TermOptions(), scope, False).variable
    except AppraisalError:
        return None


def _with_blanks_settled(listed: list[Characteristic], scope: Scope) -> list[Characteristic]:
    """Sales that lack many facts at once are mostly vacant lots, and get a table of their own.

    Otherwise a house with one blank would be valued as one of them.
    """
    blanks = {
        each: rows
        for each in listed
        if not each.variable.blank_is_usual and columns_in(each.variable.node)
        if (rows := each.position.slots[0] == each.variable.blank).any()
    }
    many = sum(blanks.values(), np.zeros(len(scope.table))) >= _MANY_BLANKS
    listed = [
        replace(each, variable=replace(each.variable, blank_is_priced=False))
        if not each.variable.blank_is_usual
        and np.sum(blanks.get(each, False) & ~many) < FEWEST_BLANKS
        else each
        for each in listed
    ]
    if many.sum() < _MANY_BLANKS:
        return listed
    chief = sorted(blanks, key=lambda each: -np.sum(blanks[each] & many))[:_MOST_BLANKS_COUNTED]
    names = dict.fromkeys(columns_in(each.variable.node)[0] for each in chief)
    text = f"{' + '.join(f'isblank({reference(name)})' for name in names)} >= {_MANY_BLANKS}"
    variable = Variable(MANY_BLANKS, "property", text, yes_or_no=True)
    return [*listed, curve(variable, scope.numbers(variable.node))]


def _learn(
    node: Node, shape: Shape, options: TermOptions, scope: Scope, place: bool
) -> Characteristic:
    if shape.by or scope.kind(node) == "text" or place:
        role: Role = "neighbourhood" if place or suggests(label(node), "district") else "property"
        found = _of_levels(
            Variable(label(node), role, show(node)), shape, options, scope.levels(node)
        )
    else:
        fixed = options.fixed if isinstance(options.fixed, dict) else {}
        if np.isnan(wanted := [knot_in(key) for key in fixed]).any():
            raise AppraisalError("It is a number, so its factors are fixed at numbers.")
        found = curve(
            Variable(label(node), "property", show(node), yes_or_no=scope.kind(node) == "boolean"),
            scope.numbers(node),
            [*shape.knots, *wanted],
        )
    scope.take_flags(np.zeros(len(scope.table), bool))
    usual = "rising" if adds_value(found.variable) and options.fixed is None else "free"
    order = (options.order or usual) if found.variable.knots else "free"
    direction = 1 if order == "rising" else -1 if order == "falling" else 0
    return replace(found, variable=replace(found.variable, direction=direction))


def _of_levels(
    variable: Variable, shape: Shape, options: TermOptions, levels: Levels
) -> Characteristic:
    names = list(levels.counts())
    priced = list(options.fixed) if isinstance(options.fixed, dict) else []
    names += [level for level in priced if slot_of(level, names) < 0]
    if scale := scale_of(variable.node, names, options.levels, options.ordered):
        own = Levels(np.arange(len(names)), tuple(names))
        if off := np.array(names)[own.positions_in(list(scale)) == UNKNOWN].tolist():
            raise AppraisalError(
                f"The order of its levels leaves out {formatting.comma_list(off)}."
            )
        ranked = zip(ranks_of(own, scale).tolist(), names, strict=True)
        grades = dict(sorted(pair for pair in ranked if not np.isnan(pair[0])))
        variable = replace(
            variable,
            role="property",
            scale=scale,
            knots=tuple(grades),
            levels=tuple(grades.values()),
        )
    else:
        variable = replace(variable, levels=tuple(names))
    found = category(variable, levels, [slot_of(level, variable.levels) for level in priced])
    if shape.base is None:
        return found
    if (base := slot_of(shape.base, variable.levels)) < 0:
        raise AppraisalError(f'No sale in use has "{shape.base}", so it cannot be the base.')
    return replace(found, variable=replace(found.variable, typical=base), based=True)


def category(variable: Variable, levels: Levels, priced: list[int] | None = None) -> Characteristic:
    """The typical level is the commonest, and a blank if that is how "none" is written."""
    found = Characteristic.of(variable, variable.among_levels(levels))
    sales = np.array(found.variable.sales)
    sales[priced or []] = -1
    sales[variable.blank] *= not variable.knots
    return replace(found, variable=replace(found.variable, typical=int(sales.argmax())))


def curve(
    variable: Variable, numbers: FloatArray, wanted: list[float] | None = None
) -> Characteristic:
    """Knots at round numbers near the quantiles. The median is the typical one."""
    known = numbers[~np.isnan(numbers)] if np.isfinite(numbers).any() else np.zeros(1)
    knots, typical = np.unique(known), np.quantile(known, 0.5, method="lower")
    if len(knots) > len(_QUANTILES) + 3:
        # Zero often means "none", as in a year of renovation, and must not crowd out the rest.
        rest = known[known != 0] if np.mean(known == 0) > 0.03 else known
        marks = np.quantile(rest, _QUANTILES, method="lower")
        places = int(1.3 - np.floor(np.log10(marks[-4] - marks[3] or np.ptp(rest))))
        ends = [knots[0], rest.min(), knots[-1]]
        typical = np.clip(np.round(typical, places), knots[0], knots[-1]) if typical else typical
        knots = np.array([*np.clip(marks.round(places), rest.min(), knots[-1]), *ends, typical])
    knots = np.unique([*knots, *(wanted or [])])
    variable = replace(
        variable, knots=tuple(knots.tolist()), typical=int(np.searchsorted(knots, typical))
    )
    return Characteristic.of(variable, variable.among_knots(numbers))


def derived(title: str, role: Role, effects: FloatArray) -> Characteristic:
    """A factor that the model has worked out, as a variable of further tables."""
    return curve(Variable(title, role), effects.round(9))


def _time(months: FloatArray) -> Characteristic:
    """A knot past the latest sale carries the average trend on for a while."""
    latest, span = months.min(), np.ptp(months)
    step = next((n for n in (1, 2, 3, 6) if span / n <= _MOST_TIME_KNOTS), span // 24)
    ahead = latest - min(span // 2, _MOST_MONTHS_AHEAD)
    today = np.clip(0, ahead, latest + span)
    knots = np.unique([*np.arange(latest, latest + span, step), latest + span, ahead, today])
    variable = Variable(
        "Time",
        "time",
        show(MONTHS_AGO),
        tuple(knots.tolist()),
        typical=int(np.searchsorted(knots, today)),
    )
    return Characteristic.of(variable, variable.among_knots(months))
