"""The standard's ranges, and the verdicts against them."""

import numpy as np
import pytest

from appraisal.errors import AppraisalError
from appraisal.ratios.estimates import IntervalEstimate, RatioEstimates, estimate_ratios
from appraisal.ratios.standard import RatioStandard, guess_property_class
from appraisal.ratios.statistics import RatioStatistics
from appraisal.ratios.verdicts import (
    FAILS,
    MEETS,
    NO_RANGE,
    TOO_FEW,
    check_intervals,
    check_point_estimates,
    overall_verdict,
    statistic_verdict,
)
from appraisal.serialization import from_data, to_data
from tests.support.ratios import simulate_sales

CUSTOM = RatioStandard(
    level=0.4, custom_ranges={"level": (0.95, 1.05), "cov": (0, 20)}, min_sales=60
)


@pytest.mark.parametrize(
    ("key", "estimate", "word", "remark"),
    [
        ("cod", (14, 12, 17), MEETS, ""),
        ("cod", (16, 14.9, 18), TOO_FEW, "Borderline"),
        ("cod", (17, 15.1, 19), FAILS, "Not uniform"),
        ("cod", (3, 2, 4), MEETS, "sales chasing"),
        ("cod", (9, 4, 22), TOO_FEW, "spans"),
        ("median", (0.85, 0.8, 0.89), FAILS, "too low"),
        ("prd", (1.1, 1.04, 1.2), FAILS, "Regressive"),
        ("prb", (-0.1, -0.14, -0.06), FAILS, "Regressive"),
        ("vei", (20, 11, 29), FAILS, "Progressive"),
        ("vei", (np.nan, np.nan, np.nan), TOO_FEW, ""),
        ("cov", (90, 80, 100), NO_RANGE, ""),
    ],
)
def test_a_statistic_fails_only_if_its_whole_interval_is_outside(key, estimate, word, remark):
    estimates = RatioEstimates(50, {key: IntervalEstimate(*estimate)})
    verdict = statistic_verdict(estimates, key, RatioStandard())
    assert verdict.word == word
    assert remark in verdict.remark


def test_the_cod_range_depends_on_the_class_and_the_edition():
    vacant = guess_property_class("Vacant lots")
    assert RatioStandard(property_class=vacant).range_for("cod") == (10, 20)
    assert RatioStandard(property_class=vacant, edition="2013").range_for("cod") == (5, 25)


def test_only_the_range_of_the_level_is_scaled_by_the_legal_level():
    assert (CUSTOM.range_for("mean"), CUSTOM.range_for("cov")) == ((0.38, 0.42), (0, 20))


def test_a_standard_is_stored_under_its_released_keys():
    data = to_data(CUSTOM)
    assert (data["fewest"], data["own"]["cov"]) == (60, [0, 20])
    assert from_data(RatioStandard, data) == CUSTOM


def test_there_is_no_verdict_on_fewer_sales_than_the_office_requires():
    assert overall_verdict(estimate_ratios(*simulate_sales(59))[0], CUSTOM).word == TOO_FEW


def test_a_group_too_small_for_the_vei_can_meet_on_level_and_cod():
    (estimates,) = estimate_ratios(*simulate_sales(19, noise=0.06))
    assert overall_verdict(estimates, RatioStandard()) == (MEETS, "On level and COD")
    checks = check_intervals(estimates, RatioStandard())
    assert (checks[0].verdict, checks[-1].name, checks[-1].verdict) == (MEETS, "VEI", TOO_FEW)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"level": 0.004}, "in percent"),
        ({"own": {"cod": (15, 5)}}, "low end"),
        ({"own": {"cod": (5, np.nan)}}, "low end"),
        ({"own": {"level": (0.36, 0.44)}}, "shares of the legal level"),
        ({"own": {"cdo": (1, 2)}}, "can be set only for"),
        ({"property_class": "agricultural", "edition": "2013"}, "Give your own"),
        ({"format_version": 2}, "newer release"),
    ],
)
def test_an_invalid_standard_is_refused(data, message):
    with pytest.raises(AppraisalError, match=message):
        from_data(RatioStandard, data)


@pytest.mark.parametrize(
    ("tilt", "failure_rate", "remarks"),
    [(0, (0, 0.01), set()), (-0.15, (0.97, 1), {"Regressive"}), (0.15, (0.97, 1), {"Progressive"})],
)
def test_planted_vertical_inequity_fails_and_fair_values_do_not(tilt, failure_rate, remarks):
    samples = estimate_ratios(*simulate_sales(200 * 400, tilt=tilt), np.repeat(np.arange(200), 400))
    standard = RatioStandard()
    failed = [overall_verdict(sample, standard).word == FAILS for sample in samples]
    assert failure_rate[0] <= np.mean(failed) <= failure_rate[1]
    verdicts = {statistic_verdict(s, key, standard) for s in samples for key in ("prb", "vei")}
    assert {remark for word, remark in verdicts if word == FAILS} == remarks


def test_a_models_point_estimates_are_placed_against_the_ranges_at_market_value():
    statistics = RatioStatistics(50, 0.8, 0.8, 0.8, cod=30, prd=1, prb=np.nan)
    verdicts = [check.verdict for check in check_point_estimates(statistics)]
    assert verdicts == ["Below range", "Above range", "Within range", "Not available"]
    lenient = RatioStandard(level=0.8, custom_ranges={"cod": (5, 40)})
    level, cod, *_ = check_point_estimates(statistics, lenient)
    assert (level.is_within_range, cod.is_within_range) == (False, True)
