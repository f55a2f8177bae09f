"""All the diagnostics of a run at once, for the command line and for programs."""

from dataclasses import dataclass

import pandas as pd

from appraisal.approaches.goodness_of_fit import critical_values
from appraisal.approaches.protocol import Calibration
from appraisal.diagnostics.context import DiagnosticContext
from appraisal.diagnostics.finding import ModelFinding
from appraisal.diagnostics.findings import diagnose_model
from appraisal.diagnostics.residuals import (
    MoranTest,
    StabilityRefit,
    coefficient_stability,
    influential_sales,
    outlying_sales,
    spatial_autocorrelation,
)
from appraisal.diagnostics.suggestions import ModelSuggestion, suggest_next_models
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


@dataclass(frozen=True)
class ModelReview:
    """A run's diagnostics. The fields' names are keys of `appraisal fit --json --diagnostics`."""

    findings: list[ModelFinding]
    suggestions: list[ModelSuggestion]
    critical_values: list[tuple[float, float, float]]  # confidence, t and F
    morans_i: MoranTest | None
    stability: list[StabilityRefit]
    outlying_rows: list[int]
    influential_rows: list[int]


def review(
    run: Calibration, sales: Table | pd.DataFrame, dictionary: DataDictionary = NO_DICTIONARY
) -> ModelReview:
    """Diagnose a run. Meanings that neither it nor `dictionary` gives are suggested."""
    table = as_table(sales)
    known = dictionary.updated(run.model.specification.columns)
    context = DiagnosticContext.for_run(run, table, suggest_dictionary(table, known))
    return ModelReview(
        diagnose_model(context),
        suggest_next_models(context),
        critical_values(run.results.anova),
        spatial_autocorrelation(context),
        coefficient_stability(context),
        outlying_sales(run.sales)["row"].tolist(),
        influential_sales(run.sales)["row"].tolist(),
    )
