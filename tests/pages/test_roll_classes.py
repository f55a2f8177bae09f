"""A roll of several classes: their approaches, their totals, and large moves in those."""

import datetime as dt
import io
import json

import numpy as np
import pandas as pd
import pytest

from appraisal.approaches import ValueSource
from appraisal.classes import ClassDefinition
from appraisal.errors import AppraisalError
from models_app.classes.services import choose_approach, save_classes
from models_app.cli.main import main
from models_app.core.models.property_class import project_classes
from models_app.models import Revaluation, Roll
from models_app.rolls.services.class_plans import plan_from_classes
from tests.support.crawl import crawl
from tests.support.full_project import layout_form_data, uploaded_file
from tests.support.tables import houses

SHOPS = 10  # the last rows of the parcels file
SHOP_VALUE = 5_000_000


def homes():
    return houses().assign(property_class="Single family")


def parcels_frame():
    shops = houses()[:SHOPS].assign(property_class="Retail store", price=SHOP_VALUE)
    shops["pid"] = [f"S{number}" for number in range(SHOPS)]
    frame = pd.concat([homes(), shops], ignore_index=True).drop(columns="sold")
    frame["income_value"] = frame.price + 1_000
    return frame.rename(columns={"price": "prior_value"})


def add_parcels(office, frame=None):
    frame = parcels_frame() if frame is None else frame
    roles = {"price": "", "date": "", "property_class": "property_class"}
    prior = "prior_value" if "prior_value" in frame else ""
    return office.add_dataset(frame, "parcels", prior_value=prior, **roles)


@pytest.fixture
def run(office):
    office.add_dataset(homes(), property_class="property_class")
    return office.make_run("area", "lot", "grade", "category(nbhd)")


@pytest.fixture
def parcels(office, run):
    return add_parcels(office)


@pytest.fixture
def shops(office, parcels):
    """Give the project two classes, and return the second."""
    definitions = [
        ClassDefinition(name="Houses", codes=("Single family",)),
        ClassDefinition(name="Shops"),
    ]
    return save_classes(office.project, definitions, office.user)[1]


def value_parcels(office, parcels, **fields):
    page = office.post("values/", {"dataset": parcels.pk} | fields)
    assert page.redirect_chain, page.context["form"].errors
    office.run_jobs()
    return Roll.objects.latest("id")


def trend(property_class, factor):
    suffix = f"_{property_class.pk}"
    return {f"run{suffix}": ValueSource.TRENDED, f"factor{suffix}": factor}


def shop_values(roll):
    return set(roll.final_values("value")["value"].to_pylist()[-SHOPS:])


def api(office, path):
    return f"/api/projects/{office.project.pk}/{path}"


def cama_status(office, roll):
    return office.get(api(office, f"rolls/{roll.pk}/values.csv")).status_code


def acknowledge(office, roll, **body):
    address = api(office, f"rolls/{roll.pk}/acknowledgments")
    return office.client.post(address, body, content_type="application/json")


def revalue(office, **fields):
    response = office.post(api(office, "revaluations"), fields)
    assert response.status_code == 202, response.json()
    office.run_jobs()
    revaluation = Revaluation.objects.latest("id")
    assert revaluation.job.status == "done", revaluation.job.error
    return revaluation


# With no model


@pytest.fixture
def kept(office):
    return value_parcels(office, add_parcels(office))


def test_a_project_with_no_model_keeps_its_prior_values(kept):
    assert kept.run is None
    assert kept.totals.total_value == parcels_frame().prior_value.round().sum()


def test_every_page_opens_for_a_roll_with_no_model(office, kept):
    pages = crawl(office, f"values/{kept.pk}/parcel/?id=S1")
    assert any("/parcel/packet/" in address for address in pages)


def test_a_roll_with_no_model_is_signed_and_exported(office, kept):
    office.post(f"values/{kept.pk}/sign-off/", {"revision": 0})
    assert Roll.objects.get().signed
    cama = pd.read_csv(io.BytesIO(office.get(f"export/{kept.pk}/values.csv").getvalue()))
    assert cama.value.sum() == kept.totals.total_value


