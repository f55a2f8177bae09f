"""Turn a specification's terms into features, by choosing each table's knots or levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from appraisal import formatting
from appraisal.approaches.market.scales import infer_scale, rises_by_default
from appraisal.approaches.market.variables import (
    MIN_BLANK_SALES,
    SlotWeights,
    TableRole,
    TableVariable,
    parse_knot,
    rank_levels,
)
from appraisal.approaches.term_meanings import expression_meaning
from appraisal.arrays import FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import NEVER_ZERO, PLACES, Meaning
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import Call, Node, columns_in, node_label, quote_column, unparse
from appraisal.formula.term_options import TermOptions
from appraisal.formula.terms import MAX_TERM_LEVELS, ParsedTerm, find_level, parse_term
from appraisal.specification import Specification
from appraisal.tables.levels import UNKNOWN_CODE, Levels

_MONTHS_AGO = Call("months_ago", ())
_KNOT_QUANTILES = (0.004, 0.02, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 0.98, 0.996)
_MANY_BLANKS = 3  # in one sale, which suggests a vacant lot
_MAX_BLANK_COLUMNS = 12  # that are counted toward it
_MAX_TIME_KNOTS = 48
_MAX_MONTHS_AHEAD = 12


@dataclass(frozen=True, eq=False)
class MarketFeature:
    """A table's variable, where the sales fall in its slots, and the modeler's options for it."""

    variable: TableVariable
    slot_weights: SlotWeights
    options: TermOptions = TermOptions()  # noqa: RUF009  (it is frozen)
    has_stated_base: bool = False  # the modeler chose its typical level
    meaning: Meaning = Meaning.CHARACTERISTIC

    @property
    def has_stated_factors(self) -> bool:
        """Whether the modeler fixed or bounded any of its factors."""
        factors = (self.options.fixed, self.options.minimum, self.options.maximum)
        return any(factor is not None for factor in factors)

    def by_sale(self, by_slot: FloatArray) -> Any:
        """Return each sale's value, given a value for each slot."""
        return self.slot_weights.interpolate(by_slot)

    def blank_variance(self, effects: FloatArray) -> float:
        """Return the variance that a blank leaves unexplained, if every house has this fact.

        It is that of the table's effects over the sales that have it. Another blank may mean none.
        """
        if self.meaning not in NEVER_ZERO:
            return 0.0
        known = slice(self.variable.blank_slot)
        counts = np.array(self.variable.sale_counts[known]) + 1e-9
        return float(np.cov(effects[known], aweights=counts, ddof=0)) if len(counts) else 0.0

    def with_variable(self, **changes: Any) -> Self:
        return replace(self, variable=replace(self.variable, **changes))


def build_features(spec: Specification, evaluator: Evaluator) -> list[MarketFeature]:
    """Return a feature for each term, then those that the model adds for blanks and for time."""
    features: dict[Node, MarketFeature] = {}
    for text, options in spec.terms_with_options:
        with error_context(f"term {text}"):
            term = parse_term(text)
            node = term.nodes[0]
            if len(term.nodes) > 1:
                raise AppraisalError("A market model finds its own rates. List each column alone.")
            if node in features:
                raise AppraisalError("It is listed twice. Remove one.")
            if node != _MONTHS_AGO:  # the time index is added below in any case
                features[node] = _term_feature(term, options, evaluator, _meaning(node, spec))
    variables = [feature.variable for feature in features.values()]
    n_slots = sum(variable.size for variable in variables)
    if n_slots > MAX_TERM_LEVELS:
        largest = max(variables, key=lambda variable: variable.size)
        raise AppraisalError(
            f"The tables would have {n_slots:,} lines, and the limit is {MAX_TERM_LEVELS:,}. "
            f"{largest.title} alone has {largest.blank_slot:,}. Leave it out, or group its levels."
        )
    all_features = _add_blanks_feature(list(features.values()), evaluator)
    if spec.date and not spec.time:
        all_features.append(_time_feature(evaluator.numbers(_MONTHS_AGO)))
    return all_features


