"""A project's property classes: defining them, working within one, and choosing approaches."""

import random

import numpy as np
import pytest

from appraisal.approaches import ValueSource
from appraisal.classes import ClassDefinition, check_classes
from appraisal.errors import AppraisalError
from appraisal.roll.records import classify_parcels
from appraisal.sales import ClassScreen
from appraisal.sales.screen_rules import DuplicateScreen, PriceScreen
from models_app.classes import editing
from models_app.core.models.property_class import project_classes
from models_app.datasets.services.decisions import add_decision, class_decisions
from models_app.models import Decision, Run
from models_app.rolls.services.class_plans import plan_from_classes
from tests.support.office import edit_version_field
from tests.support.tables import houses

HOUSE, CONDO, SHOP = "Single family", "Condominium", "Retail store"
PRICE_RULE = {"rule": "prices", "shown": "prices", "least": 150_000, "reason": "Too low"}


def town():
    """Return 120 houses, 60 condominiums and 20 shops, each sold at 1.25 times its prior value."""
    frame = houses(200).assign(use=np.resize([HOUSE] * 6 + [CONDO] * 3 + [SHOP], 200))
    return frame.assign(prior=frame.price * 0.8)


@pytest.fixture
def files(office):
    roles = {"property_class": "use", "prior_value": "prior"}
    sales = office.add_dataset(town(), **roles)
    parcels = town().drop(columns=["price", "sold"])
    return sales, office.add_dataset(parcels, "parcels", price="", date="", **roles)


@pytest.fixture
def classes(office, files):
    office.post("classes/", {"suggest": ""})
    return by_name(office)


def by_name(office):
    return {each.name: each for each in project_classes(office.project)}


def run_in(office, property_class, **fields):
    office.post(property_class.url("build"), office.builder_data("area", "lot", **fields))
    office.run_jobs()
    return Run.objects.latest("id")


def change(office, property_class, **fields):
    data = vars(property_class.definition) | fields
    return office.post(f"classes/{property_class.pk}/", data)


def statuses(office):
    return {s.property_class.name: s for s in office.get("overview/").context["statuses"]}


def test_a_project_with_one_class_shows_no_class_in_its_pages(office, files):
    text = office.get("screening/").text
    assert 'aria-label="Property class"' not in text
    assert "Overview" not in text
    assert f"classes/{office.project.classes.get().pk}/" not in text


def test_one_click_makes_the_suggested_classes(office, classes):
    counts = {name: (row.parcels, row.sales) for name, row in statuses(office).items()}
    assert counts == {
        "Houses": (120, 120),
        "Condominiums": (60, 60),
        "Commercial": (20, 20),
        "Other": (0, 0),
    }


def test_taking_the_suggestion_twice_changes_nothing(office, classes):
    events = office.project.audit_events.count()
    office.post("classes/", {"suggest": ""})
    assert by_name(office) == classes
    assert office.project.audit_events.count() == events


def test_a_parcel_with_two_rows_counts_once(office, classes):
    parcels = town().drop(columns=["price", "sold"]).iloc[[*range(200), 0, 1]]
    office.add_dataset(parcels, "parcels", price="", date="", property_class="use")
    assert statuses(office)["Houses"].parcels == 120


def test_splitting_keeps_runs_and_rules_with_the_class_of_their_sales(office, files):
    rule = {"rule": "codes", "shown": "codes", "column": "use", "valid": CONDO, "reason": "Condos"}
    office.post("screening/", rule)
    add_decision(office.project, DuplicateScreen(), office.user)
    run = office.make_run("area")
    page = office.post("classes/", {"suggest": ""})
    classes = by_name(office)
    assert list(classes["Condominiums"].runs.all()) == [run]
    assert [d.step for d in class_decisions(classes["Houses"])] == [DuplicateScreen()]
    assert "Condominiums keeps the project&#x27;s 1 model and 1 decision" in page.text


