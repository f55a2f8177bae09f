"""A town, King and two large counties, as files with the same names for their main columns."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from appraisal.sample_county.houses import make_houses
from appraisal.specification import specification_from_dict
from appraisal.tables.writers.xlsx import write_xlsx
from tests.support.real_data import real_data_path

# Sales, parcels, neighborhoods and columns. Only the rows differ between the last two.
MADE_UP = {
    "town": (200, 1_000, 4, 20),
    "tenth": (50_000, 200_000, 2_000, 150),
    "large": (500_000, 2_000_000, 2_000, 150),
}
ROLES = {"id": "parcel_id", "price": "sale_price", "date": "sale_date"}
TERMS = ["living_area", "lot_area ^ 0.75", "age(year_built)", "category(quality)", "baths"]
MODELS = {
    "plain": {"terms": TERMS},
    "levels": {"terms": [*TERMS, "category(neighborhood)"]},
    "groups": {"terms": TERMS, "group_by": "neighborhood"},
    "hybrid": {"terms": TERMS, "form": "hybrid"},
}
WORKBOOK_ROWS = 50_000  # a sheet of all 500,000 would unpack to more than may be read
_BLOCK = 100_000
_KING = {
    "id": "parcel_id",
    "price": "sale_price",
    "date": "sale_date",
    "zipcode": "neighborhood",
    "sqft_living": "living_area",
    "sqft_lot": "lot_area",
    "yr_built": "year_built",
    "grade": "quality",
    "bathrooms": "baths",
    "lat": "latitude",
    "long": "longitude",
}


def specification(model):
    return specification_from_dict(ROLES | MODELS[model])


def write_place(name, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for model in MODELS:
        (folder / f"{model}.toml").write_text(specification(model).as_toml())
    if name == "king":
        _write_king(folder)
    else:
        write_made_up(folder, *MADE_UP[name])


def write_workbook(folder):
    sales = pyarrow.csv.read_csv(folder / "sales.csv")[:WORKBOOK_ROWS]
    with (folder / "sales.xlsx").open("wb") as file:
        write_xlsx({"Sales": sales}, file)


def write_more_sales(folder):
    """As many again, at other prices."""
    text = pyarrow.csv.ConvertOptions(column_types={"parcel_id": pa.string()})
    sales = pyarrow.csv.read_csv(folder / "sales.csv", convert_options=text)
    at = sales.column_names.index("sale_price")
    more = sales.set_column(at, "sale_price", pc.add(sales["sale_price"], 100))
    pyarrow.csv.write_csv(more, folder / "more-sales.csv")


def _write_king(folder):
    """Its prior values are made up, and its parcels are the houses that sold."""
    sales = pd.read_csv(real_data_path("king/kc_house_data.csv"), dtype={"id": str}).rename(
        columns=_KING
    )
    noise = np.random.default_rng(0).lognormal(-0.1, 0.15, len(sales))
    sales["prior_value"] = (sales["sale_price"] * noise).round(-2)
    sales.to_csv(folder / "sales.csv", index=False)
    parcels = sales.drop_duplicates("parcel_id").drop(columns=["sale_price", "sale_date"])
    parcels.to_csv(folder / "parcels.csv", index=False)


def write_made_up(folder, sales, parcels, neighborhoods, columns, kinds=("sales", "parcels")):
    county = make_houses(parcels, sales)
    edges = np.quantile(county.parcels["latitude"], np.linspace(0, 1, neighborhoods + 1)[1:-1])
    names = pa.array([f"N{n:04}" for n in range(neighborhoods)])
    others = _other_columns(min(parcels, _BLOCK + 3), columns - county.sales.num_columns)
    for kind in kinds:
        table = getattr(county, kind)
        places = names.take(np.searchsorted(edges, table["latitude"]))
        table = table.set_column(table.column_names.index("neighborhood"), "neighborhood", places)
        with (folder / f"{kind}.csv").open("wb") as file:
            for first in range(0, len(table), _BLOCK):
                block = table[first : first + _BLOCK]
                more = others.take(np.asarray(block["parcel_id"].cast(pa.int64())) % len(others))
                both = pa.table(
                    block.columns + more.columns, block.column_names + more.column_names
                )
                options = pyarrow.csv.WriteOptions(include_header=not first, quoting_style="none")
                pyarrow.csv.write_csv(both, file, options)


def _other_columns(rows, count):
    """What fills an office's files: counts, areas, codes, flags, dates and mostly blank cells."""
    random = np.random.default_rng(1)

    def among(*words):
        return pa.array(words).take(random.integers(0, len(words), rows))

    def sparse(cells):
        return pc.if_else(random.random(rows) < 0.1, cells, None)

    kinds = [
        ("count", lambda: random.integers(0, 5, rows)),
        ("area", lambda: random.integers(0, 3_000, rows)),
        ("code", lambda: among(*"ABCDEFG")),
        ("flag", lambda: among("Y", "N")),
        ("extra", lambda: sparse(random.integers(1, 900, rows))),
        ("share", lambda: random.integers(0, 100, rows) / 100),
        ("kind", lambda: among(*(f"K{n}" for n in range(40)))),
        ("note", lambda: sparse(among("Permit open", "Owner called", "See the sketch"))),
        ("seen", lambda: sparse(np.datetime64("2015-01-01") + random.integers(0, 3_000, rows))),
    ]
    chosen = (kinds[at % len(kinds)] for at in range(count))
    return pa.table({f"{name}_{at}": make() for at, (name, make) in enumerate(chosen)})
