"""Value a whole jurisdiction from its files: every step in order, and then the roll."""

import datetime as dt
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.forms import calibrate
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.stated_values import prior_values
from appraisal.automatic.approach_choice import (
    UNVALUED,
    ClassChoice,
    choice_decisions,
    choose_approaches,
)
from appraisal.automatic.class_sales import Jurisdiction, choose_classes, class_decisions
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.automatic.files import (
    DescribedFile,
    choose_join,
    dictionary_decisions,
    id_aliases,
    join_parcels,
)
from appraisal.automatic.screening import (
    latest_sale_date,
    screen_decisions,
    unscreened_sample,
    valuation_date_decision,
    with_shared_screens,
)
from appraisal.classes.definitions import class_condition
from appraisal.dictionary.class_words import PropertyKind
from appraisal.errors import AppraisalError
from appraisal.evidence.columns import find_size_column
from appraisal.progress import Progress, no_progress, stage_progress
from appraisal.roll.buildings import suggest_building_rule
from appraisal.roll.changes import CHANGE_SCHEMA
from appraisal.roll.estimates import RollEstimator
from appraisal.roll.office_rules import RollRules
from appraisal.roll.plan import ROW_COLUMN, ClassPlan, RollPlan
from appraisal.roll.valuation import compute_ledger
from appraisal.tables.storage import store_table
from appraisal.valuation.parcel_rows import main_positions

_VALUE_COLUMNS = ("value", "land", "building", "low", "high", "status")


@dataclass(frozen=True)
class DraftRoll:
    """A jurisdiction's values, with all that was decided on the way to them."""

    jurisdiction: Jurisdiction
    valuation_date: dt.date | None
    choices: list[ClassChoice]  # one for each class of the plan
    plan: RollPlan
    entries: pa.Table  # the ledger
    decisions: list[AutomaticDecision]

    @cached_property
    def values(self) -> pa.Table:
        """A row for each parcel, in the file's order."""
        entries = self.entries
        if self.plan.rules.building_rule.merges_rows:
            entries = entries.filter(main_positions(entries) == np.arange(len(entries)))
        positions = np.asarray(entries["part"]) % (len(self.choices) + 1)  # no class comes last

        def by_class(texts: Sequence[str | None], if_none: str | None = None) -> pa.Array:
            return pa.array([*texts, if_none], pa.string()).take(positions)

        approaches = by_class([choice.approach for choice in self.choices], UNVALUED)
        approaches = pc.if_else(np.asarray(entries["carried"]), "prior value", approaches)
        why = by_class([choice.model.objection or None for choice in self.choices])
        with_why = pc.binary_join_element_wise(why, entries["reason"], " ")
        columns = {
            "class": by_class([choice.definition.name for choice in self.choices]),
            "approach": pc.if_else(entries["value"].is_null(), UNVALUED, approaches),
            **{name: entries[name] for name in _VALUE_COLUMNS},
            "reason": pc.coalesce(with_why, why, entries["reason"]),
        }
        ids = {
            f"{name} (id)" if name in columns else name: entries[column]
            for name, column in zip(self.plan.roles.id, self.plan.id_columns, strict=True)
        }
        return pa.table((ids or {ROW_COLUMN: entries["row"]}) | columns)


def value_jurisdiction(
    sales: DescribedFile,
    parcels: DescribedFile | None = None,
    valuation_date: dt.date | None = None,
    progress: Progress = no_progress,
) -> DraftRoll:
    """Accept every suggestion, and value each parcel. With no `parcels`, the sales are both."""
    parcels = parcels or sales
    _check_files(sales, parcels)
    decisions = dictionary_decisions(sales.name, sales.dictionary)
    if parcels is not sales:
        progress(0, "Joining the sales to the parcels")
        decisions += dictionary_decisions(parcels.name, parcels.dictionary)
        join, decision = choose_join(sales, parcels)
        decisions.append(decision)
        sales = join_parcels(sales, parcels, join) if join else sales
    progress(0.05, "Screening the sales")
    shared, date = None, valuation_date
    if sales.dictionary.roles.price:
        shared = with_shared_screens(sales.table, unscreened_sample(sales.dictionary, date))
        date = date or latest_sale_date(sales.table, shared)
        shared = replace(shared, valuation_date=date)
    jurisdiction = Jurisdiction(sales, parcels, shared, choose_classes(parcels, sales))
    decisions.append(valuation_date_decision(date, is_stated=valuation_date is not None))
    if shared and jurisdiction.transfers:
        decisions += screen_decisions(jurisdiction.transfers, shared, shared.screens)
    decisions += class_decisions(jurisdiction)
    choices = choose_approaches(jurisdiction, calibrate, stage_progress(progress, 0.1, 0.7))
    decisions += choice_decisions(jurisdiction, choices)
    plan, models = _plan_roll(jurisdiction, choices, date)
    decisions.append(rules_decision(plan.rules))
    with tempfile.TemporaryFile() as file:
        store_table(parcels.table, file)
        estimator = RollEstimator(plan, models)
        no_changes = CHANGE_SCHEMA.empty_table()
        entries, _ = compute_ledger(
            estimator, file, no_changes, (), stage_progress(progress, 0.7, 1)
        )
    return DraftRoll(jurisdiction, date, choices, plan, entries, decisions)


def _check_files(sales: DescribedFile, parcels: DescribedFile) -> None:
    """Refuse files from which no parcel could get a value."""
    if not len(parcels.table):
        raise AppraisalError(f"{parcels.name} has no rows, so there is nothing to value.")
    if not sales.dictionary.roles.price and prior_values(parcels.dictionary) is None:
        raise AppraisalError(
            f"No column of {sales.name} looks like a sale price. If one is, say which in the "
            "file's dictionary. If this is the file of parcels, give the sales too."
        )


def rules_decision(rules: RollRules) -> AutomaticDecision:
    summary = ". ".join(rules.describe(["market"]))
    return AutomaticDecision(DecisionTopic.ROLL, summary, "These are the usual rules.")


def _plan_roll(
    jurisdiction: Jurisdiction, choices: Sequence[ClassChoice], date: dt.date | None
) -> tuple[RollPlan, dict[int, ValuationModel]]:
    """Return the plan, and its models under the positions of their classes."""
    dictionary = jurisdiction.parcels.dictionary.without_doubts()
    rules = RollRules(building_rule=suggest_building_rule(jurisdiction.parcels.table, dictionary))
    models, classes = {}, []
    for index, choice in enumerate(choices):
        if choice.is_modeled and choice.model.calibration:
            models[index] = choice.model.calibration.model
        is_vacant = choice.definition.kind is PropertyKind.VACANT_LAND
        class_plan = ClassPlan(
            name=choice.definition.name,
            where=class_condition(choice.definition, dictionary),
            model=index if choice.is_modeled else None,
            stated=choice.stated,
            land_share=1 if choice.is_modeled and is_vacant else None,
            land_from_prior=choice.is_modeled,
            rules=choice.own_rules(rules),
        )
        classes.append(class_plan)
    plan = RollPlan(
        classes=tuple(classes),
        roles=dictionary.roles,
        aliases=id_aliases(jurisdiction.sales, jurisdiction.parcels),
        rules=rules,
        columns=dictionary.columns,
        models_of_same_file=tuple(models) if jurisdiction.sales is jurisdiction.parcels else (),
        valuation_date=date,
    )
    if rules.building_rule.merges_rows:
        used = RollEstimator(plan, models).used_columns(jurisdiction.parcels.table)
        rules = replace(rules, size_column=find_size_column(used, dictionary) or "")
    return replace(plan, rules=rules), models
