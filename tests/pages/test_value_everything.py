"""Value everything: from uploaded files to a draft roll, with one button."""

import datetime as dt
import html
import re

import pytest

from appraisal import read_table
from appraisal.approaches import prior_values
from appraisal.automatic import describe_file, value_jurisdiction
from appraisal.ratios import RatioStandard
from appraisal.sales import RangeScreen
from appraisal.serialization import to_data
from models_app.classes.forms.approach import ApproachForm
from models_app.classes.services import choose_approach
from models_app.datasets.services.decisions import active_decisions, add_decision, undo_decisions
from models_app.models import AutomaticValuation, Dataset, Decision, Job, Roll, Run
from tests.support.five_classes import draft_roll, make_county
from tests.support.real_data import real_data_path
from tests.support.tables import houses

PAGE = "value-everything/"


def county(**options):
    parcels, sales, _ = make_county(700, **options)
    sales.loc[5:9, "sale_price"] = 10
    return sales, parcels


def upload(office, sales, parcels=None):
    office.upload(sales, name="sales.csv")
    if parcels is not None:
        office.upload(parcels, "parcels", "parcels.csv")


def press(office):
    office.post(PAGE)
    office.run_jobs()
    job = Job.objects.latest("id")
    assert job.status == "done", job.error
    return AutomaticValuation.objects.first()


def counts():
    return [model.objects.count() for model in (Dataset, Decision, Run, Roll)]


def class_named(office, name):
    return next(each for each in office.project.classes.all() if each.name == name)


@pytest.mark.parametrize("prior_level", [0.92, 0.35])
def test_it_gives_the_values_that_the_command_gives(office, prior_level):
    sales, parcels = county(prior_level=prior_level)
    upload(office, sales, parcels)
    names = ["value", "land", "low", "status"]
    values = press(office).roll.final_values(*names)
    assert (
        values.select(names).to_pydict()
        == draft_roll(sales, parcels).values.select(names).to_pydict()
    )


def test_one_file_is_both_the_sales_and_the_parcels(office):
    sales, parcels = county()
    both = parcels.merge(sales, how="left")
    upload(office, both)
    values = press(office).roll.final_values("value")["value"]
    assert values.to_pylist() == draft_roll(both).values["value"].to_pylist()


def test_each_decision_links_to_a_page_that_opens(office):
    upload(office, *county())
    press(office)
    page = office.get(PAGE).text
    assert "Pooled with Houses" in page and "Price under $10,000" in page
    links = set(re.findall(r'href="([^"]+)"\s+aria-label="Change', page))
    assert len(links) > 8
    assert {office.get(html.unescape(link)).status_code for link in links} == {200}


def test_a_second_press_makes_nothing_new(office):
    upload(office, *county())
    first, before = press(office), counts()
    second = press(office)
    assert (counts(), second.roll) == (before, first.roll)
    assert [d.decision.summary for d in second.decisions] == [
        d.decision.summary for d in first.decisions
    ]


def test_a_press_while_it_is_waiting_starts_no_second_job(office):
    upload(office, *county())
    office.post(PAGE)
    office.post(PAGE)
    assert Job.objects.filter(kind="automatic").count() == 1


def test_an_approach_that_someone_chose_stays(office):
    sales, parcels = county()
    upload(office, sales, parcels)
    roll = press(office).roll
    trended = prior_values(roll.plan.dictionary, 1.1)
    choose_approach(class_named(office, "Houses"), trended, office.user)
    assert press(office).roll.plan.classes[0].stated == trended


def test_a_rule_that_someone_undid_is_not_made_again(office):
    upload(office, *county())
    press(office)
    undo_decisions(office.project.decisions.filter(data__rule="prices"), office.user)
    press(office)
    assert not active_decisions(office.project).filter(data__rule="prices").exists()


def test_a_new_rule_is_followed_at_the_next_press(office):
    upload(office, *county())
    press(office)
    rule = RangeScreen(column="living_area", maximum=2500, reason="Estates")
    add_decision(office.project, rule, office.user, property_class=class_named(office, "Houses"))
    press(office)
    run = class_named(office, "Houses").run
    assert run.number == 2 and rule in run.specification.screens


def test_the_projects_valuation_date_is_that_of_the_roll(office):
    sales, parcels = county()
    office.project.valuation_date = date = dt.date(2024, 7, 1)
    office.project.save()
    upload(office, sales, parcels)
    values = press(office).roll.final_values("value")["value"]
    assert values.to_pylist() == draft_roll(sales, parcels, date).values["value"].to_pylist()


def test_the_values_page_shows_that_a_class_is_all_for_review(office):
    upload(office, *county(prior_level=0.35))
    press(office)
    assert re.search(r'name="review_all[^"]+"[^>]* checked', office.get("values/").text)


def test_an_office_that_assesses_at_a_fraction_gets_market_values(office):
    office.project.classes.update(standard_data=to_data(RatioStandard(level=0.35)))
    sales, parcels = county(prior_level=0.35)
    upload(office, sales, parcels)
    values = press(office).roll.final_values("value")["value"]
    assert values.to_pylist() == draft_roll(sales, parcels).values["value"].to_pylist()


def test_without_sales_it_says_what_to_upload(office):
    assert "Upload the sales first" in office.post(PAGE).text
    assert not Job.objects.exists()


def test_a_file_with_no_price_stops_it_with_the_reason(office):
    upload(office, county()[1])
    office.post(PAGE)
    office.run_jobs()
    page = office.get(PAGE).text
    assert "Value everything stopped" in page and "price" in page


def test_charlottesvilles_raw_files_give_the_values_that_the_command_gives(office):
    paths = [real_data_path(f"charlottesville/{n}.csv") for n in ("sales", "residential_details")]
    upload(office, *(path.read_bytes() for path in paths))
    values = press(office).roll.final_values("value")["value"]
    files = [describe_file(path.name, read_table(path)) for path in paths]
    assert values.to_pylist() == value_jurisdiction(*files).entries["value"].to_pylist()


def value_one_file(office):
    sales, parcels = county()
    upload(office, parcels.merge(sales, how="left"))
    press(office)


def test_the_overview_of_one_file_counts_its_parcels_and_is_up_to_date(office):
    value_one_file(office)
    context = office.get("overview/").context
    assert context["parcels"] == 700
    assert all(status.is_roll_current for status in context["statuses"])


def test_a_class_of_one_file_can_have_its_prior_values_trended(office):
    value_one_file(office)
    form = ApproachForm(class_named(office, "Commercial"), {"approach": "stated", "factor": 1.1})
    assert form.is_valid(), form.errors
    assert form.chosen.factor == 1.1


def test_a_class_left_with_a_poor_model_is_said_to_fall_back_on_prior_values(office):
    sales = houses()
    sales["price"] *= [1, 4] * (len(sales) // 2)
    office.add_dataset(sales.assign(prior=200_000), prior_value="prior")
    office.make_run("area")
    roll = press(office).roll
    assert set(roll.final_values("value")["value"].to_pylist()) == {200_000}
    assert "its latest usable model, or else its prior values" in office.get(PAGE).text
