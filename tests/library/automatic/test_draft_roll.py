"""From raw files to a draft roll, on a made-up county."""

import datetime as dt
from functools import cache

import numpy as np
import pandas as pd
import pytest

from appraisal import AppraisalError
from appraisal.automatic import DecisionTopic, roll_summary
from appraisal.roll import BuildingRule
from tests.support.five_classes import draft_roll, make_county


@cache
def usual_roll():
    parcels, sales, _ = make_county()
    return draft_roll(sales, parcels)


def values_of(roll):
    return roll.values.to_pandas()


def choice_of(roll, name):
    return next(choice for choice in roll.choices if choice.definition.name == name)


def with_sales_of(parcels, sales, use, count):
    """Return the sales, with only so many of one class."""
    ids = parcels["parcel_id"][parcels["property_class"] == use]
    return sales.drop(sales.index[sales["parcel_id"].isin(ids)][count:])


def test_every_parcel_gets_a_row_in_the_files_order():
    parcels, _, _ = make_county()
    values = values_of(usual_roll())
    assert values["parcel_id"].tolist() == parcels["parcel_id"].tolist()
    assert values["value"].notna().all()


@pytest.mark.parametrize("name", ["Houses", "Condominiums"])
def test_homes_are_valued_at_market(name):
    values = values_of(usual_roll())
    ratios = (values["value"] / make_county()[2])[values["class"] == name]
    assert ratios.median() == pytest.approx(1, abs=0.04)
    assert ratios.std() < 0.08


@pytest.mark.parametrize("name", ["Commercial", "Exempt"])
def test_a_class_without_enough_sales_keeps_its_prior_values_and_says_why(name):
    values = values_of(usual_roll())
    rows = values[values["class"] == name]
    assert rows["value"].tolist() == make_county()[0]["total_value"][rows.index].tolist()
    assert set(rows["approach"]) == {"prior value"}
    assert rows["reason"].notna().all()


def test_every_decision_has_a_reason():
    decisions = usual_roll().decisions
    assert {decision.topic for decision in decisions} > {DecisionTopic.JOIN, DecisionTopic.MODEL}
    assert all(len(decision.reason) > 5 for decision in decisions)


def test_no_model_reads_an_id_or_a_value():
    used = {column.name for column in roll_summary(usual_roll()).columns if column.used}
    assert "living_area" in used
    assert not used & {"parcel_id", "sale_price", "total_value", "land_value"}


def test_without_prior_values_a_thin_class_is_unvalued_with_the_reason():
    parcels, sales, _ = make_county()
    values = values_of(draft_roll(sales, parcels.drop(columns=["total_value", "land_value"])))
    rows = values[values["class"] == "Commercial"]
    assert set(rows["status"]) == set(rows["approach"]) == {"unvalued"}
    assert rows["reason"].str.contains("usable sale").all()


def test_a_thin_class_of_homes_is_pooled_with_the_houses():
    parcels, sales, _ = make_county()
    roll = draft_roll(with_sales_of(parcels, sales, "Condominium", 20), parcels)
    choice = choice_of(roll, "Condominiums")
    assert (choice.definition.pooled_with, choice.sales, choice.is_modeled) == ("Houses", 20, True)


def test_a_class_of_homes_with_almost_no_sales_is_not_pooled():
    parcels, sales, _ = make_county()
    roll = draft_roll(with_sales_of(parcels, sales, "Condominium", 3), parcels)
    assert choice_of(roll, "Condominiums").approach == "prior value"


def test_a_poor_model_gives_way_to_the_prior_values():
    parcels, sales, _ = make_county(prior_noise=0.03)
    random = np.random.default_rng(0)
    parcels["living_area"] *= random.lognormal(0, 1, len(parcels)).round(2)
    choice = choice_of(draft_roll(sales, parcels.drop(columns="neighborhood")), "Houses")
    assert choice.model.calibration and choice.approach == "prior value"


def test_a_class_whose_sales_are_unlike_its_parcels_keeps_its_prior_values():
    parcels, sales, _ = make_county(sold=0.4)
    unsold = ~parcels["parcel_id"].isin(sales["parcel_id"])
    parcels.loc[unsold & (parcels["property_class"] == "Vacant land"), "lot_sqft"] *= 40
    choice = choice_of(draft_roll(sales, parcels), "Vacant land")
    assert choice.approach == "prior value"
    assert "do not represent" in choice.reason


def test_ids_that_lost_their_zeros_are_repaired():
    parcels, sales, _ = make_county()
    roll = draft_roll(sales.astype({"parcel_id": int}), parcels)
    assert values_of(roll)["value"].equals(values_of(usual_roll())["value"])


def test_sales_after_the_valuation_date_change_nothing():
    parcels, sales, _ = make_county()
    date = dt.date(2024, 1, 1)
    earlier = sales[sales["sale_date"] <= pd.Timestamp(date)]
    resales = earlier.assign(sale_date=pd.Timestamp("2024-01-15"), sale_price=5_000_000)
    with_later = draft_roll(pd.concat([sales, resales]), parcels, date)
    assert with_later.values["value"] == draft_roll(earlier, parcels, date).values["value"]


def test_a_column_that_only_the_sales_have_is_not_used():
    parcels, sales, _ = make_county()
    sales["fireplaces"] = np.resize([0, 1, 2], len(sales))
    roll = draft_roll(sales, parcels)
    assert "fireplaces" not in choice_of(roll, "Houses").model.specification.terms


