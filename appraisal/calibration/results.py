"""What is reported of any fit, given its estimates for the sales."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from appraisal import wording
from appraisal.arrays import FloatArray
from appraisal.calibration.interface import Results
from appraisal.calibration.regression_tables import Anova, Coefficient, summary_table
from appraisal.ratios.statistics import ratio_statistics
from appraisal.sales.identity import parcel_labels
from appraisal.sales.selection import Selection
from appraisal.specification import Specification

_NOMINAL_SHARE_OF_MEDIAN = 0.01


def sales_used(sales: Selection, spec: Specification, estimates: FloatArray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "row": sales.table.row_numbers,
            "parcel": parcel_labels(sales.table, spec.id).to_pandas(),
            "date": pd.to_datetime(sales.sale_days(), unit="D"),
            "price": sales.price,
            "estimate": estimates,
        }
    )


def report(
    sales: Selection,
    used: pd.DataFrame,
    anova: Anova,
    coefficients: tuple[Coefficient, ...],
    notes: list[str],
) -> Results:
    prices, estimates = sales.price, used["estimate"].to_numpy()
    # The id breaks ties, so that the order of the file's rows does not matter.
    in_time = used.sort_values(["date", "parcel", "price"]) if sales.date else used
    residuals = (in_time["price"] - in_time["estimate"]).to_numpy()
    positive = bool(np.all(prices > 0))
    return Results(
        rows=len(prices) + sum(omission.count for omission in sales.omissions),
        omissions=sales.omissions,
        notes=(*notes, *(_cautions(sales, used) if positive else [])),
        summary=summary_table(anova, prices, residuals),
        anova=anova,
        coefficients=coefficients,
        ratios=ratio_statistics(estimates, prices) if positive else None,
        fingerprint=hashlib.sha256(np.sort(prices).tobytes()).hexdigest()[:16],
    )


def _cautions(sales: Selection, used: pd.DataFrame) -> list[str]:
    floor = _NOMINAL_SHARE_OF_MEDIAN * float(np.median(sales.price))
    valuation_day = np.inf if sales.valuation_day is None else sales.valuation_day
    checks: dict[str, Any] = {
        f"Prices under {wording.dollars(floor)} look nominal, not market, and bend the rates. "
        "Leave them out of the sales to use": used["price"] < floor,
        "The model gives some sales a value of zero or less": used["estimate"] <= 0,
        "Sales after the valuation date are in use": sales.sale_days() > valuation_day,
        "Some sales repeat another's parcel, date and price, and each copy is in use": (
            used.duplicated(["parcel", "date", "price"])
        ),
    }
    notes = []
    for caution, found in checks.items():
        if len(parcels := used["parcel"][found]):
            examples = wording.listing(parcels[:3].tolist(), total=len(parcels))
            notes.append(f"{caution}: {examples}.")
    return notes
