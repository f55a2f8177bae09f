import io
import re

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.roll import ledger
from appraisal.valuation.values import value
from models_app.models import Amendment, Output, Roll
from models_app.rolls.views import amendments
from tests.support.tables import houses


def test_a_roll_shows_why_parcels_are_unvalued_and_exports_the_rest(office):
    run, parcels = office.run("area", "category(nbhd)"), houses()
    parcels.loc[3, "nbhd"] = "<b>NEW</b>"
    roll = office.roll(run, office.dataset(parcels, "parcels", prior_value="price"))
    address = roll.get_absolute_url()
    page = office.get(address, status="unvalued")
    assert [entry["parcel"] for entry in page.context["found"].entries] == ["000003"]
    for text in (page.text, office.get(address + "rows/5/").text):
        assert "&lt;b&gt;NEW&lt;/b&gt;&quot; has no sales in this model" in text
    assert office.get(address + "rows/999/").status_code == 404
    assert office.get(address, page="9" * 12).context["found"].number == 3
    exported = pd.read_csv(
        io.BytesIO(office.get(f"export/{roll.pk}/values.csv").getvalue()), dtype=str
    )
    expected = value(run.model, parcels).drop(3)
    assert (
        exported.to_numpy().tolist() == expected[["pid", "value"]].astype(str).to_numpy().tolist()
    )


def test_a_column_under_another_name_is_asked_for_and_then_used(office):
    run = office.run("area")
    parcels = office.dataset(
        houses().rename(columns={"area": "SFLA", "pid": "PIN"}), "parcels", id="PIN"
    )
    refused = office.post("values/", {"run": run.pk, "dataset": parcels.pk})
    assert "The model needs &quot;area&quot;" in refused.text
    assert not Roll.objects.exists()
    roll = office.roll(run, parcels, **{"column area": "SFLA"})
    assert roll.totals.total_value == value(run.model, houses()).value.sum()
    page = office.get(roll.get_absolute_url() + "rows/2/").context
    assert sum(item.amount for item in page["parcel"].items) == page["entry"]["value"]
    assert [(box["name"], float(box["cell"])) for box in page["used"]] == [
        ("SFLA", houses().area[0])
    ]


def test_a_broken_row_has_a_page_that_says_what_is_wrong(office):
    content = houses().to_csv(index=False).replace("000002,", "000002,,").encode()
    roll = office.roll(office.run("area"), office.dataset(content, "parcels"))
    assert (roll.totals.parcels, roll.totals.counts["unvalued"]) == (120, 1)
    assert "Row 4 does not have" in office.get(roll.get_absolute_url() + "rows/4/").text


@pytest.fixture
def roll(office):
    run, parcels = office.run("area", "category(nbhd)"), houses()
    parcels.loc[3, "nbhd"] = "New"
    return office.roll(run, office.dataset(parcels, "parcels", prior_value="price"))


def values_in(roll):
    roll = Roll.objects.get(pk=roll.pk)
    found = roll.final_values("parcel", "value").to_pandas().set_index("parcel").value
    assert (roll.totals.total_value, roll.totals.parcels) == (found.sum(), len(found))
    return found


def at(roll, path=""):
    return roll.get_absolute_url() + path


def set_value(office, roll, row, amount, reason="Inspected"):
    return office.post(
        at(roll, f"rows/{row}/"), {"action": "value", "amount": amount, "reason": reason}
    )


def edited(was, now, **more):
    return {"action": "edit", "edit-reason": "Measured", "cell area": now, "was area": was} | more


def upload_changes(office, roll, text):
    file = SimpleUploadedFile("permits.csv", text.encode())
    office.post(at(roll, "changes/"), {"file": file, "reason": "May permits"})
    office.work()
    return Amendment.objects.latest("id")


def checked(office, roll):
    office.post(at(roll, "verify/"), {})
    office.work()
    return office.get(Output.objects.first().get_absolute_url()).text


