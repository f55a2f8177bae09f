from dataclasses import astuple

import assesspy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appraisal.ratios.ranges import standings
from appraisal.ratios.statistics import ratio_statistics
from appraisal.ratios.study import ratio_study
from appraisal.tables.reading import read_table
from tests.support.real_data import real


@pytest.mark.parametrize(
    ("name", "cod", "prd", "prb"),
    [
        ("1_1", 29.8, 0.98, 0.232),
        ("1_4", 14.5, 0.98, 0.135),
        ("d_1", 7.5, 1.027, -0.120),
        ("d_2", 7.8, 1.056, -0.011),
    ],
)
def test_the_iaao_example_tables(name, cod, prd, prb):
    found = ratio_study(
        read_table(real(f"ratio/iaao_table_{name}.csv")), "estimate", "sale_price"
    ).overall
    assert (round(found.cod, 1), round(found.prd, len(str(prd)) - 2), round(found.prb, 3)) == (
        cod,
        prd,
        prb,
    )


def test_the_iaao_54_sale_example():
    found = ratio_study(
        read_table(real("ratio/iaao_54_sales.csv")), "assessed", "sale_price"
    ).overall
    rounded = tuple(map(round, astuple(found), (0, 4, 4, 4, 3, 5, 4)))
    assert rounded == (54, 0.8678, 0.8938, 0.9003, 24.651, 0.99279, 0.1871)
    assert [s.verdict for s in standings(found)] == [
        "Below range",
        "Above range",
        "Within range",
        "Above range",
    ]


@given(st.integers(0, 10_000), st.integers(5, 300))
def test_statistics_agree_with_assesspy_in_any_order(seed, size):
    random = np.random.default_rng(seed)
    prices = random.lognormal(12, 0.6, size).round(-4) + 1000
    values = prices * random.lognormal(0, 0.2, size)
    found = ratio_statistics(values[::-1], prices[::-1])
    peer = [
        measure(pd.Series(values), pd.Series(prices))
        for measure in (assesspy.cod, assesspy.prd, assesspy.prb)
    ]
    np.testing.assert_allclose([found.cod, found.prd, found.prb], peer, rtol=1e-8)


def test_rows_without_a_ratio_are_counted_and_a_blank_group_is_kept():
    rows = {
        "v": [90, 0, None, 110, 100, 80],
        "p": [100, 100, 100, 100, 0, 100],
        "g": ["a", "a", "a", "A", "b", None],
    }
    study = ratio_study(pd.DataFrame(rows), "v", "p", by="g")
    assert {each.reason: each.count for each in study.omissions} == {
        "p is zero or less": 1,
        "v is blank": 1,
        "v is zero or less": 1,
    }
    assert {name.lower(): group.median for name, group in study.groups.items()} == {
        "(blank)": 0.8,
        "a": 1.0,
    }
