"""Check that a regression model read from a file is one that a fit could have made."""

import numpy as np

from appraisal.approaches.model_checks import (
    MAX_EXTENT,
    MAX_MAGNITUDE,
    all_between,
    all_bounded,
    all_distinct,
    require,
)
from appraisal.approaches.regression.model import RegressionModel
from appraisal.formula.terms import ModelTerm
from appraisal.specification import Specification


def check_regression_model(model: RegressionModel) -> None:
    """Raise ValueError if any of its numbers is absurd, or its parts do not agree."""
    spec = model.specification
    require(bool(model.groups) == bool(spec.group_by))
    for equation in model.equations:
        alias_weights = [list(alias.weights.values()) for alias in equation.aliases]
        require(
            equation.constant == spec.constant,
            equation.constant or equation.terms,
            all_bounded(MAX_MAGNITUDE, equation.rates, equation.max_variance or 0, *alias_weights),
            all_bounded(MAX_MAGNITUDE**2, equation.covariance),
            all_between([equation.see, equation.residual_df], 0, MAX_MAGNITUDE),
            all_between(equation.retransformation_factor, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE),
        )
        require(all_between(np.diag(equation.covariance_matrix), 0, np.inf))
        for term in equation.terms:
            _check_term(term, spec)


def _check_term(term: ModelTerm, spec: Specification) -> None:
    positions = range(len(term.sale_counts))
    require(
        bool(term.levels) == bool(term.parsed.category),
        len(positions) == (len(term.levels) or 1),
        all_distinct(term.levels),
        all_between(term.sale_counts, 0, MAX_EXTENT),
        term.base is None or term.base in positions,
        all(position in positions for position in term.fixed),
        0 <= term.spec_index < len(spec.terms),
        bool(term.part) == (spec.form == "hybrid"),
        term.minimum <= term.maximum,
        np.isfinite([term.minimum, term.maximum, term.center]).all(),
    )
