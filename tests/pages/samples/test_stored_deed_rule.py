import pytest

from appraisal.cache import clear_cache
from appraisal.sales import deeds, screen_rules
from models_app.modeling.services import open_diagnostic_context
from tests.support.tables import houses


@pytest.fixture
def old_run(office, monkeypatch):
    """A run as 0.1.0 stored it, which kept the row that spells a shared deed with a prefix."""
    sales = houses().assign(deed=[f"{7000 + 3 * n}" for n in range(120)])
    sales.loc[:2, "deed"] = ["5512", "5512", "D5512"]
    sales.loc[:2, "sold"] = sales.sold[0]
    office.add_dataset(sales)
    rule = {"rule": "multi-parcel", "shown": "multi-parcel", "deed": "deed", "reason": "Why"}

    def shares_spelling(*args, exact):
        return deeds.shares_deed(*args, exact=True)

    with monkeypatch.context() as patch:
        patch.setattr(screen_rules, "shares_deed", shares_spelling)
        office.post("screening/", rule)
        run = office.make_run("area", "age(built)")
    clear_cache()
    assert (run.results.summary.n, office.get("screening/").context["remaining"]) == (118, 117)
    return run


def test_a_stored_run_keeps_the_sales_that_it_stored(old_run):
    with open_diagnostic_context(old_run) as context:
        assert context.sales.table.row_numbers.tolist() == old_run.sales()["row"].tolist()


def test_the_ratio_study_of_a_stored_run_has_all_its_sales(office, old_run):
    assert "118 sales" in office.get("ratios/", run=old_run.pk).text
