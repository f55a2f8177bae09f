"""Find the columns through which a model sees the prices that it is meant to predict."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from appraisal import formatting
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.results import CalibrationResults, PriceLeak
from appraisal.approaches.term_meanings import price_columns
from appraisal.arrays import FloatArray
from appraisal.dictionary.leaks import find_price_leaks
from appraisal.dictionary.meanings import SIZES, Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.lags import lags_in
from appraisal.formula.syntax import Node, columns_in
from appraisal.preparation.edits import source_columns
from appraisal.ratios.statistics import coefficient_of_dispersion
from appraisal.sales.selection import SelectedSales
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.names import name_key

MIN_CREDIBLE_COD = 3  # of a model, on held-out sales
_MIN_CREDIBLE_COLUMN_COD = 5  # the IAAO takes a lower one as a sign of sales chasing
_MAX_SALES = 2_000
_MIN_SALES = 20
_MIN_TYPICAL_PRICE = 1_000  # below it the regression is not of property
_MATCH_WIDTH = 0.005  # in logs: ratios this close together count as one fixed share of the price
_MIN_MATCHING_SHARE = 0.25  # an honest value with a COD of 5 has about 0.05
_MIN_MATCHING_SALES = 15
_MEASURES = (Meaning.LIVING_AREA, Meaning.LOT_SIZE)
_PRIOR_VALUES = (Meaning.PRIOR_VALUE, Meaning.PRIOR_LAND, Meaning.PRIOR_IMPROVEMENTS)


def with_leaks(
    results: CalibrationResults,
    model: ValuationModel,
    sales: SelectedSales,
    importance: Mapping[Node, float],
) -> CalibrationResults:
    """Return the results with the model's leaks, which also come first among the notes.

    `importance` says how much of the fit each of the terms' expressions carries, on any scale.
    """
    spec = model.specification
    names = _model_columns(model)
    sales = sales.take(np.arange(0, len(sales), len(sales) // _MAX_SALES + 1))
    evidence = dict(_computed_from_price(names, spec))
    is_of_property = _is_of_property(sales, model, names)
    if is_of_property:
        evidence = _evidence_in_contents(sales, spec, names) | evidence
    leaks = [PriceLeak(name, evidence[name]) for name in names if name in evidence]
    if not leaks and is_of_property and results.cross_validated:
        cod = results.cross_validated.ratios.cod
        if cod < min(MIN_CREDIBLE_COD, _price_dispersion(sales.sale_price) / 2):
            leaks = [_suspect(cod, spec, importance)]
    notes = [leak.message for leak in leaks]
    return replace(results, leaks=tuple(leaks), notes=(*notes, *results.notes))


def _model_columns(model: ValuationModel) -> list[str]:
    """Return the columns that the model reads, apart from its id and the lags of a time series."""
    ids = list(map(parse_expression, model.specification.id))
    nodes = [node for node in model.nodes() if node not in ids and not lags_in([node])]
    return list(dict.fromkeys(name for node in nodes for name in columns_in(node)))


def _computed_from_price(names: Sequence[str], spec: Specification) -> Iterator[tuple[str, str]]:
    price_keys = set(map(name_key, price_columns(spec)))
    for name in names:
        if name_key(name) in price_keys:
            yield name, "It is the price that the model is to predict."
        elif price_keys.intersection(map(name_key, source_columns([name], spec.edits))):
            yield name, "It is a computed column that reads the price."


def _is_of_property(sales: SelectedSales, model: ValuationModel, names: Sequence[str]) -> bool:
    """Return False for a time series or an experiment, which may honestly fit almost exactly."""
    spec, prices = model.specification, sales.sale_price
    if lags_in(model.nodes()) or np.any(prices <= 0):
        return False
    if spec.dictionary.find_all(_MEASURES):
        return True
    if len(prices) < _MIN_SALES or np.median(prices) < _MIN_TYPICAL_PRICE:
        return False
    if spec.id and spec.id != (spec.date,):  # a time series has its date as its id
        return True
    variables = [sales.days, *(sales.table.column(name).values for name in names)]
    return not any(_is_evenly_spaced(values) for values in variables)


def _is_evenly_spaced(values: FloatArray) -> bool:
    """Return whether the rows count periods or steps: all differ, and most by the same amount."""
    gaps = np.diff(np.sort(values))
    return bool(np.all(gaps > 0) and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) > 0.8)


def _evidence_in_contents(
    sales: SelectedSales, spec: Specification, names: Sequence[str]
) -> dict[str, str]:
    """Return the evidence against each of the model's columns that follows from the prices."""
    dictionary, table, prices = spec.dictionary, sales.table, sales.sale_price
    # A price per foot shows only beside the area, and a ratio beside the value, used or not.
    partners = dictionary.find_all((*SIZES, *_PRIOR_VALUES))
    wanted = [*names, *source_columns(names, spec.edits), *partners]
    price_names = [table.find(name) for name in price_columns(spec)]
    in_file = dict.fromkeys(filter(None, map(table.find, wanted)))
    columns = [table.column(name) for name in in_file if name not in price_names]
    # Two kinds of property, such as lots and houses, may well share no price.
    columns = [column for column in columns if len(np.unique(column.equality_keys())) > 2]
    measured = [column.name for column in columns if dictionary[column.name].meaning in _MEASURES]
    evidence = find_price_leaks(columns, prices, measured)
    for column in columns:
        meaning = dictionary[column.name].meaning
        if column.name in measured:  # its meaning may be wrong, so it is also tested alone
            evidence |= find_price_leaks([column], prices)
        elif meaning not in SIZES and (sentence := _describe_chasing(column, prices)):
            evidence.setdefault(column.name, sentence)
        elif meaning is Meaning.FROM_PRICE:
            evidence.setdefault(column.name, "The dictionary says so.")
    by_model_column = {}
    for name in names:
        for source in source_columns([name], spec.edits):
            if name_key(source) != name_key(name) and table.find(source) in evidence:
                sentence = evidence[table.column(source).name]
                by_model_column[name] = f"It is computed from {source}, which does. {sentence}"
        if table.find(name) in evidence:
            by_model_column[name] = evidence[table.column(name).name]
    return by_model_column


