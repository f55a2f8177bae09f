"""A roll's first stage: each row's value from its class's model. No row depends on another."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal.approaches.protocol import ValuationModel, ValueEstimate
from appraisal.arrays import BoolArray, FloatArray
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.quantities import check_units
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import (
    EXTRAPOLATION_CODES,
    NO_RESULT,
    Flag,
    FlagCode,
    Severity,
    flagged,
)
from appraisal.formula.functions import parse_expression
from appraisal.formula.identity import id_columns
from appraisal.formula.syntax import columns_in
from appraisal.progress import Progress, no_progress
from appraisal.roll.office_rules import BuildingRule, Fallback
from appraisal.roll.plan import ClassPlan, RollPlan
from appraisal.roll.records import broken_entry, classify_parcels, file_columns
from appraisal.roll.schema import LEDGER_SCHEMA, NO_CLASS
from appraisal.tables.table import Table
from appraisal.tables.text import join_text
from appraisal.valuation.amounts import round_to_dollars, to_dollar_column, to_floats
from appraisal.valuation.cells import append_records, replace_cells, set_columns
from appraisal.valuation.estimator import ParcelEstimator
from appraisal.valuation.forecasting import has_lags
from appraisal.valuation.ids import flag_bad_ids
from appraisal.valuation.outcomes import (
    ValueStatus,
    add_warning,
    build_outcomes,
    describe_flags,
)
from appraisal.valuation.sources import ColumnSource
from appraisal.valuation.values import split_into_chunks

_FROM_MODEL = ("value", "low", "high", "land", "status", "reason", "cause")
_ESTIMATE_COLUMNS = ("row", "part", *(f"model_{n}" for n in _FROM_MODEL), "extrapolated", "carried")
_ESTIMATE_SCHEMA = pa.schema(map(LEDGER_SCHEMA.field, _ESTIMATE_COLUMNS))
_REPLACEABLE = (FlagCode.BLANK, FlagCode.UNKNOWN_VALUE, FlagCode.NOT_A_YEAR, FlagCode.UNKNOWN_LEVEL)


@dataclass(frozen=True)
class EstimatedParcels:
    """Parcels as a model read them, and its estimate of them."""

    estimator: ParcelEstimator
    table: Table  # after the model's edits and the roll's fallbacks
    estimate: ValueEstimate
    warnings: list[Flag]  # about the cells that those filled in

    def outcomes(self) -> pa.Table:
        return build_outcomes(self.estimator.model, self.table, self.estimate, self.warnings)


@dataclass(frozen=True)
class RollEstimator:
    """Assigns parcels to a plan's property classes, and applies each class's models."""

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
        stated = property_class.land_model is not None or property_class.land_share is not None
        if stated or property_class.model is None:
            return stated or bool(property_class.stated and property_class.stated.has_land_value)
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
        for property_class in plan.classes:
            if property_class.where:
                names += columns_in(parse_expression(property_class.where))
        names += [*plan.rules.identical_columns, plan.rules.size_column]
        file_names = dict.fromkeys(parcels.column(name).name for name in names if name)
        return [name for name in file_names if name not in plan.roles.id]

    def describe_reading(self, parcels: Table) -> list[str]:
        """Return a sentence for each column that a model reads under another name or unit."""
        sentences = [source.describe_match() for source in self.sources(parcels)]
        if any(self.estimator_for(key).absent_id_columns(parcels) for key in self.plan.models):
            sentences.append(
                "With no parcel id, a parcel's own sale may be among the sales that move its value."
            )
        return list(filter(None, dict.fromkeys(sentences)))

    def check(self, parcels: Table) -> None:
        """Raise AppraisalError if the plan cannot value the file, by trying its first rows."""
        if any(map(has_lags, self.models.values())):
            raise AppraisalError("That model is of a time series. Its page has the forecast.")
        rules_needing_land = (BuildingRule.ADD_VALUES, BuildingRule.EACH_CARD)
        needs_land = self.plan.rules.building_rule in rules_needing_land
        if needs_land and not all(map(self.has_land_value, self.plan.classes)):
            raise AppraisalError(
                "To count a parcel's land once, the roll must know its land value. Use a hybrid "
                "model, a land model or a stated share."
            )
        for source in self.sources(parcels):
            if source.factor == 1 and self.plan.columns:  # which refuses units that do not convert
                expected = DataDictionary((replace(source.in_model, name=source.in_file.name),))
                check_units(parcels, self.plan.dictionary, expected)
        self.estimate_entries(parcels.take(np.arange(min(len(parcels), 50))))

    def apply_model(self, key: int, parcels: Table) -> EstimatedParcels:
        """Apply one model, with a typical sale's cell for a bad one where the rules say so."""
        estimator = self.estimator_for(key)
        if self.as_of and estimator.at_sale_date:
            parcels = parcels.with_columns(estimator.sale_date_columns(self.as_of, len(parcels)))
        table, warnings = estimator.prepare(parcels)
        if not (self.plan.columns or estimator.model.specification.columns):
            # A roll from before there were dictionaries keeps the statuses that it had then.
            warnings = [flag for flag in warnings if flag.code is not FlagCode.UNKNOWN_VALUE]
        typical = self.plan.typical_sales.get(key, {})
        replaced = {name: np.zeros(len(table), bool) for name in typical}
        while True:  # until nothing changes, since a blank can hide an unknown level in its term
            estimate = estimator.estimate(table)
            estimated_table = table
            for flag in estimate.flags:
                name = next((n for n in typical if n.lower() == flag.column.lower()), None)
                if not name or flag.code not in _REPLACEABLE or self._fallback(flag) != "typical":
                    continue
                new = flag.among(~replaced[name])
                if len(new.rows):
                    replaced[name][new.rows] = True
                    cells = pa.repeat(typical[name], len(new.rows))
                    table = table.with_columns([replace_cells(table.column(name), new.rows, cells)])
                    warnings.append(_substitution_warning(new, typical[name]))
            if table is estimated_table:
                warnings = [_unless_replaced(flag, replaced) for flag in warnings]
                return EstimatedParcels(estimator, table, estimate, warnings)

    def _fallback(self, flag: Flag) -> Fallback:
        if flag.severity is Severity.MISSING:
            return self.plan.rules.if_blank
        if flag.severity is Severity.ERROR and flag.code is FlagCode.UNKNOWN_LEVEL:
            return self.plan.rules.if_unknown_level
        return "unvalued"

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
        return set_columns(entries, **file_columns(self.plan, parcels))

    def _estimate_class(self, index: int, parcels: Table) -> pa.Table:
        size = len(parcels)
        property_class = self.plan.classes[index]
        if property_class.model is None:
            return self._estimate_without_model(index, parcels)
        estimated = self.apply_model(property_class.model, parcels)
        estimated.warnings.extend(flag_bad_ids(id_columns(parcels, self.plan.roles.id_expressions)))
        outcomes, land = self._value_land(self.plan.classes[index], parcels, estimated.outcomes())
        outcomes = set_columns(outcomes, land=to_dollar_column(land))
        flags = estimated.estimate.flags
        extrapolations = [flag for flag in flags if flag.code in EXTRAPOLATION_CODES]
        keep_prior = [flag for flag in flags if self._fallback(flag) == "prior"]
        others = [flag for flag in flags if self._fallback(flag) != "prior"]
        columns = {
            "row": outcomes["row"],
            "part": np.full(size, index, np.int8),
            **{f"model_{name}": outcomes[name] for name in _FROM_MODEL},
            "extrapolated": flagged(extrapolations, size, Severity.WARNING),
            "carried": flagged(keep_prior, size, *NO_RESULT) & ~flagged(others, size, *NO_RESULT),
        }
        return pa.table(columns, schema=_ESTIMATE_SCHEMA)

    def _estimate_without_model(self, index: int, parcels: Table) -> pa.Table:
        size = len(parcels)
        property_class = self.plan.classes[index]
        if property_class.stated is None:
            no_model = Flag(Severity.ERROR, FlagCode.NO_MODEL, np.arange(size))
            entries = _unclassified_entries(parcels, np.ones(size, bool), [no_model])
            return set_columns(entries, part=np.full(size, index, np.int8))
        evaluator = Evaluator(apply_dictionary(parcels, self.plan.dictionary))
        warnings = flag_bad_ids(id_columns(parcels, self.plan.roles.id_expressions))
        estimate = property_class.stated.estimate(evaluator)
        outcomes = build_outcomes(None, parcels, estimate, warnings)
        outcomes, land = self._value_land(property_class, parcels, outcomes)
        outcomes = set_columns(outcomes, land=to_dollar_column(land))
        columns = {
            "row": outcomes["row"],
            "part": np.full(size, index, np.int8),
            **{f"model_{name}": outcomes[name] for name in _FROM_MODEL},
            "extrapolated": np.zeros(size, bool),
            "carried": np.zeros(size, bool),
        }
        return pa.table(columns, schema=_ESTIMATE_SCHEMA)

    def _value_land(
        self, property_class: ClassPlan, parcels: Table, outcomes: pa.Table
    ) -> tuple[pa.Table, FloatArray]:
        """Return the outcomes with any warnings about the land, and the land values."""
        values = to_floats(outcomes["value"])
        if property_class.land_share is not None:
            return outcomes, round_to_dollars(values * property_class.land_share)
        if property_class.land_model is None:
            if "land" in outcomes.column_names:  # a hybrid model has land terms
                return outcomes, to_floats(outcomes["land"])
            return outcomes, np.full(len(values), np.nan)
        land_outcomes = self.apply_model(property_class.land_model, parcels).outcomes()
        land, causes = to_floats(land_outcomes["value"]), land_outcomes["cause"]
        for cause in filter(None, causes.unique().to_pylist()):
            mask = np.asarray(pc.equal(causes, cause).fill_null(False)) & (values > 0)
            outcomes = add_warning(outcomes, mask, f"For its land: {cause}")
        outcomes = add_warning(outcomes, land > values, "Its land model gives more than its value")
        return outcomes, np.minimum(land, values)


def _substitution_warning(flag: Flag, typical_cell: str) -> Flag:
    details = join_text(flag.row_messages(), f", so it is valued as if {typical_cell}")
    code = FlagCode.TYPICAL_SUBSTITUTED
    return Flag(Severity.WARNING, code, flag.rows, flag.message, typical_cell, details)


def _unless_replaced(flag: Flag, replaced: Mapping[str, BoolArray]) -> Flag:
    """Drop the warning of an unknown cell where that of its substitution says the same."""
    for name, mask in replaced.items():
        if flag.code is FlagCode.UNKNOWN_VALUE and name.lower() == flag.column.lower():
            return flag.among(~mask)
    return flag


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