def test_a_value_of_zero_is_shown_as_a_value(office):
    roll = value_parcels(office, add_parcels(office, parcels_frame().assign(prior_value=0)))
    address = f"values/{roll.pk}/parcel/"
    assert '<dd id="value">$0</dd>' in office.get(address, id="S1").text
    assert "<dd>$0</dd>" in office.get(f"{address}packet/", id="S1").text
    edit = {"cell prior_value": "500", "was prior_value": "0"}
    assert "$500 more" in office.post(f"{address}what-if/?id=S1", edit).text


def test_the_api_values_a_parcel_with_no_model(office, kept):
    address = api(office, f"rolls/{kept.pk}")
    assert office.get(address).json()["run_id"] is None
    answer = office.client.post(f"{address}/value", {"parcel": "S1"}, "application/json").json()
    assert answer["value"] == sum(item["amount"] for item in answer["line_items"]) == SHOP_VALUE


def test_a_revaluation_follows_a_roll_with_no_model(office, kept):
    newer = parcels_frame().assign(prior_value=70_000).to_csv(index=False)
    revaluation = revalue(office, parcels=uploaded_file(newer), valuation_date="2031-01-01")
    assert shop_values(revaluation.new_roll) == {70_000}
    assert revaluation.new_roll.valuation_date == dt.date(2031, 1, 1)
    assert revaluation.export


# One class, of several kinds


def test_a_model_of_houses_leaves_shops_at_their_prior_values(office, run, parcels):
    assert "not for: commercial" in office.get("values/").text
    roll = office.make_roll(run, parcels)
    assert shop_values(roll) == {SHOP_VALUE}
    assert "fitted to sales of another kind" in office.get(roll.get_absolute_url()).text


def test_shops_with_no_prior_value_are_unvalued(office, run):
    parcels = add_parcels(office, parcels_frame().drop(columns=["prior_value", "income_value"]))
    assert shop_values(office.make_roll(run, parcels)) == {None}


def test_running_again_sets_the_shops_aside_once(office, run, parcels):
    first = office.make_roll(run, parcels)
    form = office.get("values/", **{"from": first.pk}).context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    assert value_parcels(office, parcels, **shown, **{"from": first.pk}).plan == first.plan


def test_the_model_can_be_applied_to_every_kind(office, run, parcels):
    roll = office.make_roll(run, parcels, all_kinds="on", if_not_covered="model")
    assert max(shop_values(roll)) < SHOP_VALUE / 2


# Several classes


def test_each_class_has_its_latest_model_or_else_its_prior_values(office, run, parcels, shops):
    houses_plan, shops_plan = plan_from_classes(office.project, parcels).classes
    assert (houses_plan.name, houses_plan.model) == ("Houses", run.pk)
    assert shops_plan.stated.source is ValueSource.PRIOR
    assert shops_plan.stated.basis == "The class has no model."


def test_a_chosen_model_outranks_a_later_one(office, run, parcels, shops):
    choose_approach(project_classes(office.project)[0], run, office.user)
    office.make_run("area")
    assert plan_from_classes(office.project, parcels).classes[0].model == run.pk


def test_a_poor_model_is_not_used_by_default(office):
    sales = homes()
    sales["price"] *= np.random.default_rng(0).lognormal(0, 0.6, len(sales))
    office.add_dataset(sales)
    office.make_run("area")
    (plan,) = plan_from_classes(office.project, add_parcels(office)).classes
    assert plan.model is None
    assert "COD" in plan.stated.basis


def test_the_form_as_shown_makes_the_default_plan(office, parcels, shops):
    form = office.get("values/").context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    roll = value_parcels(office, parcels, **shown)
    assert roll.plan == plan_from_classes(office.project, parcels)
    assert not any(each.has_approach for each in project_classes(office.project))


def test_an_approach_changed_in_the_form_is_used_and_kept(office, parcels, shops):
    assert shop_values(value_parcels(office, parcels, **trend(shops, 1.1))) == {5_500_000}
    assert plan_from_classes(office.project, parcels).classes[1].stated.factor == 1.1


