"""A market model of a file that has no parcel id."""

import numpy as np
import pytest

from appraisal.approaches.model_file import dump_model, load_model
from tests.support.market import SALES, estimate, fit_market, market_run, values

SALES_WITHOUT_ID = SALES.drop(columns="pid")
NO_MAP = {"latitude": None, "longitude": None}


def comparable_rows(model, parcels):
    """Return the names, such as "Row 2", of the first parcel's comparable sales."""
    return [sale.parcel for sale in estimate(model, parcels.assign(pid="A")).first_comparables]


def own_name(run):
    return run.sales.parcel[0]


def test_it_is_as_accurate_as_a_model_with_an_id():
    cod = fit_market(SALES_WITHOUT_ID, id=[]).results.cross_validated.ratios.cod
    assert cod == pytest.approx(market_run().results.cross_validated.ratios.cod, abs=0.15)


def test_a_note_says_what_it_costs():
    notes = fit_market(SALES_WITHOUT_ID[:200], id=[]).results.notes
    assert any("each row counts as a different parcel" in note for note in notes)


@pytest.mark.parametrize(
    ("decimals", "settings"), [(6, {}), (2, {}), (6, NO_MAP)], ids=["points", "blocks", "no map"]
)
def test_a_rows_own_sale_is_not_a_comparable_in_any_order_of_the_file(decimals, settings):
    sales = SALES_WITHOUT_ID[:400].round({"lat": decimals, "lon": decimals})
    run = fit_market(sales, id=[], **settings)
    model = load_model(dump_model(run.model))
    comparables = comparable_rows(model, sales[:1].drop(columns=["price", "sold"]))
    assert own_name(run) not in comparables and len(comparables) > 50
    assert np.array_equal(values(model, sales[::-1])[::-1], values(model, sales))


def test_a_parcel_is_known_by_its_coordinates_after_an_addition():
    run = fit_market(SALES_WITHOUT_ID[:400], id=[])
    enlarged = SALES_WITHOUT_ID[:1].eval("living_area = living_area + 300")
    assert own_name(run) not in comparable_rows(run.model, enlarged)
    assert own_name(run) in comparable_rows(run.model, enlarged.eval("lat = lat + 0.0001"))


def test_units_at_one_point_are_comparables_of_one_another():
    sales = SALES_WITHOUT_ID[:400].round({"lat": 2, "lon": 2})
    sales.loc[1, ["lat", "lon"]] = sales.loc[0, ["lat", "lon"]]
    run = fit_market(sales, id=[])
    assert run.sales.parcel[1] in comparable_rows(run.model, sales[:1])
