"""Small made-up tables, and shortcuts to fit models to them."""

import numpy as np
import pandas as pd

from appraisal.approaches.forms import calibrate
from appraisal.sales.selection import select_sales
from appraisal.specification import specification_from_dict
from appraisal.tables.frames import as_table
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.files import read_table


def table(text, **options):
    """Read a table from delimited text."""
    return read_table(text.encode(), ReadOptions(**options))


def column(*cells, name="x", **options):
    """Read one column with these cells, as it would be read from a CSV file."""
    rows = "".join(f'r{index},"{cell}"\n' for index, cell in enumerate(cells))
    return table(f"key,{name}\n{rows}", **options).column(name)


def houses(size=120, seed=0):
    """Return sales whose prices are linear in area, grade and lot size, with noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "pid": [f"{n:06}" for n in range(size)],
            "sold": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 700, size), "D"),
            "area": random.integers(700, 3500, size).astype(float),
            "lot": random.integers(2000, 30_000, size).astype(float),
            "built": random.integers(1920, 2020, size),
            "grade": np.resize([1, 2, 2, 3], size),
            "nbhd": np.resize(["East", "North", "North", "South", "North"], size),
        }
    )
    signal = 40_000 + frame.area * (50 + 20 * frame.grade) + 2 * frame.lot
    return frame.assign(price=(signal + random.normal(0, 12_000, size)).round())


def houses_and_vacant_lots(size=600):
    """Return sales with land at $4 a foot. Every fourth is vacant, with no area, year or grade."""
    names = {"area": "living_area", "lot": "lot_area", "built": "year_built"}
    sales = houses(size).rename(columns=names).assign(grade=np.resize([1.0, 2, 3], size))
    is_vacant = sales.index % 4 == 0
    building = sales.living_area * (70 + 20 * sales.grade) * 0.995 ** (2024 - sales.year_built)
    sales.loc[is_vacant, ["living_area", "year_built", "grade"]] = [0, 0, np.nan]
    value = 20_000 + 4 * sales.lot_area + building.mask(is_vacant, 0)
    return sales.assign(
        property_class=np.where(is_vacant, "Vacant land", "House"),
        price=(value * np.random.default_rng(1).lognormal(0, 0.05, size)).round(),
    )


def fit(sales, *terms, **settings):
    """Calibrate a model with these terms."""
    return calibrate(sales, make_specification(*terms, **settings))


def make_specification(*terms, **settings):
    """Return a specification with the roles of the columns in houses()."""
    roles = {"price": "price", "id": "pid", "date": "sold"}
    return specification_from_dict(roles | settings | {"terms": list(terms or ["0"])})


def select_sample(sales, **settings):
    """Return the sales that a specification with these settings would use."""
    return select_sales(as_table(sales), make_specification(**settings))
