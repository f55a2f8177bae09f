"""What a roll's plan takes from its parcels file and its models' sales."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import replace

from appraisal import formatting
from appraisal.dictionary import ROLES, DataDictionary, Roles, describe_id_cost
from appraisal.errors import AppraisalError
from appraisal.evidence import find_size_column
from appraisal.formula import Name, columns_in, parse_expression
from appraisal.preparation import Edit
from appraisal.roll import (
    BuildingRule,
    ClassPlan,
    RollEstimator,
    RollPlan,
    RollRules,
    suggest_building_rule,
    suggest_district,
)
from appraisal.serialization import to_data
from appraisal.tables import Table
from appraisal.valuation import ColumnSource
from models_app.core.models.project import Project
from models_app.core.models.property_class import first_class
from models_app.datasets.models.dataset import Dataset, confirmed_datasets
from models_app.modeling.models import Run
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.model_sales import with_typical_sales
from models_app.samples.services import open_sample


def new_roll(
    project: Project, parcels: Dataset, plan: RollPlan, source: Roll | None = None
) -> Roll:
    """Return an unsaved roll. `source` is the roll whose amendments it will carry over."""
    run_ids = [class_plan.model for class_plan in plan.classes if class_plan.model]
    return Roll(
        project=project,
        run_id=run_ids[-1] if run_ids else None,
        dataset=parcels,
        plan_data=to_data(plan),
        source=source,
        revision=source.revision if source else 0,
    )


def runs_of(classes: Iterable[ClassPlan]) -> list[Run]:
    """Return the classes' runs, land models included, in the classes' order."""
    run_ids = dict.fromkeys(key for class_plan in classes for key in class_plan.models)
    runs = Run.objects.select_related("dataset").defer("results_data").in_bulk(run_ids)
    return [runs[pk] for pk in run_ids]


def default_rules(project: Project, parcels: Dataset) -> RollRules:
    """Return the rules of a project's first roll."""
    level = first_class(project).standard.level
    return RollRules(
        building_rule=default_building_rule(parcels), assessment_level=level if level < 1 else None
    )


def current_rules(rules: RollRules) -> RollRules:
    """Return a roll's rules for a new roll. Those from version 1 gain the later safeguards."""
    if not rules.from_version_1:
        return rules
    later = ("if_not_covered", "max_rise", "max_fall", "max_class_change", "from_version_1")
    return replace(rules, **{name: getattr(RollRules(), name) for name in later})


def draft_plan(
    project: Project, parcels: Dataset, classes: Sequence[ClassPlan], rules: RollRules
) -> RollPlan:
    """Return a plan with the columns that the file suggests. `complete_plan` then checks it."""
    runs = runs_of(classes)
    with parcels.table(around_row=0) as table:
        plan = RollPlan(
            classes=tuple(_with_legal_levels(each, rules) for each in classes),
            roles=parcel_roles(parcels, table, runs),
            rules=rules,
            columns=parcels.dictionary.columns,
            edits=_edits_for_conditions(project, classes),
            valuation_date=project.valuation_date,
        )
        suggested: dict[str, str] = {}
        for run in runs:
            suggested |= suggest_aliases(run, parcels.dictionary, parcels.roles)
        missing = RollEstimator(plan, {run.pk: run.model for run in runs}).missing_columns(table)
        aliases = {name: suggested[name] for name in missing if suggested.get(name) in table.names}
    with parcels.table() as table:
        return replace(plan, aliases=aliases, district=suggest_district(table, parcels.dictionary))


def _with_legal_levels(class_plan: ClassPlan, roll_rules: RollRules) -> ClassPlan:
    """Give a class's own rules the roll's levels where they state none, so that none is dropped."""
    own = class_plan.rules
    if own is None:
        return class_plan
    own = replace(
        own,
        assessment_level=own.assessment_level or roll_rules.assessment_level,
        prior_level=own.prior_level or roll_rules.prior_level,
    )
    return replace(class_plan, rules=own)


