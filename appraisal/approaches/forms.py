"""The model forms. A new form is a module and a line here."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from appraisal import formatting
from appraisal.approaches.market import calibration as market
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.sales import market_sales
from appraisal.approaches.protocol import Calibration, Calibrator, Model
from appraisal.approaches.regression import calibration
from appraisal.approaches.regression.design import usable_sales
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.subtasks import Executor, run_serially
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


@dataclass(frozen=True)
class Form:
    model: type[Model]
    sales: Callable[[Table, Specification], Selection]  # those that it uses, in the file's order
    check: Callable[[Table, Specification], object]  # refuses what calibrate would, but quickly
    calibrator: Callable[[Table, Specification], Calibrator]


_REGRESSION = Form(
    RegressionModel,
    lambda table, spec: usable_sales(table, spec)[0],
    calibration.check,
    calibration.RegressionCalibrator,
)
FORMS = {
    "additive": _REGRESSION,
    "multiplicative": _REGRESSION,
    "hybrid": _REGRESSION,
    "market": Form(MarketModel, market_sales, market.check, market.MarketCalibrator),
}


def form_named(name: str) -> Form:
    if name not in FORMS:
        known = formatting.comma_list([f'"{known}"' for known in FORMS])
        raise AppraisalError(f'The form "{name}" is not available. This release has {known}.')
    return FORMS[name]


def calibrate(
    sales: Table | pd.DataFrame,
    spec: Specification,
    progress: Progress = no_progress,
    executor: Executor = run_serially,
) -> Calibration:
    """Fit the specified model to the sales, and test it on held-out sales."""
    progress(0.02, "Choosing the sales")
    calibrator = form_named(spec.form).calibrator(as_table(sales), spec)
    return calibrator.finish(executor(calibrator.subtasks()), progress)
