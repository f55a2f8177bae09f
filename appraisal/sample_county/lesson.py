"""Models 1 to 9 on the made-up county's houses, each with what it teaches."""

from dataclasses import dataclass, replace

from appraisal.approaches.regression.matrix import CONSTANT_NAME
from appraisal.dictionary.roles import Roles
from appraisal.formula.syntax import quote_column
from appraisal.sales.class_screen import ClassScreen
from appraisal.sales.screen_rules import CodesScreen
from appraisal.sales.valid_codes import UNQUALIFIED_REASON
from appraisal.sample_county import houses as truth
from appraisal.sample_county.generator import HOUSE_CODE
from appraisal.sample_county.records import VALUATION_DATE
from appraisal.specification import Specification

PARCEL_ROLES = Roles(
    id=("parcel_id",),
    neighborhood="neighborhood",
    latitude="latitude",
    longitude="longitude",
    prior_value="prior_value",
)
SALES_ROLES = replace(PARCEL_ROLES, price="sale_price", date="sale_date", validity="validity")
VALID_SALES = CodesScreen(column="validity", valid=("Valid",), reason=UNQUALIFIED_REASON)
HOUSES = ClassScreen(name="Houses", keep=f"property_class = '{HOUSE_CODE}'")


@dataclass(frozen=True)
class LessonStep:
    specification: Specification
    teaching: str


# Each step's name, the terms that it removes, the terms that it adds, and its teaching.
_STEPS: tuple[tuple[str, list[str], list[str], str], ...] = (
    (
        "Size",
        [],
        ["living_area"],
        "Start with the strongest single fact about a house: its size. Adjusted R² is the share "
        "of the differences in price that the model explains, and the SEE is its typical error. "
        "The rate for a square foot is too high, because size gets the credit for all that comes "
        "with it: better quality, more land, more baths.",
    ),
    (
        "Land",
        [],
        ["lot_area"],
        "Add the lot. Its t value is well above 2, so it belongs. The rate for living area falls "
        "a little: part of what looked like house was land.",
    ),
    (
        "Age",
        [],
        ["age(year_built)"],
        "Age is counted to the sale date while fitting and to the valuation date while valuing. "
        "Its rate is negative, as it should be: this is depreciation, in dollars a year. Always "
        "check that a sign makes sense before you trust a term.",
    ),
    (
        "Quality code",
        [],
        ["quality"],
        "Quality, coded 1 to 5, helps a great deal, but this is the wrong way to use it. As a "
        "number it makes the step from 1 to 2 worth the same as the step from 4 to 5. The "
        "negative constant is a symptom.",
    ),
    (
        "Quality binaries",
        ["quality"],
        ["category(quality, base=3)"],
        "Binaries give each grade its own amount, compared with the base grade, 3. The steps "
        "turn out to be far from equal: the top grades are worth much more than a straight line "
        "allowed.",
    ),
    (
        "Neighborhoods",
        [],
        ["category(neighborhood)"],
        "Location enters the same way: each neighborhood gets an amount, compared with the one "
        "that has the most sales. The quality amounts shrink, since good houses tend to stand in "
        "good neighborhoods.",
    ),
    (
        "Size by quality",
        ["living_area", "category(quality, base=3)"],
        ["rate(living_area, by=quality)"],
        "Good quality should add more to a large house than to a small one. So replace the single "
        "rate and the lump sums with a rate a square foot for each grade, as a cost manual does. "
        "The fit improves with no more coefficients than before.",
    ),
    (
        "Diminishing land",
        ["lot_area"],
        [f"lot_area ^ {truth.LAND_POWER}"],
        "A second acre is worth less than the first. Raising lot area to a power below 1 bends "
        "the line that way. The gain in R² is small, but it falls on the largest lots, whose "
        "owners would otherwise be overtaxed.",
    ),
    (
        "Garage, pool and baths",
        [],
        ["garage_spaces", "pool", "baths"],
        "Last come the features. The model now has the same terms as the formula that made up "
        "the houses, and what it cannot explain is mostly the noise in the prices. No further "
        "term can remove that, so this is the place to stop.",
    ),
)


def lesson_steps(houses: ClassScreen | None = HOUSES) -> list[LessonStep]:
    """Return the nine steps in order. `houses` selects the class; give None for `make_houses`."""
    steps: list[LessonStep] = []
    terms: list[str] = []
    for name, removed, added, teaching in _STEPS:
        position = terms.index(removed[0]) if removed else len(terms)
        terms[position:position] = added
        terms = [term for term in terms if term not in removed]
        spec = Specification(
            name=name,
            id=SALES_ROLES.id_expressions,
            price=quote_column(SALES_ROLES.price),
            date=SALES_ROLES.date_expression,
            valuation_date=VALUATION_DATE,
            screens=(VALID_SALES, houses) if houses else (VALID_SALES,),
            terms=tuple(terms),
        )
        steps.append(LessonStep(spec, teaching))
    return steps


def true_rates() -> dict[str, float]:
    """Return the rates that made the houses, by the names of the last model's coefficients."""
    return {
        CONSTANT_NAME: truth.CONSTANT,
        **{f"living_area × (quality = {grade})": r for grade, r in truth.AREA_RATES.items()},
        f"lot_area ^ {truth.LAND_POWER}": truth.LAND_RATE,
        "age(year_built)": truth.AGE_RATE,
        **{f"neighborhood = {name}": a for name, (a, _) in truth.NEIGHBORHOODS.items() if a},
        "garage_spaces": truth.GARAGE_RATE,
        "pool": truth.POOL_RATE,
        "baths": truth.BATH_RATE,
    }
