"""The factor that brings prior values to the market level."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from appraisal import AppraisalError
from appraisal.automatic import measure_trend_factor
from appraisal.dictionary import ColumnDefinition, Meaning
from appraisal.sales import SampleDefinition, screen_sales, select_screened
from appraisal.tables.frames import as_table


def sales_of(count, level=0.8, yearly_growth=0.0, noise=0.05, meaning=Meaning.PRIOR_VALUE):
    random = np.random.default_rng(1)
    years_ago = random.uniform(0, 3, count)
    market = random.uniform(150_000, 400_000, count)
    prices = market / (1 + yearly_growth) ** years_ago * random.lognormal(0, noise, count)
    dates = pd.Timestamp("2025-01-01") - pd.to_timedelta((365 * years_ago).round(), unit="D")
    table = as_table(pd.DataFrame({"price": prices, "date": dates, "old": level * market}))
    sample = SampleDefinition(
        price="price",
        date="date",
        valuation_date=dt.date(2025, 1, 1),
        columns=(ColumnDefinition(name="old", meaning=meaning),),
    )
    return select_screened(screen_sales(table, sample), sample)


def test_the_factor_is_of_the_market_at_the_valuation_date():
    measured = measure_trend_factor(sales_of(400, level=0.8, yearly_growth=0.1))
    assert measured.factor == pytest.approx(1.25, rel=0.02)
    assert "January 1, 2025" in measured.basis


def test_a_dozen_close_sales_are_enough():
    assert measure_trend_factor(sales_of(12, level=0.4)).factor == pytest.approx(2.5, rel=0.06)


def test_too_few_sales_are_refused():
    with pytest.raises(AppraisalError, match="there are 9"):
        measure_trend_factor(sales_of(9))


def test_sales_that_disagree_are_refused():
    with pytest.raises(AppraisalError, match="disagree"):
        measure_trend_factor(sales_of(14, noise=1))


def test_sales_without_prior_values_are_refused():
    with pytest.raises(AppraisalError, match="no prior values"):
        measure_trend_factor(sales_of(50, meaning=Meaning.MONEY))
