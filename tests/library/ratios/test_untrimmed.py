"""The untrimmed figures that stand beside trimmed ones, whichever rule did the trimming."""

import datetime as dt

import numpy as np
import pytest

from appraisal.ratios.sources import ValueSet
from appraisal.ratios.statistics import coefficient_of_dispersion
from appraisal.ratios.trimming import OutlierTrim
from appraisal.reports.change_blocks import before_and_after_table
from appraisal.reports.group_blocks import group_table
from tests.support.ratios import make_study, sales_context, simulate_town, town_context

TOWN = simulate_town()
TOWN.loc[::25, "assessed"] *= 2.5
OUTLIER_RULE = {"rule": "outliers", "measure": "ratio", "column": "assessed"}
SCREENED = {"screens": [OUTLIER_RULE]}
TRIMMINGS = [
    {"settings": SCREENED},
    {"trim": OutlierTrim(1.5)},
    {"settings": SCREENED, "trim": OutlierTrim(1.5)},
]


def cod(sales, column="assessed"):
    return coefficient_of_dispersion(sales[column].to_numpy(), sales.price.to_numpy())


@pytest.mark.parametrize("trimming", TRIMMINGS)
def test_the_untrimmed_figures_are_those_of_every_sale(trimming):
    study = make_study(TOWN, **trimming)
    assert study.overall.n < 600
    assert study.untrimmed == make_study(TOWN).overall
    assert f"and {cod(TOWN):.2f} untrimmed" in study.disclosure()


def test_an_outlier_rule_that_removes_nothing_adds_no_figures():
    study = make_study(simulate_town(), settings={"screens": [OUTLIER_RULE | {"multiple": 9}]})
    assert study.without_trimming is None
    assert "Nothing is trimmed" in study.disclosure()


def test_an_outlier_that_is_out_for_another_reason_is_not_put_back():
    chosen = {"rule": "sales", "sales": [{"parcel": "000025"}]}
    settings = {"screens": [OUTLIER_RULE, chosen], "keep": "nbhd <> 'East'"}
    study = make_study(TOWN, settings=settings, last_sale=dt.date(2024, 6, 30))
    sales = TOWN.query("nbhd != 'East' and pid != '000025' and sold <= '2024-06-30'")
    assert study.untrimmed == make_study(sales).overall


@pytest.mark.parametrize("as_of", [None, dt.date(2024, 1, 1)])
def test_outliers_are_adjusted_for_time_like_the_other_sales(as_of):
    time = {"time": {"method": "rate", "rate": 2}, "valuation_date": dt.date(2025, 1, 1)}
    study = make_study(TOWN, settings=SCREENED | time, as_of=as_of)
    whole = make_study(TOWN, settings=time, as_of=as_of)
    assert study.without_trimming.pairs.prices == pytest.approx(whole.pairs.prices)


def test_outliers_take_their_values_from_the_parcels():
    study = town_context(TOWN, 300, settings=SCREENED).study
    assert study.overall.n < 300
    assert study.untrimmed["cod"].point == pytest.approx(cod(TOWN[:300]))


@pytest.mark.parametrize("trimming", TRIMMINGS)
def test_each_group_has_its_untrimmed_cod_beside_its_cod(trimming):
    study = make_study(TOWN, **trimming)
    table = group_table(study, study.grouping("neighborhood"))
    column = table.headings.index("COD") + 1
    assert table.headings[column] == "COD, untrimmed"
    expected = [cod(sales) for _, sales in TOWN.groupby("nbhd")] + [cod(TOWN)]
    assert [row[column].value for row in table.rows_and_total] == pytest.approx(expected)


def test_an_outlier_goes_back_into_the_band_that_holds_its_size():
    study = make_study(TOWN, settings=SCREENED)
    bands = study.grouping("size")
    codes = np.searchsorted(bands.breaks, TOWN.living_area, "right")
    untrimmed = [group["cod"].point for group in study.untrimmed_by_group(bands)]
    assert untrimmed == pytest.approx([cod(sales) for _, sales in TOWN.groupby(codes)])


def test_a_group_of_only_outliers_does_not_shift_the_others():
    town = TOWN.assign(nbhd=TOWN.nbhd.mask(TOWN.index == 0, "Airport"))
    study = make_study(town, settings=SCREENED)
    groups = study.untrimmed_by_group(study.grouping("neighborhood"))
    assert [group.n for group in groups] == [199, 200, 200]


@pytest.mark.parametrize("trimming", TRIMMINGS)
def test_before_and_after_each_have_their_untrimmed_figures(trimming):
    context = sales_context(TOWN, earlier=ValueSet("prior", "prior_value"), **trimming)
    table = before_and_after_table(*context.before_and_after)
    row = next(row for row in table.rows if row[0].value == "COD")
    cells = {heading: cell.value for heading, cell in zip(table.headings, row, strict=True)}
    assert cells["Before, untrimmed"] == pytest.approx(cod(TOWN, "prior_value"))
    assert cells["After, untrimmed"] == pytest.approx(cod(TOWN))
