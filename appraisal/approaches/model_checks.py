"""Whether a model from a file is one that a fit could have made. Each check raises ValueError."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from appraisal.approaches.market.comparables import Bank
from appraisal.approaches.market.model import MADE_OF, MarketModel
from appraisal.approaches.market.tables import OneWay
from appraisal.approaches.protocol import Model
from appraisal.approaches.regression.equation import Equation
from appraisal.approaches.regression.model import RegressionModel
from appraisal.formula.terms import Term
from appraisal.serialization import stored_fields
from appraisal.specification import Specification
from appraisal.trends.adjustment import EVERYWHERE, TimeIndex

_LARGEST = 1e150  # its square can still be worked out
_LARGEST_EFFECT = 100  # the log of a factor
_FURTHEST = 1e15  # on the map, or in likeness


def check_model(model: Model, data: object) -> None:
    """`data` is the JSON that it was read from."""
    _check_truths(data, model)
    _require(np.isfinite(model.basis.low_price))
    for index in filter(None, (model.basis.index, model.basis.trend)):
        _check_index(index)
    if isinstance(model, MarketModel):
        _check_market(model)
    elif isinstance(model, RegressionModel):
        _require(bool(model.groups) == bool(model.specification.group_by))
        for equation in (model.pooled, *filter(None, model.groups.values())):
            _check_equation(equation, model.specification)
    model.nodes()  # refuses any expression that is not of the language


def _require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("the model's parts do not agree")


def _within(numbers: Any, least: float, most: float) -> bool:
    numbers = np.asarray(numbers, np.float64)
    return bool(((numbers >= least) & (numbers <= most)).all())


def _up_to(most: float, *groups: Any) -> bool:
    return all(_within(numbers, -most, most) for numbers in groups)


def _distinct(items: Sequence[object]) -> bool:
    return len(set(items)) == len(items)


def _check_truths(data: object, value: Any) -> None:
    """The reader would take true for the number 1, and 1 for true."""
    pairs: Iterable[tuple[object, Any]] = ()
    if isinstance(data, dict):
        parts = value.values() if isinstance(value, dict) else map(stored_fields(value).get, data)
        pairs = zip(data.values(), parts, strict=True)
    elif isinstance(data, list) and set(map(type, data)) & {bool, dict, list}:
        pairs = zip(data, value, strict=True)
    _require(isinstance(data, bool) == isinstance(value, bool))
    for pair in pairs:
        _check_truths(*pair)


def _check_index(index: TimeIndex) -> None:
    factors = np.array(list(index.factors.values()))
    _require(EVERYWHERE in index.factors, factors.size, abs(index.first_month) < 12 * 9999)
    _require(_within(factors[~np.isnan(factors)], 1 / _LARGEST, _LARGEST))


def _check_equation(equation: Equation, spec: Specification) -> None:
    _require(
        equation.constant == spec.constant,
        equation.constant or equation.terms,
        _up_to(_LARGEST, equation.rates, *(list(a.weights.values()) for a in equation.aliases)),
        _up_to(_LARGEST**2, equation.covariance),
        _within([equation.see, equation.residual_df], 0, _LARGEST),
        _within(equation.level, 1 / _LARGEST, _LARGEST),
        _up_to(_LARGEST, equation.most_variance or 0),
    )
    _require(_within(np.diag(equation.covariance_matrix), 0, np.inf))
    for term in equation.terms:
        _check_term(term, spec)


def _check_term(term: Term, spec: Specification) -> None:
    slots = range(len(term.sales))
    _require(
        bool(term.levels) == bool(term.shape.by),
        len(slots) == (len(term.levels) or 1),
        _distinct(term.levels),
        _within(term.sales, 0, _FURTHEST),
        term.base is None or term.base in slots,
        all(slot in slots for slot in term.fixed),
        0 <= term.source < len(spec.terms),
        bool(term.part) == (spec.form == "hybrid"),
        term.least <= term.most,
        np.isfinite([term.least, term.most, term.centre]).all(),
    )


def _check_market(model: MarketModel) -> None:
    limits, roles = model.limits, [table.variable.role for table in model.tables]
    _require(
        _within(model.base, 1 / _LARGEST, _LARGEST),
        _within([model.noise, *limits.high], 0, _LARGEST_EFFECT),
        _within(limits.low, -_LARGEST_EFFECT, 0),
        _within(np.diff([0, *limits.values]), 0, _LARGEST),
        _within(model.stretch, 0, 1),
        _up_to(_LARGEST_EFFECT, *model.grids),
        _distinct([role for role in roles if role in MADE_OF]),
        "area" not in roles or model.areas,
    )
    for table in model.tables:
        _check_table(table)
    for pair in model.two_ways:
        _require(pair.rows.table != pair.columns.table)
        for side in (pair.rows, pair.columns):
            size = model.tables[side.table].variable.size
            _require(side.table >= 0, _distinct(side.slots), _within(side.slots, 0, size - 1))
    if surface := model.surface:
        _require(surface.effects, _up_to(_LARGEST_EFFECT, surface.effects), surface.reach >= 0)
        _require(_up_to(_FURTHEST, surface.centres, list(surface.middles.values())))
    if model.bank:
        _require(model.specification.id)
        _check_bank(model.bank)


def _check_table(table: OneWay) -> None:
    variable = table.variable
    derived = variable.role in MADE_OF
    _require(
        bool(variable.text) != (derived or variable.role == "area"),
        not derived or (variable.knots and not table.likeness),
        variable.sales,
        _within(variable.sales, 0, _FURTHEST),
        _distinct(variable.levels),
        _up_to(_LARGEST_EFFECT if derived else np.finfo(float).max, variable.knots),
        not (variable.knots and variable.levels) or variable.scale,
        not np.isinf(list(variable.scale.values())).any(),
        _up_to(_LARGEST_EFFECT, table.effects, table.doubts, table.noise, table.likeness),
        min(table.doubts) >= 0,
    )


def _check_bank(bank: Bank) -> None:
    covariance, (sales, cells) = bank.covariance, bank.tables
    near, alike = covariance.rates
    _require(
        len(near) == 2,
        len(cells) <= len(sales),
        _within([*near, *alike, *covariance.variances, covariance.noise], 0, 1e9),
        _within(bank.unit, 1e-9, _FURTHEST),
    )
    kinds = {"key": pa.string(), "parcel": pa.string(), "date": pa.date32()}
    spans = {
        "price": (1 / _LARGEST, _LARGEST),
        "noise": (1e-30, _FURTHEST),
        **dict.fromkeys(("miss", "setting"), (-_LARGEST_EFFECT, _LARGEST_EFFECT)),
    }
    for table in (sales, cells):
        _require(_distinct(table.column_names))
        for name, column in zip(table.column_names, table.columns, strict=True):
            _require(column.type == kinds.get(name, pa.float64()))
            _require(name in kinds or _within(column, *spans.get(name, (-_FURTHEST, _FURTHEST))))
    _require(not sales["key"].null_count)
