"""The counts in the list of screening decisions."""

from appraisal.automatic.screening import screen_decisions
from appraisal.sales import ClassScreen, SampleDefinition
from appraisal.sales.screen_rules import PriceScreen
from tests.support.tables import table


def test_a_classs_price_rule_counts_only_its_own_sales():
    sales = table("use,price\nHouse,1\nHouse,200000\nShop,1\nShop,1\n")
    nominal = PriceScreen(minimum=1000)
    screens = (nominal, ClassScreen(name="Houses", keep="use = 'House'"))
    sample = SampleDefinition(price="price", screens=screens)
    (decision,) = screen_decisions(sample.read_transfers(sales), sample, [nominal], "Houses")
    assert decision.summary.startswith("Left out 1:")
