"""What is reported of any fit, given its estimates for the sales."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from appraisal import wording
from appraisal.arrays import BoolArray, FloatArray
from appraisal.calibration.interface import Results
from appraisal.calibration.regression_tables import Anova, Coefficient, summary_table
from appraisal.formula.functions import parse_expression
from appraisal.formula.spelling import unmatched_texts
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.selection import Selection
from appraisal.sales.suggestions import unsound_sales
from appraisal.specification import Specification


def sales_used(sales: Selection, estimates: FloatArray) -> pd.DataFrame:
    """`price` is what the model was fitted to: `sold_for`, adjusted for time."""
    return pd.DataFrame(
        {
            "row": sales.table.row_numbers,
            "parcel": sales.labels.to_pandas(),
            "date": pd.to_datetime(sales.days, unit="D"),
            "sold_for": sales.sold_for,
            "price": sales.price,
            "estimate": estimates,
        }
    )


def report(
    sales: Selection,
    spec: Specification,
    used: pd.DataFrame,
    anova: Anova,
    coefficients: tuple[Coefficient, ...],
    notes: list[str],
) -> Results:
    prices, estimates = sales.price, used["estimate"].to_numpy()
    # The id breaks ties, so that the order of the file's rows does not matter.
    in_time = used.sort_values(["date", "parcel", "price"]) if spec.date else used
    residuals = (in_time["price"] - in_time["estimate"]).to_numpy()
    positive = bool(np.all(prices > 0))
    if spec.keep:
        notes = notes + unmatched_texts(parse_expression(spec.keep), sales.transfers.table)
    for caution, found in _cautions(sales, spec, estimates) if positive else ():
        if len(parcels := used["parcel"][found]):
            examples = wording.listing(parcels[:3].tolist(), total=len(parcels))
            notes = [*notes, f"{caution}: {examples}."]
    return Results(
        rows=len(prices) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=(*notes, *(sales.index.notes if sales.index else ())),
        summary=summary_table(anova, prices, residuals),
        anova=anova,
        coefficients=coefficients,
        ratios=ratio_statistics(estimates, prices) if positive else None,
        fingerprint=hashlib.sha256(np.sort(prices).tobytes()).hexdigest()[:16],
    )


def _cautions(
    sales: Selection, spec: Specification, estimates: FloatArray
) -> Iterator[tuple[str, BoolArray]]:
    in_use = np.zeros(len(sales.transfers.table), bool)
    in_use[sales.positions] = True
    for screen, rows in unsound_sales(sales.transfers, in_use) if spec.id else ():
        caution = f"{screen.reason} ({screen.describe()}). Screen out these sales in use"
        yield caution, rows[sales.positions]
    yield "The model gives some sales a value of zero or less", estimates <= 0
    if sales.valuation_day is not None:
        yield "Sales after the valuation date are in use", sales.days > sales.valuation_day