def default_variable(
    term: str, evaluator: Evaluator, dictionary: DataDictionary
) -> TableVariable | None:
    """Return the variable that a term would get with no options, or None if it is not valid."""
    try:
        parsed = parse_term(term)
        meaning = expression_meaning(parsed.nodes[0], dictionary)
        return _term_feature(parsed, TermOptions(), evaluator, meaning).variable
    except AppraisalError:
        return None


def _meaning(node: Node, spec: Specification) -> Meaning:
    if spec.neighborhood and node == parse_expression(spec.neighborhood):
        return Meaning.NEIGHBORHOOD
    return expression_meaning(node, spec.dictionary)


def _add_blanks_feature(features: list[MarketFeature], evaluator: Evaluator) -> list[MarketFeature]:
    """Give sales with many blanks, which are mostly vacant lots, a table of their own.

    Otherwise they would set each blank's effect, and a house with one blank would be valued as one.
    """
    blanks = {}
    for feature in features:
        is_blank = feature.slot_weights.slots[0] == feature.variable.blank_slot
        is_unusual = is_blank.any() and not feature.variable.blank_is_common
        if is_unusual and columns_in(feature.variable.node):
            blanks[feature] = is_blank
    has_many = sum(blanks.values(), np.zeros(len(evaluator.table))) >= _MANY_BLANKS
    separated = []
    for feature in features:
        other_blanks = np.sum(blanks.get(feature, False) & ~has_many)
        is_fitted = feature.variable.blank_is_common or other_blanks >= MIN_BLANK_SALES
        separated.append(feature.with_variable(blank_is_fitted=bool(is_fitted)))
    if has_many.sum() < 3:  # too few sales for a table
        return separated
    ranked = sorted(blanks, key=lambda feature: -np.sum(blanks[feature] & has_many))
    names = [columns_in(feature.variable.node)[0] for feature in ranked[:_MAX_BLANK_COLUMNS]]
    blank_count = " + ".join(f"isblank({quote_column(name)})" for name in dict.fromkeys(names))
    expression = f"{blank_count} >= {_MANY_BLANKS}"
    binary = TableVariable("Many facts are blank", TableRole.PROPERTY, expression, is_boolean=True)
    return [*separated, spline_feature(binary, evaluator.numbers(binary.node))]


def _term_feature(
    term: ParsedTerm, options: TermOptions, evaluator: Evaluator, meaning: Meaning
) -> MarketFeature:
    node = term.nodes[0]
    variable = TableVariable(node_label(node), TableRole.PROPERTY, unparse(node))
    if term.category or evaluator.kind(node) == "text" or meaning is Meaning.NEIGHBORHOOD:
        if meaning in PLACES:
            variable = replace(variable, role=TableRole.NEIGHBORHOOD)
        feature = _levels_feature(variable, term, options, evaluator.levels(node), meaning)
    else:
        fixed_knots = [parse_knot(text) for text in options.fixed_levels]
        if np.isnan(fixed_knots).any():
            raise AppraisalError("It is a number, so its factors are fixed at numbers.")
        variable = replace(variable, is_boolean=evaluator.kind(node) == "boolean")
        feature = spline_feature(variable, evaluator.numbers(node), [*term.knots, *fixed_knots])
    evaluator.pop_flags(np.zeros(len(evaluator.table), bool))  # no blank excludes a sale
    direction = 0
    if options.order and feature.variable.knots:
        direction = {"rising": 1, "falling": -1, "free": 0}[options.order]
    elif rises_by_default(feature.variable, meaning) and options.fixed is None:
        direction = 1
    return replace(feature.with_variable(direction=direction), options=options, meaning=meaning)