def test_splitting_gives_every_class_one_valuation_date(office, classes):
    forms = [
        office.get(each.url("build")).context["form"]
        for each in (classes["Houses"], classes["Commercial"])
    ]
    assert {form["valuation_date"].value() for form in forms} == {str(town().sold.max().date())}


def test_a_run_from_before_its_class_changed_is_to_be_refitted(office, classes):
    run_in(office, classes["Houses"])
    assert statuses(office)["Houses"].next_step.label == "Value the parcels"
    change(office, classes["Condominiums"], pooled_with="Houses")
    assert statuses(office)["Houses"].next_step.label == "Refit to the class"


def test_the_overview_has_each_classs_total_in_the_newest_roll(office, files, classes):
    run_in(office, classes["Houses"])
    office.post(classes["Commercial"].url("approach"), {"approach": "stated", "factor": 1.1})
    office.post("values/", {"dataset": files[1].pk})
    office.run_jobs()
    shops = statuses(office)["Commercial"]
    prior = town().query("use == @SHOP").prior.sum()
    assert shops.in_roll.totals.total_value == pytest.approx(1.1 * prior, abs=20)
    assert shops.next_step.label == "Sign the roll"
    office.post(classes["Commercial"].url("approach"), {"approach": "keep"})
    assert "Out of date" in office.get("overview/").text


def test_with_a_large_file_the_overviews_figures_follow_the_page(office, classes, monkeypatch):
    monkeypatch.setattr("models_app.overview.views._MAX_INLINE_ROWS", 100)
    assert 'hx-get="?figures"' in office.get("overview/").text
    assert office.get("overview/", figures="").context["parcels"] == 200


def test_each_class_numbers_its_own_models_and_fits_its_own_sales(office, classes):
    runs = [run_in(office, classes[name]) for name in ("Houses", "Condominiums", "Houses")]
    assert [(run.number, run.results.summary.n) for run in runs] == [(1, 120), (1, 60), (2, 120)]
    assert [
        row["run"] for row in office.get(classes["Condominiums"].url("models")).context["rows"]
    ] == [runs[1]]


def test_an_address_without_a_class_means_the_first(office, classes):
    office.get(classes["Commercial"].url("screening"))
    assert office.get("screening/").context["remaining"] == 120


def test_a_class_of_another_project_is_not_found(office, classes):
    office.start_project("Next door")
    assert office.get(f"classes/{classes['Houses'].pk}/screening/").status_code == 404


@pytest.mark.parametrize(
    "route", ["screening", "audit", "time", "explore", "models", "build", "build_market"]
)
def test_a_class_page_links_to_no_sample_page_without_its_class(office, classes, route):
    run_in(office, classes["Condominiums"])
    page = office.get(classes["Condominiums"].url(route))
    assert page.context["current_class"] == classes["Condominiums"]
    for path in ("screening/", "audit/", "time/", "explore/", "models/"):
        assert f'"{office.url}{path}' not in page.text


def test_refining_a_run_goes_to_its_class_and_keeps_its_name(office, classes):
    run = run_in(office, classes["Condominiums"], name="Towers")
    page = office.client.get(f"{office.url}models/new/?from={run.pk}", follow=True)
    assert page.context["current_class"] == classes["Condominiums"]
    assert page.context["form"]["name"].value() == "Towers"


def test_a_price_rule_is_the_classs_own_and_the_waterfall_adds_up(office, classes):
    page = office.post(classes["Condominiums"].url("screening"), PRICE_RULE)
    frame = town()
    kept = ((frame.use == CONDO) & (frame.price >= 150_000)).sum()
    assert page.context["remaining"] == kept < 60
    assert sum(step["count"] for step in page.context["waterfall"]) == 200 - kept
    assert statuses(office)["Houses"].sales == 120