def test_the_form_makes_parts_and_rules_and_shows_them_again(office):
    houses_run, land_run = office.run("area", "lot"), office.run("lot")
    parcels = office.dataset(houses(), "parcels")
    plan = {"run1": land_run.pk, "where1": "grade = 1", "land1": "vacant"}
    plan |= {"land": land_run.pk, "step0": 100, "start1": 250_000, "step1": 1000, "level": "33.33"}
    given = {"run": houses_run.pk, "dataset": parcels.pk} | plan
    assert office.post("values/", given | {"add": 1}).context["form"].others == ["1", "2"]
    assert office.post("values/", given | {"remove": 1}).context["form"].others == []
    assert (
        "no column &quot;grad&quot;" in office.post("values/", given | {"where1": "grad = 1"}).text
    )
    first = office.roll(houses_run, parcels, **plan, identical=["nbhd", "built"], blank="typical")
    found = first.final_values("part", "value", "land", "assessed").to_pandas()
    assert found.part.tolist() == (houses().grade != 1).tolist()
    assert (found.value % 100 == 0).all()
    assert found.land[found.part == 0].equals(found.value[found.part == 0])
    form = office.get("values/", **{"from": first.pk}).context["form"]
    office.post("values/", {f.name: f.value() for f in form if f.value() is not None})
    assert Roll.objects.latest("id").plan == first.plan


def test_a_what_if_saves_nothing_and_the_edit_then_gives_what_it_said(office, roll):
    before, was = values_in(roll), str(int(houses().area[0]))
    tried = office.post(at(roll, "rows/2/what-if/"), edited(was, "1000")).context["entry"]["value"]
    assert "is not a number" in office.post(at(roll, "rows/2/what-if/"), edited(was, "1OOO")).text
    unexplained = office.post(at(roll, "rows/2/"), edited(was, "1000", **{"edit-reason": ""}))
    assert "Give a reason" in unexplained.text
    assert 'value="1000"' in unexplained.text
    assert values_in(roll).equals(before)
    page = office.post(at(roll, "rows/2/"), edited(was, "1000"))
    assert values_in(roll).compare(before).to_numpy().tolist() == [[tried, before.iloc[0]]]
    (event,) = page.context["history"]
    assert (event.what, event.before, event.after) == (
        f"area from {was} to 1000",
        before.iloc[0],
        tried,
    )