def _edits_for_conditions(project: Project, classes: Sequence[ClassPlan]) -> tuple[Edit, ...]:
    """Return the project's edits that the classes' conditions read, such as a computed column."""
    conditions = [parse_expression(each.where) for each in classes if each.where]
    sales = confirmed_datasets(project.pk, Dataset.Kind.SALES).first()
    if not (conditions and sales):
        return ()
    with open_sample(project, sales) as sample:
        edits = sample.definition.edits
    read = {name.lower() for condition in conditions for name in columns_in(condition)}
    while True:
        needed = [edit for edit in edits if edit.column.lower() in read]
        inputs = {name.lower() for edit in needed for name in edit.input_columns()}
        if inputs <= read:
            return tuple(needed)
        read |= inputs


def complete_plan(plan: RollPlan, parcels: Dataset, runs: Sequence[Run]) -> RollPlan:
    """Return the plan with the parcels' dictionary. Refuses one that cannot value them."""
    same_file = sorted({run.pk for run in runs if run.dataset_id == parcels.pk})
    plan = replace(plan, columns=parcels.dictionary.columns, models_of_same_file=tuple(same_file))
    plan = replace(plan, valuation_date=_common_valuation_date(runs) or plan.valuation_date)
    if plan.district and parcels.dictionary.get(plan.district) is None:  # a later file may lack it
        plan = replace(plan, district="")
    plan = with_typical_sales(plan, runs)
    estimator = RollEstimator(plan, {run.pk: run.model for run in runs})
    with parcels.table(around_row=0) as table:
        estimator.check(table)
        for run in runs:
            if not run.model.specification.columns:
                _check_unrecorded_units(estimator, run, table)
    return plan


def with_size_column(plan: RollPlan, parcels: Dataset, runs: Sequence[Run]) -> RollPlan:
    """Return the plan with the column that decides a parcel's main row, if its rules need one."""
    size = plan.rules.size_column if plan.rules.building_rule.merges_rows else ""
    with parcels.table(around_row=0) as table:
        if size and not table.find(size):
            raise AppraisalError(f'The file has no "{size}". Say where a building\'s size is.')
        if not size and plan.rules.building_rule.merges_rows:
            estimator = RollEstimator(plan, {run.pk: run.model for run in runs})
            size = find_size_column(estimator.used_columns(table), plan.dictionary) or ""
    return replace(plan, rules=replace(plan.rules, size_column=size))


def _common_valuation_date(runs: Sequence[Run]) -> dt.date | None:
    """Return the date as of which the models value. Refuses models with different ones."""
    by_date = {run.model.valuation_date: run for run in runs}
    dated = {date: run for date, run in by_date.items() if date}
    if len(dated) > 1:
        dates = [f"{run.full_title} as of {formatting.long_date(d)}" for d, run in dated.items()]
        raise AppraisalError(
            f"A roll has one valuation date, but its models differ: {'; '.join(dates)}. "
            "Set the project's valuation date under Settings, and run them again."
        )
    return next(iter(dated), None)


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


def parcel_roles(parcels: Dataset, table: Table, runs: Sequence[Run]) -> Roles:
    """Return the parcels' roles, with the sales' neighborhood column if they name none."""
    in_sales = runs[-1].dataset.roles.neighborhood if runs else ""
    neighborhood = parcels.roles.neighborhood or (in_sales and table.find(in_sales)) or ""
    return replace(parcels.roles, neighborhood=neighborhood)


def default_building_rule(parcels: Dataset, usual: BuildingRule | None = None) -> BuildingRule:
    """Return the office's usual rule if the file has a real id, or else the one that suits it."""
    if usual and not describe_id_cost(parcels.dictionary):
        return usual

    def suggest() -> BuildingRule:
        with parcels.table() as table:
            return suggest_building_rule(table, parcels.dictionary)

    return parcels.cached(("building rule", parcels.description_key), suggest)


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
