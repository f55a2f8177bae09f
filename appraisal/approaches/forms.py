"""The registry of model forms. To add a form, write its module and list it in FORMS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from appraisal import formatting
from appraisal.approaches.market.calibration import MarketCalibrator, check_market_specification
from appraisal.approaches.market.display_tables import all_display_tables
from appraisal.approaches.market.file_checks import check_market_model
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.notes import location_warnings
from appraisal.approaches.protocol import Calibration, Calibrator, ValuationModel
from appraisal.approaches.regression.calibration import RegressionCalibrator
from appraisal.approaches.regression.design import check_regression
from appraisal.approaches.regression.file_checks import check_regression_model
from appraisal.approaches.regression.model import RegressionModel
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress
from appraisal.specification import Specification
from appraisal.subtasks import Executor, run_serially
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


@dataclass(frozen=True)
class FunctionalForm:
    """The classes and functions that implement one value of a specification's `form`."""

    model_class: type[ValuationModel]
    check_specification: Callable[[Table, Specification], object]  # refuses quickly, with no fit
    calibrator: Callable[[Table, Specification], Calibrator]
    check_loaded_model: Callable[[Any], None] | None = None  # see model_checks.py
    family: str = "regression"  # the forms of a family share a builder and a results page
    is_slow: bool = False  # its fit is iterative
    has_in_sample_values: bool = True  # if not, a run stores only held-out values
    starts_from_typical: bool = False  # its line items adjust a typical property's value
    model_warnings: Callable[[Any], Iterable[str]] = lambda model: ()  # for a roll to repeat
    json_tables: Callable[[Any], dict[str, Any]] = lambda model: {}  # added to `fit --json`


_REGRESSION = FunctionalForm(
    RegressionModel,
    check_regression,
    RegressionCalibrator,
    check_regression_model,
)
FORMS = {
    "additive": _REGRESSION,
    "multiplicative": _REGRESSION,
    "hybrid": replace(_REGRESSION, is_slow=True),
    "market": FunctionalForm(
        MarketModel,
        check_market_specification,
        MarketCalibrator,
        check_market_model,
        family="market",
        is_slow=True,
        has_in_sample_values=False,
        starts_from_typical=True,
        model_warnings=location_warnings,
        json_tables=all_display_tables,
    ),
}


def get_functional_form(name: str) -> FunctionalForm:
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
    calibrator = make_calibrator(as_table(sales), spec)
    return calibrator.finish(executor(calibrator.subtasks()), progress)


def make_calibrator(sales: Table, spec: Specification) -> Calibrator:
    """Return a calibrator. Its model's specification has a dictionary, even if `spec` has none."""
    return get_functional_form(spec.form).calibrator(sales, spec.with_dictionary_for(sales))
