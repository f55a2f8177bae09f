"""The Values step: planning a roll, reviewing it, amending it and signing it."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.roll import ledger
from appraisal.roll.schema import Concern
from appraisal.valuation.values import value
from models_app.models import Amendment, ComparableChoice, Output, Roll
from models_app.rolls.services.amendments import prepare_amendment
from models_app.rolls.views import amendments
from tests.support.tables import houses

UNVALUED = "000003"  # in row 5 of the `roll` fixture's file
IN_EAST = (houses().nbhd == "East").to_numpy()


@pytest.fixture
def roll(office):
    parcels = houses()
    parcels.loc[3, "nbhd"] = "<b>NEW</b>"
    run = office.make_run("area", "category(nbhd)")
    return office.make_roll(run, office.add_dataset(parcels, "parcels", prior_value="price"))


def url(roll, path=""):
    return roll.get_absolute_url() + path


def current_values(roll):
    """Return the values by parcel id, after checking that the roll's totals agree with them."""
    roll = Roll.objects.get(pk=roll.pk)
    values = roll.final_values("parcel", "value").to_pandas().set_index("parcel").value
    assert (roll.totals.total_value, roll.totals.parcels) == (values.sum(), len(values))
    return values


def queue_ids(office, roll, **parameters):
    return [entry.parcel for entry in office.get(url(roll), **parameters).context["queue"].entries]


def set_value(office, roll, row, amount, reason="Inspected"):
    data = {"action": "value", "amount": amount, "reason": reason}
    return office.post(url(roll, f"rows/{row}/"), data)


def area_edit(old, new):
    return {"action": "edit", "edit-reason": "Measured", "cell area": new, "was area": old}


def upload_changes(office, roll, text):
    file = SimpleUploadedFile("permits.csv", text.encode())
    office.post(url(roll, "changes/"), {"file": file, "reason": "May permits"})
    office.run_jobs()
    return Amendment.objects.latest("id")


def verify(office, roll):
    office.post(url(roll, "verify/"), {})
    office.run_jobs()
    return office.get(Output.objects.first().get_absolute_url()).context["result"]


def sign(office, roll, revision):
    return office.post(url(roll, "sign-off/"), {"revision": revision, "knowing": "on"})


def download(office, path, **parameters):
    return pd.read_csv(io.BytesIO(office.get(path, **parameters).getvalue()), dtype={0: str})


# Planning


def test_a_column_under_another_name_is_asked_for_and_then_used(office):
    run = office.make_run("area")
    renamed = houses().rename(columns={"area": "F17", "pid": "PIN"})
    parcels = office.add_dataset(renamed, "parcels", id="PIN")
    form = office.post("values/", {"run": run.pk, "dataset": parcels.pk}).context["form"]
    assert form.has_error(NON_FIELD_ERRORS, "missing_columns")
    assert [field.name for field in form.alias_fields] == ["column area"]
    assert not Roll.objects.exists()

    roll = office.make_roll(run, parcels, **{"column area": "F17"})
    assert roll.totals.total_value == value(run.model, houses()).value.sum()
    context = office.get(url(roll, "rows/2/")).context
    assert sum(item.amount for item in context["parcel"].items) == context["entry"].value
    (area,) = context["used_inputs"]
    assert (area["name"], float(area["value"])) == ("F17", houses().area[0])


def test_the_form_adds_and_removes_a_class_and_checks_its_condition(office):
    run = office.make_run("area")
    parcels = office.add_dataset(houses(), "parcels")
    data = {"run": run.pk, "dataset": parcels.pk, "run1": run.pk, "where1": "grad = 1"}
    assert office.post("values/", data | {"add": 1}).context["form"].added_classes == ["1", "2"]
    assert office.post("values/", data | {"remove": 1}).context["form"].added_classes == []
    (error,) = office.post("values/", data).context["form"].non_field_errors()
    assert '"grad"' in error
    assert not Roll.objects.exists()