def test_a_rule_on_duplicates_is_shared_unless_the_user_says_otherwise(office, classes):
    rule = {"rule": "duplicates", "shown": "duplicates", "reason": "Twice"}
    office.post(classes["Houses"].url("screening"), rule | {"scope": "own"})
    assert not class_decisions(classes["Commercial"]).exists()
    office.post(classes["Condominiums"].url("screening"), rule)
    assert Decision.objects.get(undone=None).property_class is None


def test_a_shared_rule_can_become_each_classs_own_and_be_undone_in_one(office, classes):
    houses_class = classes["Houses"]
    office.post(houses_class.url("screening"), PRICE_RULE | {"scope": "shared"})
    office.post(houses_class.url("reverse", Decision.objects.get().pk), {"shared": "no"})
    office.post(houses_class.url("reverse", class_decisions(houses_class).get().pk))
    assert not class_decisions(houses_class).exists()
    assert class_decisions(classes["Commercial"]).get().step == PriceScreen(
        minimum=150_000, reason="Too low"
    )


def test_each_class_has_its_own_time_adjustment(office, classes):
    for name, rate in (("Houses", 1), ("Condominiums", 0.5)):
        office.post(classes[name].url("time"), {"method": "rate", "rate": rate, "adopt": ""})
    rates = {name: [d.step.rate for d in class_decisions(each)] for name, each in classes.items()}
    assert rates == {"Houses": [1], "Condominiums": [0.5], "Commercial": [], "Other": []}


def test_the_audit_shows_only_the_parcels_of_its_class(office, classes):
    page = office.get(classes["Commercial"].url("audit"), of="parcels")
    assert len(page.context["files"].parcels.table) == 20


def test_a_picked_code_leaves_its_old_class(office, classes):
    office.post("classes/", {"remove": classes["Condominiums"].pk})
    change(office, classes["Houses"], codes=[HOUSE, CONDO])
    office.post("classes/new/", {"name": "Flats", "kind": "condominium", "codes": CONDO})
    assert by_name(office)["Houses"].definition.codes == (HOUSE,)
    assert statuses(office)["Flats"].parcels == 60


def test_a_condition_can_read_a_computed_column(office, classes):
    column = {"compute-name_": "big", "compute-expression": "area > 3000", "compute-reason": "Size"}
    office.post("audit/", column)
    office.post(
        "classes/new/", {"name": "Mansions", "kind": "house", "codes": HOUSE, "where": "big"}
    )
    count = ((town().use == HOUSE) & (town().area > 3000)).sum()
    rows = statuses(office)
    assert (rows["Mansions"].parcels, rows["Houses"].parcels) == (count, 120 - count)


def test_a_corrected_class_code_moves_the_parcel_in_the_roll_too(office, classes):
    correction = {"correct": "", "correct-parcel": "000000", "correct-reason": "A store"}
    office.post("audit/column/?name=use", correction | {"correct-new": SHOP})
    parcels = office.project.datasets.get(kind="parcels")
    plan = plan_from_classes(office.project, parcels)
    with parcels.table() as table:
        positions, _ = classify_parcels(plan, table)
    assert plan.classes[positions[0]].name == "Commercial"
    assert statuses(office)["Commercial"].parcels == 21


def test_a_condition_that_the_parcels_cannot_answer_is_refused(office, classes):
    page = office.post("classes/new/", {"name": "Dear", "kind": "house", "where": "price > 9"})
    assert "parcels file" in page.context["form"].non_field_errors()[0]
    assert by_name(office) == classes


def test_a_pooled_class_shares_its_partners_model_and_follows_its_new_name(office, classes):
    change(office, classes["Condominiums"], pooled_with="Houses")
    change(office, classes["Houses"], name="Homes")
    run = run_in(office, classes["Condominiums"])
    assert (run.property_class.name, run.results.summary.n) == ("Homes", 180)
    rows = statuses(office)
    assert [(rows[n].sales, rows[n].run) for n in ("Homes", "Condominiums")] == [
        (120, run),
        (60, run),
    ]