def test_a_class_can_take_its_values_from_a_column(office, parcels, shops):
    fields = {f"run_{shops.pk}": ValueSource.COLUMNS, f"from_value_{shops.pk}": "income_value"}
    assert shop_values(value_parcels(office, parcels, **fields)) == {SHOP_VALUE + 1_000}


def test_a_class_with_its_own_rules_ignores_the_rolls(office, parcels, shops):
    own = {f"own_rules_{shops.pk}": "on", f"step0_{shops.pk}": 100_000}
    roll = value_parcels(office, parcels, step0=7, **trend(shops, 1.013), **own)
    assert shop_values(roll) == {5_100_000}
    assert roll.final_values("value")["value"][0].as_py() % 7 == 0


def test_a_class_with_its_own_rules_keeps_the_rolls_assessment_level(office, parcels, shops):
    own = {f"run_{shops.pk}": ValueSource.PRIOR, f"own_rules_{shops.pk}": "on"}
    roll = value_parcels(office, parcels, level=40, prior_level=100, **own)
    assert roll.final_values("assessed")["assessed"][-1].as_py() == 0.4 * SHOP_VALUE


def test_the_roll_is_totaled_by_the_chosen_district(office, run):
    frame = parcels_frame().assign(ward=lambda parcels: "W" + (parcels.index % 7).astype(str))
    roll = value_parcels(office, add_parcels(office, frame), district="ward")
    assert {name: t.parcels for name, t in roll.district_totals} == dict(frame.ward.value_counts())


def test_a_roll_counts_the_values_that_have_no_land_where_others_do(office, parcels, shops):
    land = {f"land_{shops.pk}": "share", f"share_{shops.pk}": 20}
    (note,) = value_parcels(office, parcels, **trend(shops, 1.1), **land).notes
    assert f"not split into land and improvements: {len(homes())}." in note


def test_the_forms_thresholds_decide_what_needs_review(office, parcels, shops):
    def shops_for_review(**thresholds):
        roll = value_parcels(office, parcels, **trend(shops, 1.1), **thresholds)
        return roll.classes[1].totals.counts["review"]

    assert [shops_for_review(max_rise=limit) for limit in (5, 15, "")] == [SHOPS, 0, 0]


def test_models_with_different_valuation_dates_are_refused(office, run, parcels):
    later = office.make_run("area", valuation_date="2031-01-01")
    data = {"dataset": parcels.pk, "run": run.pk, "run1": later.pk, "where1": "grade = 1"}
    (error,) = office.post("values/", data).context["form"].non_field_errors()
    assert "Model 2 as of January 1, 2031" in error


def test_the_queue_is_filtered_by_class(office, parcels, shops):
    roll = value_parcels(office, parcels)
    queue = office.get(roll.get_absolute_url(), part=1).context["queue"]
    assert (queue.matches, queue.total_value) == (SHOPS, SHOPS * SHOP_VALUE)


def test_the_totals_by_class_and_by_district_each_make_the_whole(office, parcels, shops):
    roll = value_parcels(office, parcels)
    answer = office.get(api(office, f"rolls/{roll.pk}")).json()
    assert [group["name"] for group in answer["classes"]] == ["Houses", "Shops"]
    for groups in (answer["classes"], answer["districts"]):
        assert sum(group["total_value"] for group in groups) == roll.totals.total_value


def test_a_layout_exports_the_class_and_the_approach(office, parcels, shops):
    value_parcels(office, parcels)
    fields = layout_form_data(office.get("export/layouts/new/"))
    fields |= {"form-0-source": "class", "form-1-source": "approach"}
    preview = office.post("export/layouts/new/", fields).context["preview"]
    assert preview["text"].splitlines()[1].startswith("Houses,model")


def test_a_revaluation_refits_the_model_and_carries_the_factor(office, run, parcels, shops):
    value_parcels(office, parcels, **trend(shops, 1.1))
    sales = uploaded_file(homes()[5:].to_csv(index=False))
    roll = revalue(office, sales=sales).new_roll
    assert (roll.run.parent, roll.run.property_class.name) == (run, "Houses")
    assert shop_values(roll) == {5_500_000}


