import numpy as np
import pandas as pd
import pytest

from appraisal.sales.outlier_screen import OutlierScreen
from tests.support.screening import apply_all
from tests.support.tables import fit, houses


def valued_sales(rows=400, noise=0.06):
    """Houses whose prior values are within a few percent of their prices."""
    random = np.random.default_rng(2)
    sales = houses(rows).rename(columns={"area": "living_area"}).assign(use="Single family")
    sales["built"] = np.minimum(sales.built, 2005)
    sales["price"] = (sales.price * random.lognormal(0, 0.25, rows)).round()
    errors = np.exp(noise * random.uniform(-1.7, 1.7, rows))
    return sales.assign(total_value=(sales.price * errors).round())


def trimmed(sales):
    """Return the positions that the suggested rule on ratios excludes, or None if there is none."""
    rules = apply_all(sales)
    return next((rules[s] for s in rules if s.rule == "outliers" and s.measure == "ratio"), None)


def with_family_sale(sales, row=7):
    sales.loc[row, "price"] *= 0.4
    return sales


@pytest.mark.parametrize("level", [1, 0.5, 0.06])
def test_a_sale_far_from_its_prior_value_is_trimmed_at_any_assessment_level(level):
    sales = with_family_sale(valued_sales())
    assert trimmed(sales.assign(total_value=(sales.total_value * level).round())) == [7]


def test_a_thin_class_is_trimmed_around_its_own_level():
    sales = with_family_sale(valued_sales())
    sales.loc[:7, "use"] = "Two family"
    sales.loc[:7, "total_value"] *= 3
    assert trimmed(sales) == [7]


def test_a_class_of_one_sale_is_judged_with_the_rest():
    sales = with_family_sale(valued_sales())
    sales.loc[7, "use"] = "Two family"
    assert trimmed(sales) == [7]


def test_a_thin_year_in_a_fast_market_is_judged_at_its_own_level():
    sales = with_family_sale(valued_sales())
    sales.loc[:11, "sold"] = pd.date_range("2022-01-01", periods=12, freq="MS")
    sales.loc[:11, "price"] *= 0.55
    assert trimmed(sales) == [7]


def test_a_neighborhood_that_has_outrun_its_stale_values_is_kept():
    sales = with_family_sale(valued_sales())
    sales.loc[20:31, "nbhd"] = "Riverside"
    sales.loc[20:31, "price"] *= 2
    assert trimmed(sales) == [7]


def test_values_that_say_less_than_size_draw_no_rule_on_ratios():
    assert trimmed(with_family_sale(valued_sales(noise=1).assign(price=houses(400).price))) is None


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_a_sale_with_no_real_prior_value_is_kept(value):
    sales = with_family_sale(valued_sales())
    sales.loc[3, "total_value"] = value
    assert trimmed(sales) == [7]


def test_a_new_house_valued_as_a_lot_is_kept_but_a_lot_valued_as_a_house_is_not():
    sales = valued_sales()
    sales.loc[:99, "built"] = 2023
    sales.loc[1:99, "total_value"] *= 0.2
    sales.loc[0, "price"] *= 0.2
    assert trimmed(sales) == [0]


def test_a_house_with_no_improvement_value_is_kept():
    sales = with_family_sale(valued_sales())
    sales["building_value"] = (0.8 * sales.total_value).round()
    sales.loc[3, ["total_value", "building_value"]] = [40_000, 0]
    assert trimmed(sales) == [7]


def test_values_that_chased_most_sales_do_not_make_outliers_of_the_rest():
    sales = with_family_sale(valued_sales())
    sales.loc[100:, "total_value"] = sales.price + np.resize([-100, 0, 100], 400)
    assert trimmed(sales) == [7]


def test_no_more_than_a_tenth_are_trimmed_and_the_farthest_go_first():
    sales = valued_sales()
    sales.loc[:29, "total_value"] *= 2
    sales.loc[30:49, "total_value"] *= 9
    sales.loc[50:69, "total_value"] /= 9
    assert trimmed(sales) == list(range(30, 70))


def test_an_unusual_price_with_a_usual_ratio_is_kept():
    sales = with_family_sale(valued_sales())
    sales.loc[3, ["price", "total_value"]] *= 12
    assert [rows for screen, rows in apply_all(sales).items() if screen.rule == "outliers"] == [[7]]


def test_a_rule_without_the_new_keys_keeps_its_text():
    screen = OutlierScreen(measure="ratio", column="av", by="nbhd")
    text = "av ÷ price is over 3 interquartile ranges out, in logs, within its nbhd"
    assert screen.describe() == text


def test_a_model_says_how_many_sales_were_trimmed_before_it_was_tested():
    rule = OutlierScreen(measure="ratio", column="total_value")
    notes = fit(with_family_sale(valued_sales()), "living_area", screens=[rule]).results.notes
    assert any("left out 1 sale, or 0.2%" in note and "other 399" in note for note in notes)
