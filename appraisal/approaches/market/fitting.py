"""Calibrating a market model: location first, then the characteristics, then what is left."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.basis import basis_of
from appraisal.approaches.market import comparables, priors
from appraisal.approaches.market.characteristics import Characteristic, characteristics_of, derived
from appraisal.approaches.market.constraints import Slope, held_within
from appraisal.approaches.market.effects import Ladder
from appraisal.approaches.market.equity import least_stretch
from appraisal.approaches.market.feature_screening import sifted
from appraisal.approaches.market.interactions import likeliest
from appraisal.approaches.market.key_features import Traits, of_sales
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.posterior import (
    Crossing,
    Part,
    Posterior,
    Unknowns,
    Variances,
    fit_parts,
)
from appraisal.approaches.market.residual_model import Misses
from appraisal.approaches.market.scales import is_numbered_rating
from appraisal.approaches.market.spatial_terms import Ground
from appraisal.approaches.market.tables import trend_in
from appraisal.arrays import FloatArray
from appraisal.progress import Progress, no_progress
from appraisal.sales.selection import Selection
from appraisal.specification import Specification
from appraisal.tables.dates import date_of

_TWO_WAYS = 30
_SALES_A_TWO_WAY = 40
_LEAST_FREEDOM = 0.7  # of a two-way table that is kept
_SUBTOTAL_PARTNERS = 2
# Fitting the tables takes up some of what neighbours share, so the likelihood finds too little.
_SHARED_GAIN = 1.7
_MOST_LEAN = 0.05
_REVERSED = -2.5  # the t of a rating in which 1 is the best


class Fit:
    def __init__(
        self, sales: Selection, spec: Specification, progress: Progress = no_progress
    ) -> None:
        self.sales, self.spec, self.y = sales, spec, np.log(sales.price)
        self.ladder = Ladder(float(np.median(self.y)), len(sales))
        self.traits = Traits()
        self.notes: list[str] = []
        self.freedom: dict[Unknowns, float] = {}  # effective degrees
        self._parts: dict[Characteristic, Part] = {}
        self._directions: dict[Characteristic, int] = {}
        self._variances: Variances = {}
        telling, idle = sifted(sales, spec)
        if idle:
            self.notes.append(
                f"The sales show no effect on price of {formatting.pluralize(len(idle), 'column')}, which "
                f"got no table: {formatting.comma_list(idle, 12)}. To give one a table in any case, set "
                "its direction in Refine."
            )
        listed = [self._add(each) for each in characteristics_of(telling, sales.scope())]
        self.ground = Ground(spec, sales.scope(), listed)
        self.misses = Misses(self.ground.order, 0.4 * float(self.y.std()))
        progress(0.1, "Learning the location factor")
        left = self._learn_location()
        progress(0.5, "Learning the tables")
        self._learn_characteristics(left)
        self._learn_subtotal()
        self.residuals = self.y - self.ladder.total()
        self._learn_noise(self.residuals)
        self.model = self._model()

    def _add(self, each: Characteristic) -> Characteristic:
        roots = priors.one_way_roots(each.variable)
        # A table with a stated factor must be free to reach it.
        self._parts[each] = Part(each.position, roots, 1e-3 if each.stated else 1e-10)
        self._directions[each] = each.variable.direction
        return each

    def _having(self, *roles: str) -> dict[Characteristic, Part]:
        return {each: part for each, part in self._parts.items() if each.variable.role in roles}

    def _solve(self, parts: Sequence[Unknowns], shift: FloatArray | float = 0) -> Posterior:
        target = self.y - self.ladder.total() - shift
        found = fit_parts(parts, target, self.misses, self._variances)
        self.freedom |= found.freedom
        return found

    def _left_by(self, found: Posterior) -> FloatArray:
        return self.y - self.ladder.total() - found.fitted(len(self.y))

    def _learn_noise(self, residuals: FloatArray) -> None:
        shapes = {each: own.T for each, own in self.traits.noise_shapes().items()}
        self.misses.learn_noise(residuals, np.vstack([0 * residuals, *of_sales(shapes)])[1:])

    def _points(self, subtotal: FloatArray) -> FloatArray:
        return self.ground.points(
            [*of_sales(self.traits.likeness), subtotal / comparables.SUBTOTAL_UNIT]
        )

    def _learn_location(self) -> FloatArray:
        """Settles the price level of every place. Returns what the one-way tables leave."""
        ground = self.ground
        found = self._solve([*self._parts.values(), *ground.parts])
        self._learn_noise(left := self._left_by(found))
        effects = {each: found.effects(part) for each, part in self._parts.items()}
        self.traits.choose(effects)
        self._turn_reversed_ratings(found)
        if self.spec.location == "comparables":
            own = of_sales({each: effects[each] for each in self._having("property")})
            points = self._points(sum(own, 0 * left))
            self.misses.share_among(points, comparables.searched(points))
            self.misses.learn_covariance(left, found.draws, 2)
            ground.look_around(of_sales(self.traits.chief))
        elif self.spec.location == "areas" and ground.on_map:
            surface = ground.on_map.position.look(found.effects(ground.on_map))
            self._add(ground.divide(surface + left / 2))
        self._learn_noise(left)
        located = self._having("neighbourhood", "area")
        found = held_within(self._solve([*self._parts.values(), *ground.parts]), [], located)
        left = self._left_by(found)
        for each, part in located.items():
            self.ladder.add_place(each, found.effects(part))
        for part in ground.parts:
            self.ladder.add_on_map(part, found.effects(part))
        if np.ptp(level := self.ladder.price_level()) > 0.01:
            each = self._add(derived("Price level", "price level", level))
            self.traits.add_side(each, each.variable.slot_values)
        return left

    def _turn_reversed_ratings(self, found: Posterior) -> None:
        for each, part in self._having("property").items():
            variable = each.variable
            assumed = variable.direction and not each.options.order
            if assumed and is_numbered_rating(variable) and found.t(part) < _REVERSED:
                self._directions[each] = -1
                self.notes.append(
                    f"In these sales a lower {variable.title} is the better one, so its table is "
                    "held falling."
                )

    @property
    def _lean(self) -> FloatArray:
        """The value with the least expected percentage miss lies this far below the mean log."""
        lean: FloatArray = np.minimum(self.misses.variance * self.misses.relative, _MOST_LEAN)
        return lean

    def _learn_characteristics(self, left: FloatArray) -> None:
        own = self._having("property", "time", "price level")
        most = min(_TWO_WAYS, len(self.y) // _SALES_A_TWO_WAY)
        crossings = likeliest(self.traits.sizes, *self.misses.left_out(left), most)
        found = self._solve([*own.values(), *crossings])
        self.misses.learn_covariance(left := self._left_by(found), found.draws, 2)
        self._learn_noise(left)
        free = self._solve([*own.values(), *self._worth_keeping(found)], self._lean)
        slopes = {
            each: Slope(sign, part, self.traits.sides.get(each), np.zeros(each.variable.blank - 1))
            for each, part in own.items()
            if (sign := self._directions[each])
        }
        found = held_within(free, list(slopes.values()), own)
        for each, slope in slopes.items():
            moves = each.position.look(free.effects(slope.part) - found.effects(slope.part))
            if moves.std() > 0.03 and not each.stated:
                self.notes.append(
                    f"The table for {each.variable.title} is held "
                    f"{'rising' if slope.direction > 0 else 'falling'}, though the sales pull "
                    "against that. Check how it is coded, or let it go either way."
                )
        self._keep(found, own, self.traits.sides)
        self.ladder.hold(self._directions)

    def _worth_keeping(self, found: Posterior) -> list[Crossing]:
        return [each for each in found.crossings if self.freedom.pop(each) >= _LEAST_FREEDOM]

    def _keep(
        self, found: Posterior, own: dict[Characteristic, Part], sides: dict[Characteristic, Part]
    ) -> None:
        self.ladder.constant += found.constant
        for each, part in own.items():
            self.ladder.add(each, found.effects(part))
        owners = {side: each for each, side in sides.items()}
        for crossing in found.crossings:
            grid = crossing.grid(found.of(crossing))
            self.ladder.add_two_way(owners[crossing.first], owners[crossing.second], grid)

    def _learn_subtotal(self) -> None:
        """Amounts add up in dollars where factors multiply, so the subtotal gets tables too."""
        sides = dict(self.traits.sides)
        partners = [each for each in sides if each.variable.role != "property"]
        free = [each for each in sides if each not in partners and not self._directions[each]]
        subtotal = self._add(derived("Subtotal", "subtotal", self.ladder.subtotal()))
        part, variable = self._parts[subtotal], subtotal.variable
        side, crossings = self.traits.add_side(subtotal, variable.slot_values), []
        if side and len(self.y) > 10 * _SALES_A_TWO_WAY:
            # Measured from the typical property, so that the other tables, and the subtotal, stand.
            root = side.root - side.root[variable.typical]
            sides[subtotal] = side = Part(side.position, [("two-way", root)])
            crossings = [Crossing(side, sides[e]) for e in partners + free[:_SUBTOTAL_PARTNERS]]
        kept = self._worth_keeping(self._solve([part, *crossings], self._lean))
        floors = (comparables.LEAST_SUBTOTAL_SLOPE - 1) * np.diff(variable.knots)
        found = held_within(
            self._solve([part, *kept], self._lean), [Slope(1, part, side, floors)], {}
        )
        self._keep(found, {subtotal: part}, sides)
        self.misses.move_to(self._points(subtotal.position.look(variable.slot_values)))

    def _model(self) -> MarketModel:
        sales, spec, ladder, misses = self.sales, self.spec, self.ladder, self.misses
        # Centred, or every pool of comparables would make up the same small shortfall.
        ladder.constant += (
            shortfall := float(np.average(self.residuals, weights=1 / misses.noise))
        )
        self.residuals -= shortfall
        values = self.y - misses.left_out(self.residuals)[0]
        effects = values - ladder.constant - ladder.time()
        stretch = least_stretch(np.exp(values), effects, sales.price) if spec.equity else 0
        level = float(np.median(self.y - values - stretch * effects))
        noise = misses.noise_by(self.traits.noise_shapes())
        tables, two_ways = ladder.tables(
            misses.variance, self._directions, noise, self.traits.likeness
        )
        return MarketModel(
            specification=spec,
            valuation_date=None if sales.valuation_day is None else date_of(sales.valuation_day),
            basis=replace(basis_of(sales, spec, True), trend=trend_in(tables, sales)),
            base=float(np.exp(ladder.constant + level)),
            tables=tables,
            two_ways=two_ways,
            surface=self.ground.settled(ladder.on_map),
            areas=self.ground.areas,
            bank=self._bank(),
            noise=misses.variance,
            stretch=stretch,
        )

    def _bank(self) -> comparables.Bank | None:
        sales, ground, misses = self.sales, self.ground, self.misses
        if misses.covariance is None:
            return None
        about = {
            "key": ground.keys,
            "parcel": sales.labels,
            "date": pa.array(sales.days, from_pandas=True).cast(pa.int32()).cast(pa.date32()),
            "price": sales.price,
            "miss": self.residuals,
            "noise": misses.noise,
        } | ({"setting": self.ladder.on_map[ground.around]} if ground.around else {})
        covariance, placed = misses.covariance.sharing(_SHARED_GAIN), ground.placed
        return comparables.Bank.of(
            covariance, ground.unit, pa.table(about).filter(placed), misses.points[placed]
        )
