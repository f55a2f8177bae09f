"""Choose each class's approach: its model, its prior values, or none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from appraisal import formatting
from appraisal.approaches.stated_values import StatedValues, ValueSource, prior_values
from appraisal.automatic.class_models import ClassModel, Fitter, model_classes
from appraisal.automatic.class_sales import ClassSample, Jurisdiction, choose_pools
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.automatic.model_review import class_standard, is_doubtful
from appraisal.automatic.prior_level import fractional_level, measured_factor
from appraisal.automatic.screening import screen_decisions
from appraisal.automatic.trend_factor import TrendFactor
from appraisal.classes.definitions import ClassDefinition
from appraisal.progress import Progress, no_progress
from appraisal.roll.office_rules import RollRules

MODEL = "market model"
UNVALUED = "unvalued"


@dataclass(frozen=True)
class ClassChoice:
    """How one class is valued, and why."""

    definition: ClassDefinition  # with any pooling
    sales: int  # its own that are in use
    model: ClassModel
    stated: StatedValues | None
    reason: str
    prior_level: float | None = None  # their share of market, if plainly a fraction of it
    in_doubt: bool = False  # whether all of its values need review

    def own_rules(self, rules: RollRules) -> RollRules | None:
        """Return its rules, or None if they are the roll's. A level that the roll states stands."""
        if rules.prior_level is not None:
            own = replace(rules, review_all=self.in_doubt and self.is_modeled)
        else:
            own = replace(rules, prior_level=self.prior_level, review_all=self.in_doubt)
        return None if own == rules else own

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
    factors = [measured_factor(sample) for sample in samples]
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


def _choose(
    jurisdiction: Jurisdiction,
    definition: ClassDefinition,
    index: int,
    model: ClassModel,
    factors: Sequence[TrendFactor | None],
) -> ClassChoice:
    in_use = model.sample.sales if model.sample else None
    sales = int(np.sum(jurisdiction.sale_classes[in_use.positions] == index)) if in_use else 0
    accuracy, measured = model.accuracy, factors[index]
    level = fractional_level(jurisdiction.classes, index, factors)
    reasons = [model.objection, accuracy.describe() if accuracy and accuracy.sales else ""]
    if level:
        reasons.append(level.basis)
    elif model.objection and measured and not measured.low <= 1 <= measured.high:
        reasons.append(f"Its sales suggest a trend factor of {measured.factor:.2f}.")
    stated, standard = None, class_standard(definition.name, definition.kind)
    if accuracy and not model.objection:
        in_doubt = is_doubtful(accuracy.cod, standard)
    else:
        stated = prior_values(jurisdiction.parcels.dictionary)
        is_loose = accuracy and is_doubtful(accuracy.prior_cods[0], standard)
        in_doubt = bool(stated and level and (level.is_borrowed or is_loose))
        if stated is None:
            reasons.append("The parcels have no prior values to keep.")
    if in_doubt:
        reasons.append("Every value in the class needs review.")
    reason = " ".join(filter(None, reasons))
    stated = stated and replace(stated, basis=reason)
    share = level.share if level else None
    return ClassChoice(definition, sales, model, stated, reason, share, in_doubt)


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
    elif sample is not None and transfers:
        decisions += screen_decisions(transfers, sample.definition, sample.own_screens, name)
    if spec and choice.model.calibration and not host:
        summary = f"Fitted a market model of {formatting.comma_list(spec.terms, 40)}"
        reason = "These describe the property, vary among the sales, and are known for the parcels."
        decisions.append(AutomaticDecision(DecisionTopic.MODEL, summary, reason, name))
    summary = "Valued by the market model" if choice.is_modeled else "Left unvalued"
    if choice.stated:
        summary = "Prior values brought up to market" if choice.prior_level else "Prior values kept"
    return [*decisions, AutomaticDecision(DecisionTopic.APPROACH, summary, choice.reason, name)]
