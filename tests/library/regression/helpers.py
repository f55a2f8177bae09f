"""Made-up sales whose true model is known, and other things that the regression tests share."""

import numpy as np

from appraisal.specification import read_specification
from tests.support.real_data import real_spec_path
from tests.support.tables import houses

TRUE_MODEL = ["rate(area, by=grade)", "lot"]  # of the prices in houses()


HYBRID_TERMS = (
    {"term": "area", "part": "building"},
    {"term": "category(grade, base=2)", "part": "building factor"},
    {"term": "age(built)", "part": "building factor"},
    {"term": "lot ^ 0.5", "part": "land"},
    {"term": "view", "part": "land factor"},
    {"term": "pool", "part": "other"},
    {"term": "category(nbhd, base='North')", "part": "general factor"},
)


TRUE_RATES = [
    15_000,
    110,
    np.log(0.8),
    np.log(1.35),
    -0.006,
    450,
    np.log(1.6),
    12_000,
    np.log(1.25),
    np.log(0.85),
]


def hybrid_value(b, homes):
    """Return each home's value and land value, by the formula written out independently."""
    grade = np.select([homes.grade == 1, homes.grade == 3], [b[2], b[3]])
    place = np.exp(np.select([homes.nbhd == "East", homes.nbhd == "South"], [b[8], b[9]]))
    building = b[1] * homes.area * np.exp(grade + b[4] * (homes.sold.dt.year - homes.built))
    land = b[5] * homes.lot**0.5 * np.exp(b[6] * homes.view)
    return place * (building + land + b[0] + b[7] * homes.pool), place * land


def hybrid_sales(size=2000, noise=0.05):
    random = np.random.default_rng(5)
    homes = houses(size).assign(
        view=(random.random(size) < 0.2) * 1, pool=(random.random(size) < 0.2) * 1
    )
    return homes.assign(price=hybrid_value(TRUE_RATES, homes)[0] * random.normal(1, noise, size))


def coefficients(run):
    return [c.b for c in run.results.coefficients]


def ames_spec(number):
    return read_specification(real_spec_path(f"ames-{number}").read_bytes())
