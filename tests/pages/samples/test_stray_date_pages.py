import numpy as np
import pandas as pd
import pytest

from appraisal.sales import selection
from models_app.modeling.services import open_diagnostic_context
from tests.support.tables import houses


@pytest.fixture
def office(office):
    """Its first sale is dated ten years late."""
    sales = houses()
    sales.loc[0, "sold"] = pd.Timestamp("2034-06-22")
    office.add_dataset(sales)
    return office


@pytest.fixture
def old_run(office, monkeypatch):
    """A run as 0.1.0 stored it, which kept the sale with the stray date."""
    office.post("time/", {"method": "rate", "rate": "0.1", "adopt": ""})
    with monkeypatch.context() as patch:
        patch.setattr(selection, "_drop_strays", lambda sales, sample: sales)
        run = office.make_run("area", "age(built)")
    assert run.results.summary.n == 120
    return run


def test_the_screening_page_names_the_stray_and_its_counts_add_up(office):
    context = office.get("screening/").context
    (step,) = context["waterfall"]
    assert "June 22, 2034 in row 2" in step["label"]
    assert (context["total"], step["count"], context["remaining"]) == (120, 1, 119)


def test_a_stored_run_that_used_a_stray_still_lines_up_with_its_sales(old_run):
    stored = old_run.sales()
    with open_diagnostic_context(old_run) as context:
        assert context.sales.table.row_numbers.tolist() == stored["row"].tolist()
        np.testing.assert_allclose(context.sales.adjusted_price, stored["price"])


@pytest.mark.parametrize("page", ["", "next/", "diagnostics/", "stability/"])
def test_the_pages_of_a_stored_run_that_used_a_stray_open(office, old_run, page):
    assert office.get(f"runs/{old_run.pk}/{page}").status_code == 200
