"""Values for sales that the model did not see. All that a model learns is learnt again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.protocol import Estimate, Model
from appraisal.approaches.regression.design import Design
from appraisal.approaches.regression.fitting import linear_triangle
from appraisal.approaches.regression.fixed_effects import has_many_levels
from appraisal.approaches.regression.least_squares import triangle
from appraisal.approaches.regression.model import RegressionModel, fit_model
from appraisal.approaches.results import HeldOut
from appraisal.arrays import FloatArray, IntArray
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import NO_RESULT, flagged
from appraisal.formula.terms import parse_term
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection, adjusted
from appraisal.specification import Specification
from appraisal.subtasks import Subtask
from appraisal.tables.text import distinct

FOLDS = 5
_FEWEST_TO_REPORT = 5
_TOO_GOOD, _TOO_POOR = 3, 25  # the highest COD in any IAAO range is 25


def folds_of(sales: Selection) -> IntArray:
    """From the parcel id alone, so that every run has the same folds and a resale stays whole."""
    codes, parcels = distinct(sales.labels)
    hashes = pd.util.hash_array(np.asarray(parcels, object), categorize=False)
    return (hashes % FOLDS).astype(np.intp)[codes]


@dataclass(frozen=True)
class Shared:
    """Where the terms learn nothing from prices, the folds can share one pass over the sales."""

    design: Design
    triangles: list[FloatArray]  # of each fold's own sales; none where a fresh pass is quicker

    def without(self, fold: int | None) -> FloatArray | None:
        if not self.triangles:
            return None
        return triangle(upper for at, upper in enumerate(self.triangles) if at != fold)


def folds_share_design(design: Design, folds: IntArray) -> bool:
    """Whether the terms learn nothing from prices, so that one design serves every fold."""
    spec, shapes = design.spec, map(parse_term, design.spec.terms)
    estimated_trend = spec.time and spec.time.method not in ("rate", "factors")
    learns = any(shape.merge or (shape.bend and not shape.knots) for shape in shapes)
    return not (learns or estimated_trend or spec.form == "hybrid" or len(np.unique(folds)) < FOLDS)


def factor_subtasks(design: Design, folds: IntArray) -> list[Subtask]:
    """Return a subtask for the R factor of each fold's own sales, where the folds can use them."""
    if not folds_share_design(design, folds) or has_many_levels(design.matrix):
        return []

    def factor(own: IntArray, _: IntArray) -> FloatArray:
        part = design.take(own)
        return linear_triangle(part, part.weights)

    return fold_pieces(folds, factor, "Fitting: part")


def shared_design(
    design: Design, folds: IntArray, factors: Sequence[pa.Table] | None = None
) -> Shared | None:
    """Return what the folds have in common. `factors` are the results of `factor_subtasks`."""
    if not folds_share_design(design, folds):
        return None
    if factors is None:
        factors = [subtask.run() for subtask in factor_subtasks(design, folds)]
    return Shared(design, list(map(_array, factors)))


def at_sale_date(estimate: Estimate, model: Model, sales: Selection) -> FloatArray:
    """By the model's own time index."""
    index = model.basis.index
    values = estimate.total / (index.lookup(sales.days, sales.table) if index else 1)
    return np.where(flagged(estimate.flags, len(sales), *NO_RESULT), np.nan, values)


def _values(model: Model, sales: Selection) -> FloatArray:
    return at_sale_date(model.estimate(sales.scope(), ranges=False), model, sales)


def fold_pieces(
    folds: IntArray,
    work: Callable[[IntArray, IntArray], FloatArray],
    step: str = "Cross-validating: fold",
) -> list[Subtask]:
    """`work` takes a fold's own sales and all the others, and gives a two-way array."""

    def piece(fold: int) -> pa.Table:
        found = work(np.flatnonzero(folds == fold), np.flatnonzero(folds != fold))
        return pa.table({"rows": pa.FixedSizeListArray.from_arrays(found.ravel(), found.shape[1])})

    return [
        Subtask(f"{step} {fold + 1} of {FOLDS}", partial(piece, fold))
        for fold in np.unique(folds).tolist()
    ]


