"""The model forms. A new form is a module and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from appraisal import formatting
from appraisal.approaches.market import calibration as market
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.sales import market_sales
from appraisal.approaches.protocol import Calibration, Model
from appraisal.approaches.regression import calibration
from appraisal.approaches.regression.design import usable_sales
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, unwatched
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.subtasks import Share, in_turn
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


@dataclass(frozen=True)
class Form:
    model: type[Model]
    sales: Callable[[Table, Specification], Selection]  # those that it uses, in the file's order
    check: Callable[[Table, Specification], object]  # refuses what calibrate would, but quickly
    calibrate: Callable[[Table, Specification, Progress, Share], Calibration]


_REGRESSION = Form(
    RegressionModel,
    lambda table, spec: usable_sales(table, spec)[0],
    calibration.check,
    calibration.calibrate,
)
FORMS = {
    "additive": _REGRESSION,
    "multiplicative": _REGRESSION,
    "hybrid": _REGRESSION,
    "market": Form(MarketModel, market_sales, market.check, market.calibrate),
}


def form_named(name: str) -> Form:
    if name not in FORMS:
        known = formatting.listing([f'"{known}"' for known in FORMS])
        raise AppraisalError(f'The form "{name}" is not available. This release has {known}.')
    return FORMS[name]


def calibrate(
    sales: Table | pd.DataFrame,
    spec: Specification,
    progress: Progress = unwatched,
    share: Share = in_turn,
) -> Calibration:
    return form_named(spec.form).calibrate(as_table(sales), spec, progress, share)
