"""All the diagnostics of a run at once, for the command line and for programs."""

from dataclasses import dataclass

import pandas as pd

from appraisal.approaches.protocol import Calibration
from appraisal.approaches.regression.statistics import critical_values
from appraisal.diagnostics import residuals
from appraisal.diagnostics.context import Probe
from appraisal.diagnostics.finding import Finding
from appraisal.diagnostics.findings import findings_of
from appraisal.diagnostics.suggestions import Suggestion, suggest_next
from appraisal.sales.roles import Roles, roles_by_name
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


@dataclass(frozen=True)
class Review:
    findings: list[Finding]
    suggestions: list[Suggestion]
    critical_values: list[tuple[float, float, float]]
    morans_i: residuals.Moran | None
    stability: list[residuals.Refit]
    outlying_rows: list[int]
    influential_rows: list[int]


def review(run: Calibration, sales: Table | pd.DataFrame, roles: Roles | None = None) -> Review:
    """Without roles, the neighborhood and the coordinates are known by their columns' names."""
    table = as_table(sales)
    probe = Probe.of(run, table, roles or roles_by_name(list(table.names)))
    return Review(
        findings_of(probe),
        suggest_next(probe),
        critical_values(run.results.anova),
        residuals.location_test(probe),
        residuals.stability(probe),
        residuals.outlying(run.sales)["row"].tolist(),
        residuals.influential(run.sales)["row"].tolist(),
    )