def test_a_model_with_its_own_rules_is_still_of_its_class(office, classes):
    run = run_in(office, classes["Commercial"], own_decisions="on", decisions="")
    assert [type(screen) for screen in run.specification.screens] == [ClassScreen]


def test_a_class_with_runs_cannot_be_removed(office, classes):
    run_in(office, classes["Condominiums"])
    page = office.post("classes/", {"remove": classes["Condominiums"].pk})
    assert "Condominiums has models" in page.text
    assert by_name(office) == classes


def test_the_suggestion_finds_a_class_that_was_renamed(office, classes):
    run = run_in(office, classes["Condominiums"])
    change(office, classes["Condominiums"], name="Condos")
    office.post("classes/", {"suggest": ""})
    assert by_name(office)["Condominiums"].runs.get() == run


def test_a_change_is_in_the_audit_trail_and_a_stale_form_is_refused(office, classes):
    stale = edit_version_field(office.get(f"classes/{classes['Houses'].pk}/"))
    change(office, classes["Commercial"], name="Shops")
    assert office.project.audit_events.first().changes[0][0] == "Shops"
    assert (
        "changed after you opened" in change(office, classes["Houses"], name="Homes", **stale).text
    )
    assert "Houses" in by_name(office)


@pytest.mark.parametrize(
    ("data", "source", "factor"),
    [
        ({"approach": "keep"}, ValueSource.PRIOR, 1),
        ({"approach": "stated", "factor": 1.07}, ValueSource.TRENDED, 1.07),
        ({"approach": "measured"}, ValueSource.TRENDED, 1.25),
        ({"approach": "columns", "value": "lot"}, ValueSource.COLUMNS, 1),
    ],
)
def test_a_class_can_be_valued_without_a_model(office, classes, data, source, factor):
    office.post(classes["Commercial"].url("approach"), data)
    stated = by_name(office)["Commercial"].stated
    assert (stated.source, stated.factor) == (source, pytest.approx(factor))


def test_a_measured_basis_does_not_stay_with_another_factor(office, classes):
    url = classes["Commercial"].url("approach")
    office.post(url, {"approach": "measured"})
    basis = office.get(url).context["form"]["basis"].value()
    office.post(url, {"approach": "stated", "factor": 2, "basis": basis})
    assert "20 sales" in basis
    assert by_name(office)["Commercial"].stated.basis == ""


def test_a_class_cannot_choose_another_classs_model(office, classes):
    run = run_in(office, classes["Houses"])
    office.post(classes["Commercial"].url("approach"), {"approach": "run", "run": run.pk})
    assert not by_name(office)["Commercial"].has_approach


def test_the_next_step_follows_the_work(office, classes):
    steps = [statuses(office)["Houses"].next_step.label]
    office.post(classes["Houses"].url("screening"), PRICE_RULE)
    steps.append(statuses(office)["Houses"].next_step.label)
    office.post(classes["Houses"].url("approach"), {"approach": "keep"})
    steps.append(statuses(office)["Houses"].next_step.label)
    assert steps == ["Screen the sales", "Build a model", "Value the parcels"]
    assert statuses(office)["Commercial"].next_step.label == "Choose an approach"


@pytest.mark.parametrize("seed", range(20))
def test_any_series_of_changes_leaves_each_code_in_at_most_one_class(seed):
    chance = random.Random(seed)
    definitions = [ClassDefinition(name="All parcels")]
    for number in range(12):
        name = chance.choice(definitions).name
        new = ClassDefinition(name=f"Class {number}", codes=tuple(chance.sample("ABCDEFGHIJ", 2)))
        try:
            if chance.random() < 0.6:
                definitions = editing.with_new_class(definitions, new)
            else:
                edit = chance.choice([editing.without_class, editing.with_class_moved_up])
                definitions = edit(definitions, name)
        except AppraisalError:
            continue
        check_classes(definitions)
        codes = [code for definition in definitions for code in definition.codes]
        assert len(codes) == len(set(codes))
