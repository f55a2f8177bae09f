"""Adjust comparables to a subject with a model of any form, and rank them by similarity."""

import numpy as np

from appraisal.arrays import FloatArray, IntArray
from appraisal.evidence.columns import characteristic_columns, is_categorical, location_columns
from appraisal.geo.degrees import MILES_PER_DEGREE, aspect_ratio_at, is_in_degrees
from appraisal.tables.column import Column, concat_columns
from appraisal.tables.table import Table
from appraisal.valuation.amounts import round_to_dollars
from appraisal.valuation.cells import table_from_columns
from appraisal.valuation.estimator import ParcelEstimator

_MAX_CANDIDATES = 5_000  # the nearest
_SHORT_LIST = 30
_DISTANCE_PENALTY = 0.06  # as a share of value, for being as far away as the 30th nearest
_AGE_PENALTY = 0.03  # as a share of value, for each year since the sale


def ground_offsets(x: FloatArray, y: FloatArray, origin: tuple[float, float]) -> FloatArray:
    """Return distances east and north of the origin, in miles or in the projection's units."""
    scale = MILES_PER_DEGREE if is_in_degrees(*origin) else 1
    return np.array([(x - origin[0]) / aspect_ratio_at(*origin), y - origin[1]]) * scale


def adjust_to_subject(
    estimator: ParcelEstimator, comparables: Table, subject: Table
) -> tuple[FloatArray, FloatArray]:
    """Return each comparable's model value, and a row of its sequential adjustments, in dollars.

    At each step, one more characteristic is replaced with the subject's, and location comes last.
    The adjustment is the change in the model's value. If the model cannot value a step, its
    adjustment is included in the next. Both tables must already have the model's edits.
    """
    names = characteristic_columns(estimator)
    step_by_column = {name: step for step, name in enumerate(names, 1)}
    step_by_column |= dict.fromkeys(location_columns(estimator), len(names) + 1)
    last_step = max(step_by_column.values(), default=0)
    # All the steps are valued at once, in a table with a row for each step of each comparable.
    size = len(comparables)
    steps, positions = np.divmod(np.arange(size * (last_step + 1)), max(size, 1))
    columns = []
    for name in estimator.model_columns():  # the subject's cell goes last, at index `size`
        cells = concat_columns([comparables.column(name), subject.column(name)])
        columns.append(cells.take(np.where(steps >= step_by_column.get(name, 0), size, positions)))
    evaluator = estimator.evaluator(table_from_columns(columns, np.arange(len(steps)) + 1))
    values = round_to_dollars(estimator.model.estimate(evaluator, ranges=False).total)
    values = values.reshape(last_step + 1, size)
    for step in range(1, last_step):
        values[step] = np.where(np.isnan(values[step]), values[step - 1], values[step])
    return values[0], np.diff(values, axis=0).T


def rank_comparables(
    estimator: ParcelEstimator,
    candidates: Table,
    subject: Table,
    distances: FloatArray,
    years_ago: FloatArray | float = 0,
    prices: FloatArray | float = np.inf,
) -> IntArray:
    """Return the positions of up to 30 of the most comparable candidates, best first.

        penalty       = 0.06 × log2(1 + distance / 30th smallest distance) + 0.03 × years ago
        dissimilarity = penalty + 0.4 × mean standardized difference in the characteristics
        score         = gross adjustment / model value + penalty + 0.1 × dissimilarity

    The 30 least dissimilar are adjusted with the model, and ranked by score. A candidate is left
    out if its `years_ago` is NaN, or if its price would adjust to zero or less.
    """
    years_ago = np.broadcast_to(years_ago, len(candidates))
    prices = np.broadcast_to(prices, len(candidates))
    if np.isfinite(distances).sum() > _MAX_CANDIDATES:
        near = np.sort(np.argpartition(distances, _MAX_CANDIDATES)[:_MAX_CANDIDATES])
        subset = (distances[near], years_ago[near], prices[near])
        return near[rank_comparables(estimator, candidates.take(near), subject, *subset)]
    penalty = _DISTANCE_PENALTY * _log_distances(distances) + _AGE_PENALTY * years_ago
    differences = [
        _standardized_differences(estimator, candidates.column(name), subject.column(name))
        for name in characteristic_columns(estimator)
    ]
    dissimilarity = penalty + 0.4 * sum(differences) / max(len(differences), 1)
    best = np.flatnonzero(~np.isnan(dissimilarity))
    if len(best) > _SHORT_LIST:
        best = np.sort(best[np.argpartition(dissimilarity[best], _SHORT_LIST)[:_SHORT_LIST]])
    if not len(best):
        return best
    values, amounts = adjust_to_subject(estimator, candidates.take(best), subject)
    gross_share = np.abs(amounts).sum(axis=1) / np.where(values > 0, values, np.nan)
    score = gross_share + penalty[best] + 0.1 * dissimilarity[best]
    score[prices[best] + amounts.sum(axis=1) <= 0] = np.nan
    return best[np.argsort(score, kind="stable")[: np.isfinite(score).sum()]]


def _log_distances(distances: FloatArray) -> FloatArray:
    """Return log2(1 + distance / 30th smallest). An unknown one counts as far, unless all are."""
    known = np.sort(distances[~np.isnan(distances)])
    if not len(known):
        return np.zeros(len(distances))
    scale = max(known[:_SHORT_LIST][-1], 1e-6)
    return np.asarray(np.nan_to_num(np.log2(1 + distances / scale), nan=3))


def _standardized_differences(
    estimator: ParcelEstimator, column: Column, subject: Column
) -> FloatArray:
    """Return |cell − subject| / standard deviation, up to 4. A blank or another level is 1."""
    if is_categorical(estimator, column):
        codes = concat_columns([column, subject]).levels().codes
        return np.asarray(codes[:-1] != codes[-1], np.float64)
    known = column.values[~np.isnan(column.values)]
    deviation = (known.std() if len(known) else 0) or 1
    differences = np.abs(column.values - subject.values[0]) / deviation
    return np.asarray(np.nan_to_num(differences, nan=1).clip(0, 4))
