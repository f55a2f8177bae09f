"""A roll's first stage: each row's value from its class's approach. No row affects another."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.stated_values import ValueSource, prior_values
from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.quantities import check_units
from appraisal.errors import AppraisalError, error_context
from appraisal.formula.flags import (
    EXTRAPOLATION_CODES,
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns
from appraisal.formula.syntax import columns_in
from appraisal.preparation.edits import source_columns
from appraisal.progress import Progress, no_progress
from appraisal.roll.indications import (
    EstimatedParcels,
    apply_approach,
    coverage_flags,
    estimate_with_typical_cells,
)
from appraisal.roll.office_rules import BuildingRule
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.roll.records import (
    apply_plan_edits,
    broken_entry,
    classify_parcels,
    file_columns,
    plan_evaluator,
    prior_land_shares,
)
from appraisal.roll.schema import LEDGER_SCHEMA, NO_CLASS
from appraisal.tables.table import Table
from appraisal.valuation.amounts import round_to_dollars, to_dollar_column, to_floats
from appraisal.valuation.cells import append_records, set_columns
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.forecasting import has_lags
from appraisal.valuation.ids import flag_bad_ids
from appraisal.valuation.outcomes import (
    ValueStatus,
    add_warning,
    describe_flags,
    find_uncovered,
)
from appraisal.valuation.sources import ColumnSource
from appraisal.valuation.values import split_into_chunks

_FROM_MODEL = ("value", "low", "high", "land", "status", "reason", "cause")
_ESTIMATE_COLUMNS = ("row", "part", *(f"model_{n}" for n in _FROM_MODEL), "extrapolated", "carried")
_ESTIMATE_SCHEMA = pa.schema(map(LEDGER_SCHEMA.field, _ESTIMATE_COLUMNS))


@dataclass(frozen=True)
class RollEstimator:
    """Assigns parcels to a plan's property classes, and applies each class's approach."""

    plan: RollPlan
    models: Mapping[int, ValuationModel]
    as_of: dt.date | None = None  # replaces each model's valuation date

    def estimator_for(self, key: int) -> ParcelEstimator:
        return self._estimators[key]

    @cached_property
    def _estimators(self) -> dict[int, ParcelEstimator]:
        plan = self.plan
        estimators = {}
        for key, model in self.models.items():
            # To value as of another date, treat every parcel as a sale on that date.
            other_date = self.as_of not in (None, model.valuation_date)
            at_sale_date = other_date and bool(model.specification.date)
            estimators[key] = ParcelEstimator(
                model,
                plan.roles.id_expressions,
                at_sale_date,
                plan.dictionary,
                plan.aliases,
                has_parcel_id=plan.has_parcel_id,
                makes_corrections=bool(plan.roles.id) or key in plan.models_of_same_file,
            )
        return estimators

    def has_land_value(self, property_class: ClassPlan) -> bool:
        """Return whether the class's values are split into land and improvements."""
        if property_class.land_model is not None or property_class.land_share is not None:
            return True
        priors = prior_values(self.plan.dictionary)
        if property_class.land_from_prior and priors and priors.has_land_value:
            return True
        if property_class.model is None:
            return bool(property_class.stated and property_class.stated.has_land_value)
        return self.models[property_class.model].specification.form == "hybrid"

    @property
    def valuation_date(self) -> dt.date | None:
        keys = [c.model for c in self.plan.classes if c.model is not None]
        return self.plan.valuation_date or (self.models[keys[-1]].valuation_date if keys else None)

    def missing_columns(self, parcels: Table) -> list[str]:
        """Return the models' columns that the file has under no name, role or alias."""
        missing = []
        for estimator in map(self.estimator_for, self.plan.models):
            conformed = estimator.conform(parcels)
            missing += [name for name in estimator.needed_columns() if not conformed.find(name)]
        return list(dict.fromkeys(missing))

    def sources(self, parcels: Table) -> list[ColumnSource]:
        """Return how the file holds the columns of each model."""
        estimators = map(self.estimator_for, self.plan.models)
        return [source for e in estimators for source in e.sources(parcels).values()]

    def used_columns(self, parcels: Table) -> list[str]:
        """Return the file's columns that a value depends on, apart from its id."""
        plan = self.plan
        names = [source.in_file.name for source in self.sources(parcels)]
        nodes = [parse_expression(c.where) for c in plan.classes if c.where]
        nodes += [node for c in plan.classes if c.stated for node in c.stated.nodes()]
        names += source_columns([name for node in nodes for name in columns_in(node)], plan.edits)
        names += [name for rules in plan.class_rules for name in rules.identical_columns]
        names.append(plan.rules.size_column)
        file_names = dict.fromkeys(parcels.column(name).name for name in names if name)
        return [name for name in file_names if name not in plan.roles.id]

    def describe_reading(self, parcels: Table) -> list[str]:
        """Return a sentence for each column that a model reads under another name or unit."""
        sentences = [source.describe_match() for source in self.sources(parcels)]
        if any(self.estimator_for(key).absent_id_columns(parcels) for key in self.plan.models):
            sentences.append(
                "With no parcel id, a parcel's own sale may be among the sales that move its value."
            )
        has_priors = self.plan.roles.prior_value or prior_values(self.plan.dictionary)
        if has_priors and any(rules.prior_level_is_unclear for rules in self.plan.class_rules):
            sentences.append(
                "The prior values are taken as market values. If they are assessed values, state "
                "their level and value the roll again."
            )
        return list(filter(None, dict.fromkeys(sentences)))

    def check(self, parcels: Table) -> None:
        """Raise AppraisalError if the plan cannot value the file, by trying its first rows."""
        if any(map(has_lags, self.models.values())):
            raise AppraisalError("That model is of a time series. Its page has the forecast.")
        rules_needing_land = (BuildingRule.ADD_VALUES, BuildingRule.EACH_CARD)
        needs_land = self.plan.rules.building_rule in rules_needing_land
        modeled = [c for c in self.plan.classes if c.model is not None]
        if needs_land and not all(map(self.has_land_value, modeled)):
            raise AppraisalError(
                "To count a parcel's land once, the roll must know its land value. Use a hybrid "
                "model, a land model or a stated share."
            )
        for source in self.sources(parcels):
            if source.factor == 1 and self.plan.columns:  # which refuses units that do not convert
                expected = DataDictionary((replace(source.in_model, name=source.in_file.name),))
                check_units(parcels, self.plan.dictionary, expected)
        first_rows = parcels.take(np.arange(min(len(parcels), 50)))
        self.estimate_entries(first_rows)
        for index, property_class in enumerate(self.plan.classes):
            if property_class.stated:  # the first rows may have none of its parcels
                with error_context(f"the class {self.plan.class_name(index)}"):
                    self.apply_class_approach(index, first_rows)

    def apply_model(
        self, key: int, parcels: Table, class_index: int = NO_CLASS
    ) -> EstimatedParcels:
        """Apply one model under a class's rules, or the roll's, whether or not it covers them."""
        estimator = self.estimator_for(key)
        if self.as_of and estimator.at_sale_date:
            parcels = parcels.with_columns(estimator.sale_date_columns(self.as_of, len(parcels)))
        table, warnings = estimator.prepare(parcels)
        if not (self.plan.columns or estimator.model.specification.columns):
            # A roll from before there were dictionaries keeps the statuses that it had then.
            warnings = [flag for flag in warnings if flag.code is not FlagCode.UNKNOWN_VALUE]
        typical, rules = self.plan.typical_sales.get(key, {}), self.plan.class_rules[class_index]
        return estimate_with_typical_cells(estimator, table, warnings, typical, rules)

    def apply_class_approach(self, index: int, parcels: Table) -> EstimatedParcels | None:
        """Apply the approach of the class at that position. Return None if it has none."""
        plan = self.plan
        property_class, rules = plan.classes[index], plan.class_rules[index]
        if property_class.model is not None:
            estimated = self.apply_model(property_class.model, parcels, index)
            estimator = self.estimator_for(property_class.model)
            flags = coverage_flags(estimator, parcels, estimated.estimate, property_class, rules)
            return replace(estimated, warnings=[*flags, *estimated.warnings])
        if not (stated := property_class.stated):
            return None
        reads_priors = stated.source is not ValueSource.COLUMNS
        if reads_priors and rules.prior_level:
            stated = replace(stated, level=rules.prior_level)
        estimated = apply_approach(stated, plan_evaluator(plan, apply_plan_edits(plan, parcels)))
        if reads_priors and rules.prior_level_is_unclear:
            rows = np.flatnonzero(estimated.estimate.total > 0)
            estimated.warnings.append(Flag(Severity.WARNING, FlagCode.PRIOR_LEVEL_UNCLEAR, rows))
        return estimated

    def estimate_entries(self, parcels: Table, progress: Progress = no_progress) -> pa.Table:
        """Return the ledger's columns from the models and the file, with broken rows included."""
        chunks = []
        for start, chunk in split_into_chunks(parcels, self.models.values()):
            progress(start / max(len(parcels), 1), f"Valued {start:,} of {len(parcels):,} parcels")
            chunks.append(self._estimate_chunk(chunk))
        entries = pa.concat_tables(chunks)
        broken = [broken_entry(self.plan, parcels, row) for row in parcels.set_aside if row.broken]
        return append_records(entries, broken).sort_by("row") if broken else entries

    def _estimate_chunk(self, parcels: Table) -> pa.Table:
        classes, flags = classify_parcels(self.plan, parcels)
        pieces = [_unclassified_entries(parcels, classes == NO_CLASS, flags)]
        for index in np.unique(classes[classes != NO_CLASS]).tolist():
            in_class = classes == index
            members = parcels if in_class.all() else parcels.take(np.flatnonzero(in_class))
            pieces.append(self._estimate_class(index, members))
        entries = pa.concat_tables(pieces)
        if sum(len(piece) > 0 for piece in pieces) > 1:
            entries = entries.sort_by("row")
        return set_columns(entries, **file_columns(self.plan, parcels, classes))

    def _estimate_class(self, index: int, parcels: Table) -> pa.Table:
        size = len(parcels)
        part = np.full(size, index, np.int8)
        estimated = self.apply_class_approach(index, parcels)
        if estimated is None:
            no_model = Flag(Severity.ERROR, FlagCode.NO_MODEL, np.arange(size))
            entries = _unclassified_entries(parcels, np.ones(size, bool), [no_model])
            return set_columns(entries, part=part)
        estimated.warnings.extend(flag_bad_ids(id_columns(parcels, self.plan.roles.id_expressions)))
        outcomes, land = self._value_land(index, parcels, estimated.outcomes())
        outcomes = set_columns(outcomes, land=to_dollar_column(land))
        extrapolations = [f for f in estimated.estimate.flags if f.code in EXTRAPOLATION_CODES]
        uncovered = find_uncovered(estimated.warnings, size)
        columns = {
            "row": outcomes["row"],
            "part": part,
            **{f"model_{name}": outcomes[name] for name in _FROM_MODEL},
            "extrapolated": flagged(extrapolations, size, Severity.WARNING) & ~uncovered,
            "carried": estimated.keeps_prior(self.plan.class_rules[index]),
        }
        return pa.table(columns, schema=_ESTIMATE_SCHEMA)

    def _value_land(
        self, index: int, parcels: Table, outcomes: pa.Table
    ) -> tuple[pa.Table, FloatArray]:
        """Return the outcomes with any warnings about the land, and the land values."""
        property_class = self.plan.classes[index]
        values = to_floats(outcomes["value"])
        land = np.full(len(values), np.nan)
        if "land" in outcomes.column_names:  # from a hybrid model's land terms, or a stated column
            land = to_floats(outcomes["land"])
        if property_class.land_share is not None:
            by_share = round_to_dollars(values * property_class.land_share)
            has_own = bool(property_class.stated) & ~np.isnan(land)
            return outcomes, np.where(has_own, land, by_share)
        if property_class.land_model is None:
            if property_class.land_from_prior and self.has_land_value(property_class):
                by_prior = round_to_dollars(values * prior_land_shares(self.plan, parcels))
                land = np.where(np.isnan(land), by_prior, land)
                unsplit = np.isnan(land) & (values > 0)
                outcomes = add_warning(outcomes, unsplit, "It has no prior land value to go by")
            return outcomes, np.where(values == 0, 0, land)
        land_outcomes = self.apply_model(property_class.land_model, parcels, index).outcomes()
        land, causes = to_floats(land_outcomes["value"]), land_outcomes["cause"]
        for cause in filter(None, causes.unique().to_pylist()):
            mask = np.asarray(pc.equal(causes, cause).fill_null(False)) & (values > 0)
            outcomes = add_warning(outcomes, mask, f"For its land: {cause}")
        outcomes = add_warning(outcomes, land > values, "Its land model gives more than its value")
        return outcomes, np.minimum(land, values)


def _unclassified_entries(parcels: Table, mask: BoolArray, flags: list[Flag]) -> pa.Table:
    size = int(mask.sum())
    if not size:
        return _ESTIMATE_SCHEMA.empty_table()
    reasons, causes = describe_flags(flags, len(mask))
    columns = {field.name: pa.nulls(size, field.type) for field in _ESTIMATE_SCHEMA} | {
        "row": parcels.row_numbers[mask].astype(np.int64),
        "part": np.full(size, NO_CLASS, np.int8),
        "model_status": pa.repeat(ValueStatus.UNVALUED, size),
        "model_reason": reasons.filter(mask),
        "model_cause": causes.filter(mask),
        "extrapolated": np.zeros(size, bool),
        "carried": np.zeros(size, bool),
    }
    return pa.table(columns, schema=_ESTIMATE_SCHEMA)
