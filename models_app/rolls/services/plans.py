"""What a roll's plan takes from its parcels file and its models' sales."""

from collections.abc import Sequence
from dataclasses import replace

from appraisal.dictionary import ROLES, DataDictionary, Roles, describe_id_cost
from appraisal.errors import AppraisalError
from appraisal.formula import Name, parse_expression
from appraisal.roll import BuildingRule, RollEstimator, RollPlan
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


def parcel_roles(parcels: Dataset, table: Table, run: Run) -> Roles:
    """Return the parcels' roles, with the sales' neighborhood column if they name none."""
    in_sales = run.dataset.roles.neighborhood
    neighborhood = parcels.roles.neighborhood or (in_sales and table.find(in_sales)) or ""
    return replace(parcels.roles, neighborhood=neighborhood)


def default_building_rule(
    parcels: Dataset, usual: BuildingRule = BuildingRule.ADD_AREA
) -> BuildingRule:
    """Rows that share only an address or a point may well be different parcels."""
    has_stand_in = describe_id_cost(parcels.dictionary)
    return BuildingRule.EVERY_ROW if has_stand_in else usual


def suggest_aliases(run: Run, parcels: DataDictionary, roles: Roles) -> dict[str, str]:
    """Match the sales' id, coordinates and other roles to the parcels' columns with those roles."""
    aliases = {}
    for role in ROLES:
        in_sales, in_parcels = run.dataset.dictionary.find(role), parcels.find(role)
        if in_sales and in_parcels:
            aliases[in_sales] = in_parcels
    spec = run.model.specification
    pairs = [(spec.latitude, roles.latitude), (spec.longitude, roles.longitude)]
    if len(spec.id) == len(roles.id):
        pairs += zip(spec.id, roles.id, strict=True)
    for expression, column in pairs:
        node = parse_expression(expression) if expression else None
        if isinstance(node, Name):
            aliases.setdefault(node.name, column)
    return aliases