def test_sales_with_no_id_or_class_are_taken_for_the_main_class():
    parcels, sales, _ = make_county()
    houses = sales.merge(parcels[parcels["property_class"] == "Single family"])
    roll = draft_roll(houses.drop(columns=["parcel_id", "property_class"]), parcels)
    assert [choice.definition.name for choice in roll.choices if choice.is_modeled] == ["Houses"]


def test_a_parcel_with_two_buildings_has_one_row():
    parcels, sales, _ = make_county()
    second = parcels[parcels["property_class"] == "Single family"][:5].assign(living_area=400)
    assert len(draft_roll(sales, pd.concat([parcels, second])).values) == len(parcels)


def test_a_file_with_no_sales_keeps_its_prior_values():
    parcels, _, _ = make_county(200)
    assert values_of(draft_roll(parcels))["value"].tolist() == parcels["total_value"].tolist()


def test_a_file_with_no_prices_and_no_values_is_refused():
    parcels, _, _ = make_county(200)
    with pytest.raises(AppraisalError, match="sale price"):
        draft_roll(parcels.drop(columns=["total_value", "land_value"]))


@pytest.mark.parametrize("seed", range(12))
def test_any_few_columns_and_rows_give_a_roll_with_no_absurd_value(seed):
    random = np.random.default_rng(seed)
    parcels, sales, truth = make_county(int(random.choice([3, 40, 400])), sold=0.99, seed=seed)
    both = parcels.merge(sales, how="left")
    kept = [name for name in both if name == "sale_price" or random.random() < 0.6]
    ratios = (values_of(draft_roll(both[kept]))["value"] / truth).dropna()
    assert ratios.empty or 0.7 < ratios.median() < 1.3


@cache
def fractional_values():
    parcels, sales, truth = make_county(prior_level=0.35, prior_noise=0.05)
    return values_of(draft_roll(sales, parcels)).assign(truth=truth)


def test_prior_values_at_a_fraction_of_market_are_brought_up_to_it():
    values = fractional_values()
    medians = (values["value"] / values["truth"]).groupby(values["class"]).median()
    assert medians.to_numpy() == pytest.approx(1, abs=0.06)


def test_prior_values_at_a_fraction_of_market_do_not_make_every_house_a_large_change():
    houses = fractional_values().query("`class` == 'Houses'")
    assert (houses["status"] == "ok").mean() > 0.9


def test_a_level_that_is_taken_from_another_class_needs_review():
    assert set(fractional_values().query("`class` == 'Exempt'")["status"]) == {"review"}


def test_a_sale_whose_date_cannot_be_read_is_left_out_and_counted():
    parcels, sales, _ = make_county()
    sales["sale_date"] = sales["sale_date"].dt.strftime("%Y-%m-%d")
    sales.loc[3:5, "sale_date"] = "see deed"
    roll = draft_roll(sales, parcels)
    assert choice_of(roll, "Houses").is_modeled
    assert any(decision.summary.startswith("Left out 3:") for decision in roll.decisions)


def test_files_that_identify_parcels_differently_are_still_valued():
    parcels, sales, _ = make_county()
    sales = sales.merge(parcels)
    ids = sales.pop("parcel_id")
    roll = draft_roll(sales.assign(block=ids.str[:7], lot=ids.str[7:]), parcels)
    assert choice_of(roll, "Houses").is_modeled and roll.values["value"].null_count == 0


def test_a_class_that_the_sales_code_differently_is_matched_by_its_kind():
    parcels, sales, _ = make_county()
    sales = sales.merge(parcels).drop(columns="parcel_id")
    sales["property_class"] = sales["property_class"].replace({"Single family": "House"})
    houses = values_of(draft_roll(sales, parcels)).query("`class` == 'Houses'")
    assert ((houses["approach"] == "market model") & (houses["status"] == "ok")).mean() > 0.85


def test_loose_prior_values_that_are_brought_up_to_market_need_review():
    parcels, sales, _ = make_county(prior_level=0.5)
    sales["sale_price"] *= np.random.default_rng(0).lognormal(0, 0.42, len(sales))
    houses = values_of(draft_roll(sales.round({"sale_price": 0}), parcels)).query(
        "`class` == 'Houses'"
    )
    assert set(houses["approach"]) == {"trended prior value"}
    assert set(houses["status"]) == {"review"}


def with_second_rows(**changes):
    """Return a file of sold parcels, in which the first 20 have a smaller second row."""
    parcels, sales, _ = make_county()
    sold = sales.merge(parcels[parcels["property_class"] == "Single family"])
    return pd.concat([sold, sold[:20].assign(living_area=600, **changes)])


def test_a_resale_is_not_taken_for_a_second_building():
    file = with_second_rows(sale_date=pd.Timestamp("2012-05-01"), sale_price=90_000)
    roll = draft_roll(file)
    assert roll.plan.rules.building_rule is BuildingRule.LARGEST_ONLY
    assert len(roll.values) == file["parcel_id"].nunique()


def test_rows_that_share_their_last_sale_are_buildings():
    assert draft_roll(with_second_rows()).plan.rules.building_rule is BuildingRule.ADD_AREA


def test_a_use_code_takes_condominiums_and_lots_out_of_a_residential_class():
    parcels, sales, _ = make_county()
    use = parcels["property_class"]
    is_residential = ~use.isin(["Commercial", "Exempt"])
    parcels["use_code"] = use.where(is_residential)
    parcels["property_class"] = use.mask(is_residential, "Residential")
    assert values_of(draft_roll(sales, parcels))["class"].equals(values_of(usual_roll())["class"])