@pytest.mark.parametrize("most", [5_000, 2])
def test_overrides_survive_a_re_run_and_can_be_withdrawn(office, roll, monkeypatch, most):
    monkeypatch.setattr(amendments, "_MOST_AT_ONCE", most)
    monkeypatch.setattr(ledger, "MOST_PATCHED", most)
    before, east = values_in(roll), (houses().nbhd == "East").to_numpy()
    assert "Give a reason" in set_value(office, roll, 5, 1, "").text
    set_value(office, roll, 5, "$123,456")
    selection, factor = (
        at(roll, "selection/?neighborhood=East"),
        {"amount": 0.9, "reason": "Flood"},
    )
    assert "has changed since" in office.post(selection, factor | {"seen": 3}).text
    assert "A factor is from" in office.post(selection, factor | {"seen": 24, "amount": 90}).text
    office.post(selection, factor | {"seen": 24})
    office.work()
    assert values_in(roll)[east].tolist() == ((before[east] * 0.9 + 0.5) // 1).tolist()
    office.post(at(roll, "rows/3/"), edited("", "1000"))

    newer = office.dataset(houses()[::-1], "parcels")
    again = office.roll(office.run("area", "lot"), newer, carry="on")
    model = value(again.run.model, houses()).set_index("pid").value
    expected = model.where(~east, (model * 0.9 + 0.5) // 1).mask(model.index == "000003", 123_456)
    assert values_in(again).sort_index().tolist() == expected.tolist()
    assert "the changes to 0" in office.get(at(again)).text
    assert "Flood" in office.get(at(again, "rows/121/")).text

    flood = Amendment.objects.get(kind="factor")
    office.post(at(again, f"changes/{flood.pk}/"), {"reason": "Drained"})
    office.work()
    assert values_in(again).sort_index()[east].tolist() == model[east].tolist()
    assert values_in(roll).iloc[0] < before.iloc[0]
    assert "Withdrawn" in office.get(at(again, "changes/")).text
    for each in (roll, again):
        assert "agree to the dollar" in checked(office, each)
    office.post(at(again, "compare/"), {"earlier": roll.pk})
    office.work()
    bridge = office.get(at(again, "compare/")).context["bridge"]
    assert (bridge["before"], bridge["after"]) == (values_in(roll).sum(), values_in(again).sum())
    split = office.get(at(again, "rows/120/")).context
    assert (
        split["split"]["before"] + sum(n for _, n in split["split"]["causes"])
        == split["entry"]["value"]
    )


def test_two_amendments_worked_out_at_once_are_both_kept(office, roll):
    mine = Amendment(project=roll.project, roll=roll, kind="edit", parcel="000000", reason="Mine")
    mine.data = {"row": 2, "cells": {"area": "1000"}}
    mine.prepare()
    set_value(office, roll, 3, 50_000)
    mine.complete()
    expected = value(roll.run.model, houses().assign(area=1000)).value[0]
    assert values_in(roll)[:2].tolist() == [expected, 50_000]


def test_a_file_of_changes_is_applied_whole_or_not_at_all(office, roll):
    before = values_in(roll)
    failed = upload_changes(office, roll, "pid,area\n000001,900\n000002,9OO")
    assert "Row 3: &quot;9OO&quot; in area" in office.get(failed.get_absolute_url()).text
    office.post(failed.get_absolute_url(), {"discard": 1})
    assert (values_in(roll).equals(before), Amendment.objects.count()) == (True, 0)

    text = "pid,area,nbhd,sold,action\n000001,,,,retire\n000001A,900,East,01/02/2024,"
    split = upload_changes(office, roll, text)
    office.post(split.get_absolute_url(), {"answer": "day-first"})
    office.work()
    assert "1 added, 1 retired" in office.get(split.get_absolute_url()).text
    assert values_in(roll).index.symmetric_difference(before.index).tolist() == [
        "000001",
        "000001A",
    ]
    page = office.get(at(roll, "rows/122/"))
    assert ("permits.csv: Added" in page.text, "2024-02-01" in page.text) == (True, True)
    assert office.get(f"ratios/?values=roll:{roll.pk}").status_code == 200
    office.post(split.get_absolute_url(), {"reason": "Wrong file"})
    assert values_in(roll).equals(before)


def test_a_permit_on_an_overridden_parcel_is_pointed_out(office, roll):
    set_value(office, roll, 3, 50_000)
    permits = upload_changes(office, roll, "pid,area\n000001,900\n000002,900")
    assert permits.data["notes"] == ["Their overrides still stand: 000001."]
    dated = edited("", "900", **{"cell sold": "01/02/2024"})
    assert "with its year first" in office.post(at(roll, "rows/2/"), dated).text


def test_a_signed_roll_is_frozen_and_its_correction_is_a_new_version(office, roll):
    set_value(office, roll, 2, 50_000)
    office.post(
        at(roll, "changes/"),
        {"file": SimpleUploadedFile("late.csv", b"pid,area\n000001,900"), "reason": "Late"},
    )
    assert "Settle them first" in office.post(at(roll, "sign-off/"), {"revision": 1}).text
    assert (
        "changed while" in office.post(at(roll, "sign-off/"), {"revision": 0, "knowing": "on"}).text
    )
    assert (
        "Signed by appraiser"
        in office.post(at(roll, "sign-off/"), {"revision": 1, "knowing": "on"}).text
    )
    signed = values_in(roll)
    office.work()
    for page in (
        office.get(Amendment.objects.get(kind="file").get_absolute_url()),
        set_value(office, roll, 2, 60_000),
        office.post(at(roll, "rows/2/"), edited("", "1000")),
        office.post(at(roll, "selection/"), {"amount": 0.9, "reason": "All", "seen": 120}),
    ):
        assert "Roll 1 is signed" in page.text
    office.post(roll.dataset.get_absolute_url(), {"id": "lot"})
    for _ in range(2):
        office.post(at(roll, "correction/"), {})
    correction = Roll.objects.get(version=2)
    set_value(office, correction, 3, 70_000)
    assert values_in(correction)[:2].tolist() == [50_000, 70_000]
    assert values_in(roll).equals(signed)
    assert "The values are those that were signed" in checked(office, roll)
    Amendment.objects.filter(parcel="000000").delete()
    assert "1 of 120 rows differ" in checked(office, roll)


def test_chosen_comparables_are_kept_and_printed(office, roll):
    address = at(roll, "rows/2/evidence/")

    def shown(page):
        return [each.sale.row for each in page.context["grid"].comparables]

    usual = shown(office.get(address))
    assert shown(office.post(address, {"shown": usual, "drop": usual[0]})) == usual[1:]
    assert shown(office.post(address, {"shown": usual[1:], "parcel": "000077"})) == [*usual[1:], 79]
    assert "own sale cannot" in office.post(address, {"shown": usual, "parcel": "000000"}).text
    assert "not among the sales" in office.post(address, {"shown": usual, "parcel": "9"}).text
    packets = office.post(at(roll, "packets/"), {"parcels": "000000\r\n000003"}).context["packets"]
    assert ("000077" in packets[0], "has no value yet" in packets[1]) == (True, True)
    assert "Not in Roll 1: 12." in office.post(at(roll, "packets/"), {"parcels": "000001,12"}).text
    assert (
        len(office.get(at(roll, "packets/"), selected=1, search="00011").context["packets"]) == 11
    )
    assert shown(office.post(address, {"usual": 1})) == usual


def test_every_page_opens_for_a_file_with_only_an_id_and_takes_any_address(office):
    parcels = office.dataset(houses(3)[["pid", "area"]], "parcels", neighborhood="")
    roll = office.roll(office.run("area", date=""), parcels)
    tabs = ["", "areas/", "changes/", "compare/", "sign-off/", "packets/"]
    pages = [at(roll, tab) for tab in (*tabs, "rows/2/", "rows/2/evidence/", "rows/2/packet/")]
    junk = dict.fromkeys(["sort", "page", "status", "least_value", "part", "cause", "roll"], "\0-")
    for address in [*pages, "export/", "export/model/", "export/batch/", "export/layouts/new/"]:
        for query in ({}, junk, {"sort": "change", "most_change": "1e308"}):
            assert office.get(address, **query).status_code == 200, address


def test_a_sales_file_can_be_valued_and_the_signer_is_told_what_the_export_leaves_out(office):
    sales = houses()
    sales.loc[1, "pid"] = sales.pid[0]
    sales["price"] *= np.random.default_rng(0).lognormal(0, 0.4, len(sales))
    dataset = office.dataset(sales)
    run = office.run("area")
    assert "Value the parcels in the sales file" in office.get("values/").text
    roll = office.roll(run, dataset, land="share", share=25, buildings="review")
    page = office.get(at(roll, "sign-off/")).text
    assert "the CAMA file leaves out 2 with" in page and "share a parcel id" in page
    assert "Model 1: A held-out COD of" in page
    assert roll.plan.parts[0].land_share == 0.25


def downloaded(office, address, **query):
    return pd.read_csv(io.BytesIO(office.get(address, **query).getvalue()), dtype={0: str})


def test_by_default_a_parcel_with_several_rows_counts_once_and_reaches_the_cama_file(office):
    run, cottage = office.run("area"), houses()[:1].assign(area=700)
    roll = office.roll(run, office.dataset(pd.concat([cottage, houses()]), "parcels"))
    cama = downloaded(office, f"export/{roll.pk}/values.csv")
    whole = houses().assign(area=lambda frame: frame.area + 700 * (frame.index == 0))
    assert cama.value.tolist() == value(run.model, whole).value.tolist()
    assert (roll.totals.parcels, roll.totals.total_value) == (len(cama), cama.value.sum())
    assert office.get(at(roll)).context["found"].matches == len(cama)
    assert f"${cama.value[0]:,}" in office.get(at(roll, "rows/2/packet/")).text
    page = office.get(at(roll, "sign-off/")).text
    assert "with the area of the others added" in page and "leaves out" not in page
    assert [each["size"] for each in office.get(at(roll, "rows/3/")).context["siblings"]] == [
        700,
        houses().area[0],
    ]
    assert office.post(at(roll, "packets/"), {"parcels": "000000"}).text.count("<article") == 1
    assert "agree to the dollar" in checked(office, roll)


def test_vacant_land_is_all_land_and_its_pages_speak_of_no_building(office):
    office.dataset(lots := houses().eval("price = lot * 9 + area"))
    roll = office.roll(office.run("lot"), office.dataset(lots, "parcels"), land="vacant", share=5)
    cama = downloaded(office, f"export/{roll.pk}/values.csv")
    assert cama.land.equals(cama.value) and not cama.building.any()
    packet = office.get(at(roll, "rows/2/packet/")).text
    assert "For each unit of lot" in packet
    assert not re.search("home|house|building", packet, re.IGNORECASE)


def test_the_chosen_model_outlasts_an_upload_but_not_a_newer_model(office):
    first, _ = office.run("area"), office.run("lot")
    office.get("values/", run=first.pk)
    office.dataset(houses(), "parcels")
    assert office.get("values/").context["form"]["run"].value() == str(first.pk)
    newer = office.run("area", "lot")
    assert office.get("values/").context["form"]["run"].value() == str(newer.pk)


def test_the_queue_downloads_as_it_is_filtered_and_sorted(office, roll):
    query = {"sort": "-value", "search": "00001"}
    shown = [entry["parcel"] for entry in office.get(at(roll), **query).context["found"].entries]
    assert downloaded(office, at(roll), whole="parcels", **query).parcel.tolist() == shown
