import pytest

from appraisal.trends.adjustment import ALL_AREAS, TimeAdjustment
from models_app.datasets.services.decisions import add_decision
from models_app.models import Decision, Project, User
from tests.support.trends import MONTHS, price_index, stated, trending_sales

LINES = [f"{month}, {level:.4f}" for month, level in zip(MONTHS, price_index(1), strict=True)]
INDEX = {"method": "factors", "factors": "\n".join(LINES)}


@pytest.fixture
def office(office):
    office.add_dataset(trending_sales(1).drop(columns="month"), prior_value="worth")
    return office


@pytest.fixture
def old_run(office, monkeypatch):
    """A run on a price index that 0.1.0 accepted as factors. That decision is still in force."""
    time = TimeAdjustment(**stated(price_index(1)))
    add_decision(Project.objects.get(), time, User.objects.first())
    with monkeypatch.context() as patch:
        patch.setattr("appraisal.approaches.time_checks.check_direction", lambda *_: None)
        run = office.make_run("area")
    assert run.specification.time == time
    assert run.results.summary.n == 72
    return run


def test_a_price_index_is_not_adopted(office):
    page = office.post("time/", INDEX | {"adopt": ""})
    assert b"The sales move the other way" in page.content
    assert not Decision.objects.exists()


def test_one_click_adopts_the_inverse_and_a_second_does_not_undo_it(office):
    for _ in range(2):
        office.post("time/", INDEX | {"invert": ""})
        factors = Decision.objects.get(undone=None).step.factors[ALL_AREAS]
        assert (factors["2023-01"], factors["2024-12"]) == (1.2572, 1)


def test_a_rate_that_suits_the_sales_is_never_inverted(office):
    office.post("time/", {"method": "rate", "rate": "1", "invert": ""})
    assert not Decision.objects.exists()


def test_the_page_remarks_on_methods_that_disagree(office):
    assert b"methods disagree" in office.post("time/", {"method": "rate", "rate": "0.1"}).content


def test_reversed_factors_in_force_lock_no_page(office, old_run):
    run = f"runs/{old_run.pk}/"
    for path in ("screening/", "explore/", run, f"{run}diagnostics/", f"{run}next/"):
        page = office.get(path)
        assert page.status_code == 200
        assert b"other way" not in page.content


def test_the_time_page_offers_to_undo_or_invert_reversed_factors_in_force(office, old_run):
    content = office.get("time/").content
    assert b"Use the inverse</button>" in content.replace(b" </", b"</")
    assert b"Undo" in content


def test_no_new_model_uses_reversed_factors_in_force(office, old_run):
    assert "The sales move the other way" in office.make_run("area", "lot").job.error
