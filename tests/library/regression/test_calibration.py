"""Which sales and terms a fit uses, what it notes, and what it refuses."""

import numpy as np
import pytest

from appraisal.errors import AppraisalError
from tests.support.tables import fit, houses, table


def test_the_base_is_the_commonest_level_unless_one_is_chosen():
    def names(term):
        return [c.name for c in fit(houses(), term).results.coefficients[1:]]

    assert names("category(nbhd)") == ["nbhd = East", "nbhd = South"]
    assert names("category(nbhd, base='east')") == ["nbhd = North", "nbhd = South"]


@pytest.mark.parametrize(
    ("terms", "note"),
    [
        (["area", "built > 0"], "built > 0 was left out: it is the same in every sale."),
        (["area", "built < 0"], "built < 0 was left out: it is the same in every sale."),
        (
            ["area", "area * 2"],
            "area * 2 was left out: in these sales it follows exactly from area.",
        ),
        (["grade = 1", "grade = 2", "grade = 3"], "grade = 3 was left out: in these sales it"),
    ],
)
def test_a_redundant_term_is_left_out_and_the_fit_says_why(terms, note):
    with_it, without = (fit(houses(), *tried, "lot").results for tried in (terms, terms[:-1]))
    assert with_it.notes[0].startswith(note)
    assert [c.b for c in with_it.coefficients] == pytest.approx([c.b for c in without.coefficients])


def test_every_row_is_accounted_for():
    sales = houses()
    sales.loc[0:2, "area"] = np.nan
    sales.loc[2:3, "nbhd"] = None
    sales.loc[5:6, "price"] = [0, np.nan]
    results = fit(sales, "area", "category(nbhd)", keep="pid <> '000009'").results
    assert {omission.reason: omission.first_rows for omission in results.omissions} == {
        "does not meet pid <> '000009'": (10,),
        "price is blank": (7,),
        "price is zero or less": (6,),
        "area is blank": (1, 2, 3),
        "nbhd is blank": (4,),
    }
    assert (results.summary.n, results.row_count) == (113, 120)


def test_filled_blanks_are_noted():
    sales = houses()
    sales.loc[0, "area"] = np.nan
    notes = fit(sales, "coalesce(area, 1500)").results.notes
    assert notes == ("In 1 sale, area is blank and was filled with 1500.",)


def test_nominal_prices_and_repeated_sales_are_noted_with_their_parcels():
    sales = houses()
    sales.loc[1, "price"] = 100
    sales.loc[120] = sales.loc[2]
    nominal, repeated = fit(sales, "area").results.notes
    assert "Nominal" in nominal
    assert nominal.endswith("000001.")
    assert repeated.endswith("000002.")


def test_prices_rising_one_percent_a_month_are_multiplied_up_to_the_valuation_date():
    sales = houses().assign(sold="2024-01-15")
    adjusted = fit(sales, "area", price="price * 1.01 ^ months_ago()", valuation_date="2025-01-15")
    np.testing.assert_allclose(adjusted.sales.price / sales.price, 1.1268, atol=5e-5)


@pytest.mark.parametrize(
    ("terms", "settings", "message"),
    [
        (["ln(grade - 1)"], {}, r"Row 1: ln\(grade - 1\) cannot .* grade is 1 \(also in rows 5, 9"),
        (["area / (grade - 2)"], {}, "Row 2: area / .* cannot be calculated"),
        (["category(pid)"], {}, "Too few sales: 120 for 120 coefficients.* pid alone"),
        (["area"], {"keep": "pid = '000001'"}, "Too few sales: 1 for 2 .* 119 rows"),
        (["area"], {"keep": "nbhd = 'Nort'"}, "No row meets .* holds East, North and South"),
        (["nbhd"], {}, r"use it as binaries, category\(nbhd\)"),
        (["category(nbhd, base='West')"], {}, 'No sale in use has nbhd "West"'),
        (["area"], {"price": "prise"}, 'Price: There is no column "prise". Did you mean "price"'),
        (["area"], {"id": "pin"}, 'Parcel id: There is no column "pin"'),
        (["area"], {"price": "1000"}, "Every sale has the price 1,000"),
        (["age(built)"], {"date": None}, "needs a date to count to"),
        (["area"], {"form": "cubist"}, 'The form "cubist" is not available'),
        (["area"], {"method": "guess"}, "method: input should be"),
    ],
)
def test_a_fit_that_cannot_be_made_is_refused_with_its_cause(terms, settings, message):
    with pytest.raises(AppraisalError, match=message):
        fit(houses(), *terms, **settings)


def test_a_mistyped_price_is_refused_and_the_remedy_offered_works():
    sales = table(
        houses().to_csv(index=False) + '000999,2024-01-01,900,5000,1990,2,East,"12,5OO"\n'
    )
    with pytest.raises(
        AppraisalError, match=r'Row 122: "12,5OO" in price is not a number.*isnumber'
    ):
        fit(sales, "area")
    assert fit(sales, "area", keep="isnumber(price)").results.summary.n == 120


def test_the_order_of_the_rows_changes_nothing():
    terms = ("curve(area)", "category(grade > 2)", "category(built, merge=4)")
    first, second = (fit(sales, *terms) for sales in (houses(), houses()[::-1]))
    assert first.model.pooled.terms == second.model.pooled.terms
    assert first.model.pooled.rates == pytest.approx(second.model.pooled.rates)
    np.testing.assert_allclose(first.sales.held_out, second.sales.held_out[::-1])
