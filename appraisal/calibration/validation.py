"""Values for sales that the model did not see. All that a model learns is learnt again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from appraisal.arrays import FloatArray, IntArray
from appraisal.calibration.design import Design
from appraisal.calibration.figures import HeldOut
from appraisal.calibration.fitting import linear_triangle
from appraisal.calibration.interface import Estimate, Model
from appraisal.calibration.least_squares import triangle
from appraisal.calibration.regression import fit_model
from appraisal.errors import AppraisalError, concerning
from appraisal.formula.flags import flagged
from appraisal.formula.terms import parse_term
from appraisal.progress import Progress, part_of
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection, adjusted
from appraisal.specification import Specification
from appraisal.tables.text import distinct

FOLDS = 5
_FEWEST_TO_REPORT = 5


def folds_of(sales: Selection) -> IntArray:
    """From the parcel id alone, so that every run has the same folds and a resale stays whole."""
    codes, parcels = distinct(sales.labels)
    hashes = pd.util.hash_array(np.asarray(parcels, object), categorize=False)
    return (hashes % FOLDS).astype(np.intp)[codes]


@dataclass(frozen=True)
class Shared:
    """Where the terms learn nothing from prices, the folds can share one pass over the sales."""

    design: Design
    triangles: list[FloatArray]  # of each fold's own sales

    @classmethod
    def of(cls, design: Design, folds: IntArray, progress: Progress) -> "Shared | None":
        spec, shapes = design.spec, map(parse_term, design.spec.terms)
        estimated_trend = spec.time and spec.time.method not in ("rate", "factors")
        learns = any(shape.merge or (shape.bend and not shape.knots) for shape in shapes)
        if learns or estimated_trend or spec.form == "hybrid" or len(np.unique(folds)) < FOLDS:
            return None
        parts = (design.take(np.flatnonzero(folds == fold)) for fold in range(FOLDS))
        return cls(
            design,
            [
                linear_triangle(part, part.weights, part_of(progress, at / FOLDS, (at + 1) / FOLDS))
                for at, part in enumerate(parts)
            ],
        )

    def without(self, fold: int | None) -> FloatArray:
        return triangle(upper for at, upper in enumerate(self.triangles) if at != fold)


def at_sale_date(estimate: Estimate, model: Model, sales: Selection) -> FloatArray:
    """By the model's own time index."""
    index = model.basis.index
    values = estimate.total / (index.lookup(sales.days, sales.table) if index else 1)
    return np.where(flagged(estimate.flags, len(sales), "blank", "fault"), np.nan, values)


def _values(model: Model, sales: Selection) -> FloatArray:
    return at_sale_date(model.estimate(sales.scope(), ranges=False), model, sales)


def cross_validate(
    sales: Selection,
    spec: Specification,
    folds: IntArray,
    shared: Shared | None,
    progress: Progress,
) -> tuple[FloatArray, FloatArray]:
    """Each sale's value from the other folds; and the same from the pooled model alone."""
    values, pooled = np.full((2, len(sales)), np.nan)
    for fold in np.unique(folds).tolist():
        progress(fold / FOLDS, f"Cross-validating: fold {fold + 1} of {FOLDS}")
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        with suppress(AppraisalError):  # too few sales are left: the fold counts as unvalued
            if shared:
                design = shared.design.take(rest)
                model = fit_model(
                    sales.take(rest), spec, design=design, upper=shared.without(fold)
                ).model
            elif len(rest):
                model = fit_model(adjusted(sales.take(rest), spec.time), spec).model
            else:
                continue
            values[held] = pooled[held] = _values(model, testing := sales.take(held))
            if spec.group_by:
                pooled[held] = _values(replace(model, groups={}), testing)
    return values, pooled


def latest_held_out(
    sales: Selection, spec: Specification, fit: Callable[[Selection], Model]
) -> HeldOut | None:
    """The model without its latest sales, or any earlier sale of their parcels, tested on them."""
    if not spec.holdout:
        return None
    with concerning("the hold-out of the latest sales"):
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