def test_the_form_makes_classes_and_rules_and_shows_them_again(office):
    houses_run, land_run = office.make_run("area", "lot"), office.make_run("lot")
    parcels = office.add_dataset(houses(), "parcels")
    plan = {"land": land_run.pk, "run1": land_run.pk, "where1": "grade = 1", "land1": "vacant"}
    plan |= {"step0": 100, "start1": 250_000, "step1": 1000, "level": "33.33"}
    first = office.make_roll(
        houses_run, parcels, **plan, identical=["nbhd", "built"], blank="typical"
    )
    frame = first.final_values("part", "value", "land").to_pandas()
    assert frame.part.tolist() == (houses().grade != 1).tolist()
    assert (frame.value % 100 == 0).all()
    assert frame.land[frame.part == 0].equals(frame.value[frame.part == 0])

    form = office.get("values/", **{"from": first.pk}).context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    office.post("values/", shown | {"dataset": parcels.pk})
    again = Roll.objects.latest("id")
    assert again != first
    assert again.plan == first.plan


@pytest.mark.parametrize(
    ("buildings", "main_only", "add_area"),
    [("area", True, True), ("main", True, False), ("together", False, False)],
)
def test_every_rule_is_stored_under_its_released_key_and_shown_again(
    office, buildings, main_only, add_area
):
    run = office.make_run("area", "lot")
    parcels = office.add_dataset(houses(), "parcels", prior_value="price")
    same = {"blank": "typical", "unseen": "prior", "size": "lot", "identical": ["nbhd"]}
    same |= {"round_down": True, "minimum": 500}
    typed = same | {"buildings": buildings, "level": "40", "start0": 10, "step0": 100}
    typed |= {"land": "share", "share": "25"}
    roll = office.make_roll(run, parcels, **typed)
    stored = roll.plan_data
    assert stored.keys() >= {"parts", "roles", "aliases", "rules", "typical", "format_version"}
    (part,) = stored["parts"]
    released = {"model": run.pk, "where": "", "land_model": None, "land_share": 0.25}
    assert {key: part[key] for key in released} == released
    assert stored["typical"][str(run.pk)].keys() == {"area", "lot"}
    released = same | {
        "buildings": "together",
        "main_only": main_only,
        "add_area": add_area,
        "tiers": [{"start": 10, "step": 100}],
        "level": 0.4,
    }
    assert {key: stored["rules"][key] for key in released} == released

    form = office.get("values/", **{"from": roll.pk}).context["form"]
    assert {name: form[name].value() for name in typed} == typed | {"identical": ("nbhd",)}
    for name in ("blank", "unseen", "size", "buildings", "land"):
        assert f'value="{typed[name]}" selected' in str(form[name])


def test_the_chosen_model_outlasts_an_upload_but_not_a_newer_model(office):
    first = office.make_run("area")
    office.make_run("lot")
    office.get("values/", run=first.pk)
    office.add_dataset(houses(), "parcels")
    assert office.get("values/").context["form"]["run"].value() == str(first.pk)
    newer = office.make_run("area", "lot")
    assert office.get("values/").context["form"]["run"].value() == str(newer.pk)


def test_each_models_option_has_its_kind_for_the_stylesheet(office):
    run = office.make_run("area")
    form = office.get("values/").context["form"]
    for name in ("run", "land"):
        kinds = {str(o.data["value"]): o.data["attrs"]["data-kind"] for o in form[name]}
        assert kinds[str(run.pk)] == "regression"


def test_a_sales_file_can_be_valued_and_a_poor_model_is_noted(office):
    sales = houses()
    sales["price"] *= np.random.default_rng(0).lognormal(0, 0.4, len(sales))
    dataset = office.add_dataset(sales)
    run = office.make_run("area")
    assert list(office.get("values/").context["form"].fields["dataset"].queryset) == [dataset]
    roll = office.make_roll(run, dataset, land="share", share=25)
    assert roll.plan.classes[0].land_share == 0.25
    (note,) = roll.notes
    assert "COD" in note
    assert note in office.get(url(roll)).text


def test_a_roll_warns_of_a_market_model_with_no_location(office):
    office.add_dataset(houses(200)[["pid", "price", "sold", "area", "lot"]], neighborhood="")
    office.post("models/market/", {"action": "best"})
    office.run_jobs()
    run = office.project.runs.get()
    (note,) = office.make_roll(run, office.add_dataset(houses(), "parcels")).notes
    assert note.removeprefix(f"{run.title}: ") in run.results.notes


def test_a_roll_has_no_warning_for_a_sound_model(roll):
    assert roll.notes == []