def _describe_chasing(column: Column, prices: FloatArray) -> str:
    """Return the evidence that a column was set after the sale, from its price, or ""."""
    known = np.flatnonzero((column.values > 0) & (prices >= _MIN_TYPICAL_PRICE))
    # Identical units sold at one price would share a ratio honestly, so each price counts once.
    rows = known[np.unique(prices[known], return_index=True)[1]]
    values, prices = column.values[rows], prices[rows]
    if len(rows) < _MIN_SALES or _price_dispersion(prices) < 3 * _MIN_CREDIBLE_COLUMN_COD:
        return ""
    log_ratios = np.sort(np.log(values / prices))
    window_ends = np.searchsorted(log_ratios, log_ratios + _MATCH_WIDTH)
    matching = int(np.max(window_ends - np.arange(len(rows))))
    cod = coefficient_of_dispersion(values, prices)
    if matching >= max(_MIN_MATCHING_SHARE * len(rows), _MIN_MATCHING_SALES):
        pattern = f"It is a fixed share of the price in {matching / len(rows):.0%} of the sales"
    elif cod < _MIN_CREDIBLE_COLUMN_COD:
        pattern = f"Its ratio to the price has a COD of only {formatting.fixed(cod, 1)}"
    else:
        return ""
    return f"{pattern}, as if it was set after the sale."


def _price_dispersion(prices: FloatArray) -> float:
    """Return the COD that one value for every property would have."""
    return coefficient_of_dispersion(np.ones(len(prices)), prices)


def _suspect(cod: float, spec: Specification, importance: Mapping[Node, float]) -> PriceLeak:
    """Name the column that carries a fit that is too good. Size always matters, so it is last."""
    weights: dict[str, float] = defaultdict(float)
    for node, weight in importance.items():
        for name in columns_in(node):
            weights[name] += weight
    sizes = [name for name in weights if spec.dictionary[name].meaning in _MEASURES]
    others = [name for name in weights if name not in sizes]
    column = max(others or sizes, key=lambda name: weights[name], default="")
    evidence = f"Its held-out COD is {formatting.fixed(cod, 1)}."
    if column:
        subject = f"Apart from size, {column}" if sizes and others else column
        evidence += f" {subject} carries the most of the fit."
    return PriceLeak(column, evidence, is_proven=False)