def _array(piece: pa.Table) -> FloatArray:
    return np.array(piece["rows"].combine_chunks().flatten()).reshape(len(piece), -1)


def by_sale(folds: IntArray, pieces: Sequence[pa.Table]) -> FloatArray:
    """From pieces that have a column for each sale of their fold."""
    found = np.hstack(list(map(_array, pieces)))
    found[:, np.argsort(folds, kind="stable")] = found.copy()
    return found


def trials(
    sales: Selection, spec: Specification, folds: IntArray, shared: Shared | None
) -> list[Subtask]:
    """Each sale's value from the other folds; and the same from the pooled model alone."""

    def model_from(rest: IntArray, fold: int) -> RegressionModel:
        if shared:
            design, upper = shared.design.take(rest), shared.without(fold)
            return fit_model(sales.take(rest), spec, design, upper).model
        return fit_model(adjusted(sales.take(rest), spec.time), spec).model

    def trial(held: IntArray, rest: IntArray) -> FloatArray:
        found = np.full((2, len(held)), np.nan)
        with suppress(AppraisalError):  # too few sales are left: the fold counts as unvalued
            if len(rest):
                model = model_from(rest, int(folds[held[0]]))
                found[:] = _values(model, testing := sales.take(held))
                if spec.group_by:
                    found[1] = _values(replace(model, groups={}), testing)
        return found

    return fold_pieces(folds, trial)


def cross_validate(
    sales: Selection, spec: Specification, folds: IntArray, shared: Shared | None
) -> FloatArray:
    values, _ = by_sale(folds, [piece.run() for piece in trials(sales, spec, folds, shared)])
    return np.asarray(values)


def latest_held_out(
    sales: Selection, spec: Specification, fit: Callable[[Selection], Model]
) -> HeldOut | None:
    """The model without its latest sales, or any earlier sale of their parcels, tested on them."""
    if not spec.holdout:
        return None
    with error_context("the hold-out of the latest sales"):
        days = sales.transfers.needed_days()[sales.positions]
        if np.isnan(days).all():
            raise AppraisalError("No sale has a date.")
        latest = days >= np.nanquantile(days, 1 - spec.holdout, method="higher")
        parcels = sales.transfers.parcels[sales.positions]
        training = ~np.isin(parcels, parcels[latest])
        if not training.any():
            raise AppraisalError(
                "It leaves nothing to fit, since so many sales share the last date."
            )
        testing = sales.take(np.flatnonzero(latest))
        model = fit(adjusted(sales.take(np.flatnonzero(training)), spec.time))
        return held_out(_values(model, testing), testing.sold_for)


def held_out(values: FloatArray, prices: FloatArray) -> HeldOut | None:
    valued = ~np.isnan(values)
    if valued.sum() < _FEWEST_TO_REPORT or np.any(prices <= 0):
        return None
    values, prices = values[valued], prices[valued]
    mean_square = float(np.mean((values - prices) ** 2))
    r2 = 1 - mean_square / float(prices.var()) if np.ptp(prices) else np.nan
    return HeldOut(
        len(values), int(np.sum(~valued)), ratio_statistics(values, prices), mean_square**0.5, r2
    )


def verdict(found: HeldOut | None) -> Iterator[str]:
    if found is None:
        return
    cod = formatting.fixed(found.ratios.cod, 1)
    if found.ratios.cod < _TOO_GOOD:
        yield (
            f"A held-out COD of {cod} is too good to be true. Some column probably comes from "
            "the price: check what drives value."
        )
    elif found.ratios.cod > _TOO_POOR:
        yield (
            f"A held-out COD of {cod} is too high to value with. Screen out the sales that are "
            "not at market, model one kind of property at a time, and add size and location. "
            "Vacant land also needs its zoning, and whether it can be built on."
        )