def test_a_class_that_chose_a_model_takes_its_refit(office, run, parcels, shops):
    value_parcels(office, parcels, **trend(shops, 1.1))
    choose_approach(project_classes(office.project)[0], run, None)
    roll = revalue(office, sales=uploaded_file(homes()[5:].to_csv(index=False))).new_roll
    assert project_classes(office.project)[0].run == roll.run != run


# Large moves


@pytest.fixture
def moved(office, parcels, shops):
    return value_parcels(office, parcels, **trend(shops, 1.5))


def test_a_large_move_is_announced(office, moved):
    assert "Shops: the total rose 50.0%" in office.get(moved.get_absolute_url()).text


def test_signing_needs_each_large_move_acknowledged(office, moved):
    address, data = f"values/{moved.pk}/sign-off/", {"revision": 0, "knowing": "on"}
    assert list(office.post(address, data).context["form"].errors) == ["move1"]
    office.post(address, data | {"move1": "on"})
    assert Roll.objects.get().signed
    assert cama_status(office, moved) == 200


def test_the_cama_file_is_refused_until_the_move_is_acknowledged(office, moved):
    assert cama_status(office, moved) == 422
    office.post(f"export/?roll={moved.pk}", {"revision": 0, "move1": "on"})
    assert cama_status(office, moved) == 200


def test_a_saved_layout_is_not_written_until_the_move_is_acknowledged(office, moved):
    fields = layout_form_data(office.get("export/layouts/new/"))
    office.post("export/layouts/new/", fields | {"action": "save"})
    office.post("export/", {"layout": office.project.layouts.get().pk})
    assert not moved.outputs.exists()


def test_an_acknowledgment_is_in_the_audit_trail(office, moved):
    acknowledge(office, moved, classes=["Shops"])
    event = office.project.audit_events.get(description__startswith="Acknowledged")
    assert "$50,000,000 to $75,000,000" in event.description
    assert event.user == office.user


@pytest.mark.parametrize(("parcel", "status"), [("S1", 422), ("000001", 200)])
def test_an_acknowledgment_is_void_once_its_own_class_moves_again(office, moved, parcel, status):
    acknowledge(office, moved, classes=["Shops"])
    override = {"action": "value", "amount": 200_000, "reason": "Fire"}
    office.post(f"values/{moved.pk}/parcel/?id={parcel}", override)
    assert cama_status(office, moved) == status


@pytest.mark.parametrize("body", [{"classes": ["Shop"]}, {"classes": ["Shops"], "revision": 9}])
def test_the_api_refuses_an_unknown_class_or_another_revision(office, moved, body):
    assert acknowledge(office, moved, **body).status_code == 422
    assert cama_status(office, moved) == 422


def test_a_revaluation_stops_at_a_large_move(office, moved):
    revaluation = revalue(office)
    assert (revaluation.stopped, revaluation.export) == ("large move", None)


def test_a_revaluation_exports_a_move_that_it_was_told_of(office, moved):
    assert revalue(office, acknowledge=["Shops"]).export


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `appraisal revalue` on the project. Return its exit code, its output and its errors."""
    monkeypatch.setattr("models_app.cli.office.open_office", lambda _: None)
    monkeypatch.setattr("models_app.cli.office.migrate", lambda: None)
    return lambda *words: (main(["revalue", "Made-up town", *words]), *capsys.readouterr())


def test_the_command_stops_at_a_large_move_and_says_how_to_go_on(moved, command):
    code, _, errors = command()
    assert code == 6
    assert '--acknowledge "Shops"' in errors
    assert command("--acknowledge", "Shops")[0] == 0


def test_the_command_gives_the_date_of_a_roll_with_no_model(kept, command):
    code, output, _ = command("--json", "--valuation-date", "2031-01-01")
    assert (code, json.loads(output)["valuation_date"]) == (0, "2031-01-01")


def test_classes_by_code_need_the_parcels_class_column(office, run, shops):
    parcels = office.add_dataset(houses(), "parcels")
    with pytest.raises(AppraisalError, match="no property class"):
        plan_from_classes(office.project, parcels)