def _levels_feature(
    variable: TableVariable,
    term: ParsedTerm,
    options: TermOptions,
    levels: Levels,
    meaning: Meaning,
) -> MarketFeature:
    """Return a grade if the levels have an order, and otherwise a category."""
    names = list(levels.counts())
    names += [level for level in options.fixed_levels if find_level(level, names) < 0]
    variable = replace(variable, levels=tuple(names))
    if scale := infer_scale(meaning, names, options.levels, options.is_ordered):
        distinct = Levels(np.arange(len(names)), tuple(names))
        if omitted := np.array(names)[distinct.positions_in(list(scale)) == UNKNOWN_CODE].tolist():
            listed = formatting.comma_list(omitted)
            raise AppraisalError(f"The order of its levels leaves out {listed}.")
        ranked = zip(rank_levels(distinct, scale).tolist(), names, strict=True)
        grades = dict(sorted((rank, name) for rank, name in ranked if not np.isnan(rank)))
        variable = replace(variable, knots=tuple(grades), levels=tuple(grades.values()))
        variable = replace(variable, role=TableRole.PROPERTY, scale=scale)
    fixed_slots = [find_level(level, variable.levels) for level in options.fixed_levels]
    feature = category_feature(variable, levels, fixed_slots)
    if term.base is None:
        return feature
    base_slot = find_level(term.base, variable.levels)
    if base_slot < 0:
        raise AppraisalError(f'No sale in use has "{term.base}", so it cannot be the base.')
    return replace(feature.with_variable(typical_slot=base_slot), has_stated_base=True)


def _with_sale_counts(variable: TableVariable, slot_weights: SlotWeights) -> MarketFeature:
    counts = slot_weights.sum_by_slot(variable.size).round(2)
    return MarketFeature(replace(variable, sale_counts=tuple(counts.tolist())), slot_weights)


def category_feature(
    variable: TableVariable, levels: Levels, fixed_slots: Sequence[int] = ()
) -> MarketFeature:
    """Return a feature whose typical level is the most common one with no fixed factor."""
    feature = _with_sale_counts(variable, variable.locate_levels(levels))
    counts = np.array(feature.variable.sale_counts)
    counts[list(fixed_slots)] = -1
    if variable.knots:  # a blank can be the typical level of a category, but not of a grade
        counts[variable.blank_slot] = 0
    return feature.with_variable(typical_slot=int(counts.argmax()))


def spline_feature(
    variable: TableVariable, numbers: FloatArray, extra_knots: Sequence[float] = ()
) -> MarketFeature:
    """Return a feature with knots at round numbers near the quantiles. The median is typical."""
    known = numbers[~np.isnan(numbers)] if np.isfinite(numbers).any() else np.zeros(1)
    knots = np.unique(known)
    typical = np.quantile(known, 0.5, method="lower")
    if len(knots) > len(_KNOT_QUANTILES) + 3:  # otherwise every distinct value is a knot
        # Zero often means "none", as in a year of renovation, and must not crowd out the rest.
        amounts = known[known != 0] if np.mean(known == 0) > 0.03 else known
        quantiles = np.quantile(amounts, _KNOT_QUANTILES, method="lower")
        # Keep two or three digits of the range from the 20th to the 80th percentile.
        decimals = int(1.3 - np.floor(np.log10(quantiles[-4] - quantiles[3] or np.ptp(amounts))))
        if typical:
            typical = np.clip(np.round(typical, decimals), knots[0], knots[-1])
        inner = np.clip(quantiles.round(decimals), amounts.min(), knots[-1])
        knots = np.array([*inner, knots[0], amounts.min(), knots[-1], typical])
    return _with_knots(variable, [*knots, *extra_knots], typical, numbers)


def _time_feature(months_ago: FloatArray) -> MarketFeature:
    """Return the time index. A knot after the latest sale extends the average trend."""
    latest = months_ago.min()
    span = np.ptp(months_ago)
    step = next((n for n in (1, 2, 3, 6) if span / n <= _MAX_TIME_KNOTS), span // 24)
    horizon = latest - min(span // 2, _MAX_MONTHS_AHEAD)
    valuation_month = np.clip(0, horizon, latest + span)
    knots = [*np.arange(latest, latest + span, step), latest + span, horizon, valuation_month]
    variable = TableVariable("Time", TableRole.TIME, unparse(_MONTHS_AGO))
    return _with_knots(variable, knots, valuation_month, months_ago)


def _with_knots(
    variable: TableVariable, knots: list[Any], typical: Any, numbers: FloatArray
) -> MarketFeature:
    distinct = np.unique(knots)
    typical_slot = int(np.searchsorted(distinct, typical))
    variable = replace(variable, knots=tuple(distinct.tolist()), typical_slot=typical_slot)
    return _with_sale_counts(variable, variable.locate_numbers(numbers))