def test_by_default_a_parcel_with_several_rows_counts_once_everywhere(office):
    run = office.make_run("area")
    cottage = houses()[:1].assign(area=700)
    roll = office.make_roll(run, office.add_dataset(pd.concat([cottage, houses()]), "parcels"))
    cama = download(office, f"export/{roll.pk}/values.csv")
    combined = houses()
    combined.loc[0, "area"] += 700
    assert cama.value.tolist() == value(run.model, combined).value.tolist()
    assert (roll.totals.parcels, roll.totals.total_value) == (len(cama), cama.value.sum())
    assert office.get(url(roll)).context["queue"].matches == len(cama)
    assert f"${cama.value[0]:,}" in office.get(url(roll, "rows/2/packet/")).text
    assert len(office.post(url(roll, "packets/"), {"parcels": "000000"}).context["packets"]) == 1
    assert verify(office, roll)["agrees"]

    page = office.get(url(roll, "sign-off/"))
    assert "?concern=shared" in page.text
    assert "CAMA" not in page.context["form"]["knowing"].label
    assert queue_ids(office, roll, concern="shared") == ["000000", "000000"]
    rows = office.get(url(roll, "rows/3/")).context["buildings"]
    assert [entry.size for entry, _ in rows] == [700, houses().area[0]]


def test_vacant_land_is_all_land_and_its_packet_mentions_no_building(office):
    lots = houses().eval("price = lot * 9 + area").rename(columns={"lot": "lot_area"})
    office.add_dataset(lots)
    roll = office.make_roll(
        office.make_run("lot_area"), office.add_dataset(lots, "parcels"), land="vacant", share=5
    )
    cama = download(office, f"export/{roll.pk}/values.csv")
    assert cama.land.equals(cama.value)
    assert not cama.building.any()
    assert office.get(url(roll, "rows/2/evidence/")).context["equity"].size_column == "lot_area"
    packet = office.get(url(roll, "rows/2/packet/")).text
    assert not re.search("home|house|building|improvement", packet, re.IGNORECASE)


# Reviewing


def test_an_unvalued_parcel_is_listed_with_its_reason_escaped(office, roll):
    assert queue_ids(office, roll, status="unvalued") == [UNVALUED]
    for page in (office.get(url(roll), status="unvalued"), office.get(url(roll, "rows/5/"))):
        assert "&quot;&lt;b&gt;NEW&lt;/b&gt;&quot;" in page.text
        assert "<b>NEW" not in page.text


def test_the_cama_file_leaves_out_an_unvalued_parcel(office, roll):
    cama = download(office, f"export/{roll.pk}/values.csv")
    expected = value(roll.run.model, houses()).drop(3)
    assert cama.to_numpy().tolist() == expected[["pid", "value"]].to_numpy().tolist()


def test_a_row_past_the_end_is_not_found_and_a_page_past_the_end_is_the_last(office, roll):
    assert office.get(url(roll, "rows/999/")).status_code == 404
    assert office.get(url(roll), page="9" * 12).context["queue"].number == 3


def test_a_broken_row_has_a_page_with_its_reason(office):
    content = houses().to_csv(index=False).replace("000002,", "000002,,").encode()
    roll = office.make_roll(office.make_run("area"), office.add_dataset(content, "parcels"))
    assert (roll.totals.parcels, roll.totals.counts["unvalued"]) == (120, 1)
    entry = office.get(url(roll, "rows/4/")).context["entry"]
    assert (entry.parcel, entry.status) == ("000002", "unvalued")
    assert entry.reason.startswith("Row 4")


def test_the_queue_understands_either_spelling_of_neighborhood(office, roll):
    for spelling in ("neighborhood", "neighbourhood"):
        east = queue_ids(office, roll, **{spelling: "East"}, sort="parcel")
        assert east == houses().pid[IN_EAST].tolist()
        assert office.get(url(roll), sort=f"-{spelling}").context["sort"] == "-neighborhood"
    for spelling in ("neighbors", "neighbours"):
        form = office.get(url(roll), concern=spelling).context["form"]
        assert form.filters.concern is Concern.NEIGHBORS


def test_the_queue_downloads_as_it_is_filtered_and_sorted(office, roll):
    parameters = {"sort": "-value", "search": "00001"}
    rows = download(office, url(roll), whole="parcels", **parameters)
    assert rows.parcel.tolist() == queue_ids(office, roll, **parameters)


