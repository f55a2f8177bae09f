"""The three ways of finding the market's trend, side by side on Seattle."""

import numpy as np

from appraisal.approaches.forms import calibrate
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Meaning
from appraisal.sales.sample import SampleDefinition
from appraisal.sales.selection import select_sales
from appraisal.specification import Specification
from appraisal.tables.column import Column
from appraisal.tables.readers.files import read_table
from appraisal.trends.adjustment import TIME_METHODS, TimeAdjustment
from appraisal.valuation.values import value
from benchmarks.measure import heading, row
from tests.support.real_data import real_data_path

ROLES = {"id": ("pinx",), "price": "sale_price", "date": "sale_date"}
TERMS = ("rate(tot_sf, by=bldg_grade)", "lot_sf ^ 0.5", "age", "wfnt", "category(area)")
CONTROLS = ("tot_sf", "lot_sf", "age", "bldg_grade", "use_type", "area")
AREA = ColumnDefinition(name="area", meaning=Meaning.DISTRICT, is_code=True)


def seattle_indexes():
    """The file has no assessed values, so a model of 2010's sales stands in for a roll."""
    sales = read_table(real_data_path("seattle/seattle_sales.csv"))
    roll = calibrate(sales, Specification(**ROLES, keep="year(sale_date) = 2010", terms=TERMS))
    values = value(roll.model, sales)["value"].to_numpy(float, na_value=np.nan)
    sales = sales.with_columns([Column("roll", "number", values)])
    settings = {"regression": {"columns": CONTROLS}, "ratio": {"value": "roll"}, "resales": {}}
    indexes = {}
    for method, more in settings.items():
        time = TimeAdjustment(method=method, **more)
        sample = SampleDefinition(**ROLES, columns=(AREA,), time=time)
        indexes[TIME_METHODS[method]] = select_sales(sales, sample).time_index
    return indexes


def main(folder):
    years = range(2010, 2017)
    heading("Seattle: factor for January of", "Sales or pairs", *map(str, years), "A month")
    for name, index in seattle_indexes().items():
        factors = [f"{index.factors[''][index.months.index(f'{y}-01')]:.3f}" for y in years]
        row(name, f"{index.observation_count:,}", *factors, f"{index.monthly_rate():.2f}%")
