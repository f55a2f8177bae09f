"""The characteristics that matter most. They get two-way tables, and set likeness and noise."""

import numpy as np

from appraisal.approaches.market import priors
from appraisal.approaches.market.characteristics import Characteristic
from appraisal.approaches.market.posterior import Part
from appraisal.approaches.market.scales import is_guarded
from appraisal.arrays import FloatArray

_CHIEF = 12
_MATCHED = 8
_MOST_SIDE_LEVELS = 40
_NOISE_SHAPES = 2


class Traits:
    def __init__(self) -> None:
        self.sides: dict[Characteristic, Part] = {}
        self.sizes: dict[Part, float] = {}  # how much each side matters alone
        self.chief: dict[Characteristic, FloatArray] = {}  # with each slot's score
        self.likeness: dict[Characteristic, FloatArray] = {}

    def choose(self, effects: dict[Characteristic, FloatArray]) -> None:
        def weight(each: Characteristic) -> float:
            own = each.position.look(effects[each])
            return float(own.std() + np.abs(own - np.median(own)).mean())

        own = [each for each in effects if each.variable.role == "property"]
        ranked = sorted(own, key=weight, reverse=True)
        dated = [each for each in effects if each.variable.role == "time"]
        self.chief = {each: _scores(each, effects[each]) for each in ranked[:_CHIEF]}
        for each in [*self.chief, *dated]:
            self.add_side(each, effects[each])
        matched = [each for each in ranked if not _is_guarded(each)][:_MATCHED] + dated
        # In the tables' order, which is how the model reads a parcel's point.
        self.likeness = {each: _scores(each, effects[each]) for each in effects if each in matched}

    def add_side(self, each: Characteristic, effects: FloatArray) -> Part | None:
        variable = each.variable
        if each.stated or (variable.blank > _MOST_SIDE_LEVELS and not variable.knots):
            return None
        if (root := priors.side_root(variable, _scores(each, effects))).shape[1]:
            self.sides[each] = side = Part(each.position, [("two-way", root)])
            self.sizes[side] = float(each.position.look(effects).std())
        return self.sides.get(each)

    def noise_shapes(self) -> dict[Characteristic, FloatArray]:
        return {each: side.root[:, :_NOISE_SHAPES] for each, side in self.sides.items()}


def of_sales(scores: dict[Characteristic, FloatArray]) -> list[FloatArray]:
    return [each.position.look(own) for each, own in scores.items()]


def _scores(each: Characteristic, effects: FloatArray) -> FloatArray:
    """Where each slot lies: along its curve, or for a level, by its effect."""
    variable = each.variable
    if variable.knots:
        return np.append(priors.spacing(variable), [0, 0]).clip(-4, 4)
    return priors.standardised(effects, np.array(variable.sales)).clip(-4, 4)


def _is_guarded(each: Characteristic) -> bool:
    """Comparables that changed with size or grade could let a better property be worth less."""
    usual = each.variable.direction and is_guarded(each.variable)
    return bool(usual) or each.stated or each.options.ordered