def test_every_page_opens_for_a_file_with_only_an_id_and_takes_any_parameters(office):
    parcels = office.add_dataset(houses(3)[["pid", "area"]], "parcels", neighborhood="")
    roll = office.make_roll(office.make_run("area", date=""), parcels)
    tabs = ["", "areas/", "changes/", "compare/", "sign-off/", "packets/"]
    pages = [url(roll, tab) for tab in (*tabs, "rows/2/", "rows/2/evidence/", "rows/2/packet/")]
    junk = dict.fromkeys(["sort", "page", "status", "least_value", "part", "cause", "roll"], "\0-")
    for path in [*pages, "export/", "export/model/", "export/batch/", "export/layouts/new/"]:
        for parameters in ({}, junk, {"sort": "change", "most_change": "1e308"}):
            assert office.get(path, **parameters).status_code == 200, path


# Amending


def test_a_what_if_saves_nothing_and_the_edit_then_gives_the_same_value(office, roll):
    before = current_values(roll)
    old_area = str(int(houses().area[0]))
    edit = area_edit(old_area, "1000")
    predicted = office.post(url(roll, "rows/2/what-if/"), edit).context["entry"].value
    assert current_values(roll).equals(before)

    (event,) = office.post(url(roll, "rows/2/"), edit).context["history"]
    assert current_values(roll).compare(before).to_numpy().tolist() == [[predicted, before.iloc[0]]]
    assert (event.before, event.after) == (before.iloc[0], predicted)
    assert event.description == f"area from {old_area} to 1000"


def test_an_edit_with_an_unreadable_cell_is_refused(office, roll):
    assert (
        "1OOO" in office.post(url(roll, "rows/2/what-if/"), area_edit("", "1OOO")).context["error"]
    )
    ambiguous_date = area_edit("", "900") | {"cell sold": "01/02/2024"}
    page = office.post(url(roll, "rows/2/"), ambiguous_date)
    assert "year first" in page.context["forms"]["edit"].non_field_errors()[0]
    assert not Amendment.objects.exists()


def test_an_amendment_needs_a_reason_and_keeps_what_was_typed(office, roll):
    page = office.post(url(roll, "rows/2/"), area_edit("", "1000") | {"edit-reason": ""})
    assert page.context["forms"]["edit"].has_error("reason", "required")
    assert page.context["used_inputs"][0]["value"] == "1000"
    assert set_value(office, roll, 5, 1, "").context["forms"]["value"].has_error("reason")
    page = office.post(url(roll, "rows/2/"), {"action": "accept", "amount": "5000"})
    assert page.context["forms"]["accept"].has_error("reason")
    assert page.context["forms"]["value"]["amount"].value() == "5000"
    assert not Amendment.objects.exists()


def test_a_factor_is_refused_if_the_selection_changed_or_it_is_out_of_range(office, roll):
    path = url(roll, "selection/?neighborhood=East")
    for data in ({"amount": 0.9, "seen": 3}, {"amount": 90, "seen": 24}):
        page = office.post(path, data | {"reason": "Flood"})
        assert page.context["selection_form"].non_field_errors()
    assert not Amendment.objects.exists()


