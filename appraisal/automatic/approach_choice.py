"""Choose each class's approach: its model, its prior values, or none."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from appraisal import formatting
from appraisal.approaches.stated_values import StatedValues, ValueSource, prior_values
from appraisal.automatic.class_models import ClassModel, Fitter, model_classes
from appraisal.automatic.class_sales import ClassSample, Jurisdiction, choose_pools
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.automatic.screening import screen_decisions
from appraisal.automatic.trend_factor import TrendFactor, measure_trend_factor
from appraisal.classes.definitions import ClassDefinition
from appraisal.dictionary.class_words import HOMES
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, no_progress

MODEL = "market model"
UNVALUED = "unvalued"
# Prior values are plainly a fraction of market if their median ratio is under the first of these,
# and its whole confidence interval is under the second.
_FRACTION_LEVEL, _FRACTION_LIMIT = 0.75, 0.85
_MAX_LEVEL_GAP = 3  # times, between classes. Some states assess business at 2.5 times homes.
_MAX_FACTOR = 1_000


@dataclass(frozen=True)
class ClassChoice:
    """How one class is valued, and why."""

    definition: ClassDefinition  # with any pooling
    sales: int  # its own that are in use
    model: ClassModel
    stated: StatedValues | None
    reason: str
    prior_level: float | None = None  # their share of market, if plainly a fraction of it

    @property
    def is_modeled(self) -> bool:
        return not self.model.objection

    @property
    def approach(self) -> str:
        if self.is_modeled:
            return MODEL
        if self.stated is None:
            return UNVALUED
        return (ValueSource.TRENDED if self.prior_level else ValueSource.PRIOR).value


def choose_approaches(
    jurisdiction: Jurisdiction,
    fit: Fitter,
    progress: Progress = no_progress,
    may_pool: bool = True,
    settled: Collection[str] = (),
) -> list[ClassChoice]:
    """Screen, model and judge each class. Those named in `settled` get no model.

    Unless it `may_pool` thin classes as it sees fit, it keeps the pools that the classes state.
    """
    classes = jurisdiction.classes
    samples = [jurisdiction.sample_of(index) for index in range(len(classes))]
    if may_pool:
        pools = choose_pools(classes, [len(sample or ()) for sample in samples])
    else:
        pools = {
            host: [i for i, other in enumerate(classes) if other.pooled_with == definition.name]
            for host, definition in enumerate(classes)
        }
    models: dict[int, ClassModel] = {}
    definitions = list(classes)
    for done, index in enumerate(sorted(range(len(classes)), key=lambda i: not pools.get(i))):
        name = classes[index].name
        progress(done / len(classes), f"Modeling {name}")
        if index in models:
            continue
        if name in settled:
            models[index] = ClassModel(samples[index], "Its approach was chosen already.")
            continue
        pool = _model_pool(jurisdiction, index, pools.get(index, []), samples, fit, may_pool)
        models |= pool
        for member in pool.keys() - {index}:
            definitions[member] = replace(classes[member], pooled_with=name)
    factors = [_measured_factor(sample) for sample in samples]
    return [
        _choose(jurisdiction, definitions[index], index, models[index], factors)
        for index in range(len(classes))
    ]


def _model_pool(
    jurisdiction: Jurisdiction,
    host: int,
    pooled: list[int],
    samples: Sequence[ClassSample | None],
    fit: Fitter,
    may_leave: bool,
) -> dict[int, ClassModel]:
    """Model a class with those pooled with it. Any that the model serves badly leaves the pool."""
    sample = jurisdiction.sample_of(host, pooled) if pooled else samples[host]
    models = model_classes(jurisdiction, [host, *pooled], sample, fit)
    served = [index for index in pooled if not (models[index].objection or models[host].objection)]
    if may_leave and served != pooled:
        return _model_pool(jurisdiction, host, served, samples, fit, may_leave)
    return models


def _measured_factor(sample: ClassSample | None) -> TrendFactor | None:
    if sample and sample.sales:
        with suppress(AppraisalError):
            measured = measure_trend_factor(sample.sales)
            return measured if 1 / _MAX_FACTOR < measured.factor < _MAX_FACTOR else None
    return None


def _is_fraction(measured: TrendFactor) -> bool:
    return 1 / measured.factor < _FRACTION_LEVEL and 1 / measured.low < _FRACTION_LIMIT


def _market_factor(
    classes: Sequence[ClassDefinition], index: int, factors: Sequence[TrendFactor | None]
) -> tuple[float, str]:
    """Return what brings a class's prior values to market, if they are plainly a fraction of it.

    The class with the most sales shows whether the office assesses at a fraction. The few sales of
    land or of stores do not show it alone, since those that sell are often unlike the rest.
    """
    measured = {
        other.name: factor for other, factor in zip(classes, factors, strict=True) if factor
    }
    if not measured:
        return 1, ""
    leader = max(measured, key=lambda name: measured[name].sales)
    usual, own = measured[leader], factors[index]
    is_own_fraction = own and classes[index].kind in HOMES and _is_fraction(own)
    if not (_is_fraction(usual) or is_own_fraction):
        return 1, ""
    if own and (is_own_fraction or 1 / _MAX_LEVEL_GAP < own.factor / usual.factor < _MAX_LEVEL_GAP):
        level = f"Its prior values are at {1 / own.factor:.0%} of market, and are brought up to it."
        return (own.factor, f"{level} {own.basis}") if own.factor > 1 else (1, "")
    return usual.factor, (
        f"The prior values of {leader} are at {1 / usual.factor:.0%} of market. This class's own "
        "sales cannot show its level, so its prior values are brought up by as much. Check that "
        "the two are assessed at the same level."
    )


def _choose(
    jurisdiction: Jurisdiction,
    definition: ClassDefinition,
    index: int,
    model: ClassModel,
    factors: Sequence[TrendFactor | None],
) -> ClassChoice:
    in_use = model.sample.sales if model.sample else None
    sales = int(np.sum(jurisdiction.sale_classes[in_use.positions] == index)) if in_use else 0
    factor, trending = _market_factor(jurisdiction.classes, index, factors)
    level = round(1 / factor, 4) if factor > 1 else None
    if not model.objection and model.accuracy:
        reason = f"{model.accuracy.describe()} {trending}".strip()
        return ClassChoice(definition, sales, model, None, reason, level)
    measured = factors[index]
    if measured and not trending and not measured.low <= 1 <= measured.high:
        trending = f"Its sales suggest a trend factor of {formatting.fixed(measured.factor, 2)}."
    accuracy = model.accuracy.describe() if model.accuracy and model.accuracy.sales else ""
    reason = " ".join(filter(None, [model.objection, accuracy, trending]))
    stated = prior_values(jurisdiction.parcels.dictionary, basis=reason)
    if stated is None:
        reason = f"{reason} The parcels have no prior values to keep."
    return ClassChoice(definition, sales, model, stated, reason, level)


def choice_decisions(
    jurisdiction: Jurisdiction, choices: Sequence[ClassChoice]
) -> list[AutomaticDecision]:
    """Return the decisions on pooling, screening, model and approach, for each class in use."""
    in_use = compress(choices, jurisdiction.parcel_counts)
    return [decision for choice in in_use for decision in _decisions(jurisdiction, choice)]


def _decisions(jurisdiction: Jurisdiction, choice: ClassChoice) -> list[AutomaticDecision]:
    name, host = choice.definition.name, choice.definition.pooled_with
    sample, spec, transfers = (
        choice.model.sample,
        choice.model.specification,
        jurisdiction.transfers,
    )
    decisions = []
    if host:
        reason = f"It has only {formatting.pluralize(choice.sales, 'sale')} of its own."
        decisions.append(
            AutomaticDecision(DecisionTopic.CLASSES, f"Pooled with {host}", reason, name)
        )
    elif sample is not None and transfers and name not in jurisdiction.settled_screens:
        first = len(sample.definition.screens) - len(sample.own_screens)
        decisions += screen_decisions(transfers, sample.definition, first, name)
    if spec and choice.model.calibration and not host:
        summary = f"Fitted a market model of {formatting.comma_list(spec.terms, 40)}"
        reason = "These describe the property, vary among the sales, and are known for the parcels."
        decisions.append(AutomaticDecision(DecisionTopic.MODEL, summary, reason, name))
    summary = "Valued by the market model" if choice.is_modeled else "Left unvalued"
    if choice.stated:
        summary = "Prior values brought up to market" if choice.prior_level else "Prior values kept"
    return [*decisions, AutomaticDecision(DecisionTopic.APPROACH, summary, choice.reason, name)]
