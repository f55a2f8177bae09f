"""Freeze in a roll's plan all that it takes from its parcels file and its models' sales."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal.errors import AppraisalError
from appraisal.roll import RollEstimator, RollPlan
from appraisal.tables import Table
from appraisal.valuation import ColumnSource
from models_app.datasets.models.dataset import Dataset
from models_app.modeling.models import Run
from models_app.rolls.services.model_sales import with_typical_sales


def complete_plan(plan: RollPlan, parcels: Dataset, runs: Sequence[Run]) -> RollPlan:
    """Return the plan with the parcels' dictionary. Refuses one that cannot value them."""
    same_file = sorted({run.pk for run in runs if run.dataset_id == parcels.pk})
    plan = replace(plan, columns=parcels.dictionary.columns, models_of_same_file=tuple(same_file))
    plan = with_typical_sales(plan, runs)
    estimator = RollEstimator(plan, {run.pk: run.model for run in runs})
    with parcels.table(around_row=0) as table:
        estimator.check(table)
        for run in runs:
            if not run.model.specification.columns:
                _check_unrecorded_units(estimator, run, table)
    return plan


def _check_unrecorded_units(estimator: RollEstimator, run: Run, table: Table) -> None:
    """A model with no dictionary converts nothing, so the parcels must have its sales' units."""
    for name, file_name in estimator.estimator_for(run.pk).file_names(table).items():
        in_file, in_sales = (
            estimator.plan.dictionary.get(file_name),
            run.dataset.dictionary.get(name),
        )
        if in_file and in_sales and ColumnSource(in_file, in_sales).factor != 1:
            raise AppraisalError(
                f"{file_name} is in {in_file.unit}, but the sales of {run.title} are in "
                f"{in_sales.unit}. That model is from an earlier release, and cannot convert them. "
                "Refine it and run it again, and value the parcels with the new one."
            )