@pytest.fixture(params=[5_000, 2], ids=["patched in the request", "rewritten by a job"])
def amended_roll(request, office, roll, monkeypatch):
    """The roll with a set value, a factor of 0.9 on East, and an edit."""
    monkeypatch.setattr(amendments, "_MAX_PARCELS_IN_REQUEST", request.param)
    monkeypatch.setattr(ledger, "MAX_PATCH_ROWS", request.param)
    before = current_values(roll)
    set_value(office, roll, 5, "$123,456")
    factor = {"amount": 0.9, "reason": "Flood", "seen": 24}
    office.post(url(roll, "selection/?neighborhood=East"), factor)
    office.run_jobs()
    assert current_values(roll)[IN_EAST].tolist() == ((before[IN_EAST] * 0.9 + 0.5) // 1).tolist()
    office.post(url(roll, "rows/3/"), area_edit("", "1000"))
    return roll


@pytest.fixture
def next_roll(office, amended_roll):
    """A roll that follows it, with another model and a file in reverse order."""
    newer = office.add_dataset(houses()[::-1], "parcels")
    return office.make_roll(office.make_run("area", "lot"), newer, carry="on")


def test_overrides_carry_over_to_a_new_file_where_they_can_be_withdrawn(
    office, amended_roll, next_roll
):
    edited = houses().assign(area=houses().area.mask(houses().pid == "000001", 1000))
    from_model = value(next_roll.run.model, edited).set_index("pid").value
    expected = from_model.mask(IN_EAST, (from_model * 0.9 + 0.5) // 1)
    expected[UNVALUED] = 123_456
    assert current_values(next_roll).sort_index().tolist() == expected.tolist()
    assert not next_roll.notes
    flood = Amendment.objects.get(kind="factor")
    (event,) = office.get(url(next_roll, "rows/121/")).context["history"]
    assert event.amendment == flood

    earlier_values = current_values(amended_roll)
    office.post(url(next_roll, f"changes/{flood.pk}/"), {"reason": "Drained"})
    office.run_jobs()
    assert current_values(next_roll).sort_index()[IN_EAST].tolist() == from_model[IN_EAST].tolist()
    assert current_values(amended_roll).equals(earlier_values)
    assert flood.pk in office.get(url(next_roll, "changes/")).context["withdrawn"]
    assert verify(office, amended_roll)["agrees"]
    assert verify(office, next_roll)["agrees"]


@pytest.mark.parametrize("amended_roll", [5_000], indirect=True)
def test_a_comparison_reconciles_the_totals_and_each_parcel(office, amended_roll, next_roll):
    office.post(url(next_roll, "compare/"), {"earlier": amended_roll.pk})
    office.run_jobs()
    totals = office.get(url(next_roll, "compare/")).context["comparison"]
    assert totals["before"] == current_values(amended_roll).sum()
    assert totals["after"] == current_values(next_roll).sum()
    context = office.get(url(next_roll, "rows/120/")).context
    change = sum(amount for _, amount in context["comparison"]["sources"])
    assert context["comparison"]["before"] + change == context["entry"].value


def test_two_amendments_prepared_at_once_are_both_applied(office, roll):
    edit = Amendment(project=roll.project, roll=roll, kind="edit", parcel="000000", reason="Mine")
    edit.data = {"row": 2, "cells": {"area": "1000"}}
    prepare_amendment(edit)
    set_value(office, roll, 3, 50_000)
    edit.complete()
    expected = value(roll.run.model, houses().assign(area=1000)).value[0]
    assert current_values(roll)[:2].tolist() == [expected, 50_000]


def test_a_file_of_changes_with_a_bad_row_changes_nothing_and_can_be_discarded(office, roll):
    before = current_values(roll)
    failed = upload_changes(office, roll, "pid,area\n000001,900\n000002,9OO")
    assert "Row 3: &quot;9OO&quot;" in office.get(failed.get_absolute_url()).text
    office.post(failed.get_absolute_url(), {"discard": 1})
    assert current_values(roll).equals(before)
    assert not Amendment.objects.exists()


def test_a_split_is_applied_once_its_question_is_answered_and_can_be_withdrawn(office, roll):
    before = current_values(roll)
    text = "pid,area,nbhd,sold,action\n000001,,,,retire\n000001A,900,East,01/02/2024,"
    split = upload_changes(office, roll, text)
    office.post(split.get_absolute_url(), {"answer": "day-first"})
    office.run_jobs()
    effects = office.get(split.get_absolute_url()).context["effects"]
    assert [effect["parcel"] for effect in effects] == ["000001", "000001A"]
    assert set(current_values(roll).index) ^ set(before.index) == {"000001", "000001A"}
    context = office.get(url(roll, "rows/122/")).context
    assert [event.description for event in context["history"]] == ["permits.csv: Added"]
    assert "2024-02-01" in [cell["value"] for cell in context["unused_inputs"]]
    assert office.get(f"ratios/?values=roll:{roll.pk}").status_code == 200

    office.post(split.get_absolute_url(), {"reason": "Wrong file"})
    assert current_values(roll).equals(before)


def test_a_permit_on_an_overridden_parcel_is_pointed_out(office, roll):
    set_value(office, roll, 3, 50_000)
    (note,) = upload_changes(office, roll, "pid,area\n000001,900\n000002,900").data["notes"]
    assert "000001" in note
    assert "000002" not in note


# Signing


def test_signing_needs_an_acknowledgment_and_the_current_revision(office, roll):
    set_value(office, roll, 2, 50_000)
    page = office.post(url(roll, "sign-off/"), {"revision": 1})
    assert page.context["form"].has_error("knowing", "required")
    assert not sign(office, roll, revision=0).context["roll"].signed
    assert sign(office, roll, revision=1).context["roll"].signed_by.username == "appraiser"


def test_the_signer_is_told_what_the_cama_file_leaves_out(office):
    parcels = houses()
    parcels.loc[1, "pid"] = parcels.pid[0]
    roll = office.make_roll(
        office.make_run("area"), office.add_dataset(parcels, "parcels"), buildings="review"
    )
    page = office.get(url(roll, "sign-off/"))
    assert "leaves out 2 " in page.context["form"]["knowing"].label
    assert roll.totals.shared_rows == 2
    assert f"${roll.totals.sums['shared_value']:,}" in page.text


def test_a_signed_roll_cannot_be_amended_even_by_a_job_that_was_waiting(office, roll):
    late = SimpleUploadedFile("late.csv", b"pid,area\n000001,900")
    office.post(url(roll, "changes/"), {"file": late, "reason": "Late"})
    sign(office, roll, revision=0)
    signed_values = current_values(roll)
    office.run_jobs()
    for page in (
        office.get(Amendment.objects.get().get_absolute_url()),
        set_value(office, roll, 2, 60_000),
        office.post(url(roll, "rows/2/"), area_edit("", "1000")),
        office.post(url(roll, "selection/"), {"amount": 0.9, "reason": "All", "seen": 120}),
    ):
        assert "Roll 1 is signed" in page.text
    assert not roll.amendments.exists()
    assert current_values(roll).equals(signed_values)


def test_a_correction_is_one_new_version_that_leaves_the_signed_roll_alone(office, roll):
    set_value(office, roll, 2, 50_000)
    sign(office, roll, revision=1)
    signed_values = current_values(roll)
    office.post(roll.dataset.get_absolute_url(), {"id": "lot"})  # new roles must affect neither
    for _ in range(2):
        office.post(url(roll, "correction/"), {})
    correction = Roll.objects.get(version=2)
    set_value(office, correction, 3, 70_000)
    assert current_values(correction)[:2].tolist() == [50_000, 70_000]
    assert current_values(roll).equals(signed_values)
    result = verify(office, roll)
    assert (result["agrees"], result["sealed"]) == (True, True)


def test_a_check_finds_a_value_whose_override_was_deleted(office, roll):
    set_value(office, roll, 2, 50_000)
    Amendment.objects.all().delete()
    result = verify(office, roll)
    assert (result["agrees"], result["differing"], result["parcels"]) == (False, 1, 120)


# Appeals


def comparable_rows(page):
    return [comparable.sale.row for comparable in page.context["grid"].comparables]


def test_chosen_comparables_are_saved_printed_and_can_be_reset(office, roll):
    path = url(roll, "rows/2/evidence/")
    usual = comparable_rows(office.get(path))
    assert comparable_rows(office.post(path, {"shown": usual, "drop": usual[0]})) == usual[1:]
    added = office.post(path, {"shown": usual[1:], "parcel": "000077"})
    assert comparable_rows(added) == [*usual[1:], 79]
    assert "000077" in office.get(url(roll, "rows/2/packet/")).text
    assert comparable_rows(office.post(path, {"usual": 1})) == usual


def test_a_comparable_must_be_another_parcel_that_sold(office, roll):
    for parcel_id in ("000000", "9"):
        page = office.post(url(roll, "rows/2/evidence/"), {"shown": [3], "parcel": parcel_id})
        assert page.context["error"]
    assert not ComparableChoice.objects.exists()


def test_packets_are_printed_for_typed_ids_or_for_a_selection(office, roll):
    path = url(roll, "packets/")
    valued, unvalued = office.post(path, {"parcels": f"000000\r\n{UNVALUED}"}).context["packets"]
    assert f"${current_values(roll)['000000']:,.0f}" in valued
    assert "$" not in unvalued
    assert "12" in office.post(path, {"parcels": "000001,12"}).context["error"]
    assert len(office.get(path, selected=1, search="00011").context["packets"]) == 11


@pytest.mark.parametrize(("form", "tables"), [("additive", 1), ("multiplicative", 0)])
def test_a_packet_adds_the_models_rates_unless_they_start_from_a_typical_property(
    office, form, tables
):
    roll = office.make_roll(
        office.make_run("area", form=form), office.add_dataset(houses(), "parcels")
    )
    templates = office.get(url(roll, "rows/2/packet/")).templates
    assert [template.name for template in templates].count("rolls/_line_items.html") == tables
