"""A roll's edits and comparables follow their parcels into another version of a file."""

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.valuation.values import value
from models_app.models import Amendment, Dataset, Output, Roll
from tests.support.tables import houses

PARCELS = houses()[["pid", "area", "lot"]].head(12).assign(area=np.arange(1000, 2200, 100))


@pytest.fixture
def run(office):
    return office.make_run("area", "lot")


def make_roll(office, run, parcels):
    dataset = office.add_dataset(parcels.assign(sold="2024-01-15", price=1, nbhd="East"), "parcels")
    return office.make_roll(run, dataset, carry="on")


def post(office, roll, path, data):
    response = office.post(roll.get_absolute_url() + path, data)
    office.run_jobs()
    return response


def upload(office, roll, text):
    file = SimpleUploadedFile("permits.csv", text.encode())
    post(office, roll, "changes/", {"file": file, "reason": "Permits"})
    assert Amendment.objects.latest("id").sequence


def edit_area(office, roll, row, area):
    data = {"action": "edit", "edit-reason": "Measured", "cell area": area, "was area": ""}
    post(office, roll, f"rows/{row}/", data)


def with_areas(parcels, areas):
    return parcels.assign(area=parcels.pid.map(areas).fillna(parcels.area))


def with_row(parcels, pid, area, lot=5000):
    return pd.concat([parcels, pd.DataFrame({"pid": [pid], "area": area, "lot": lot})])


def check_values(office, roll, parcels):
    """Check that the roll has just these records and their values, and that it verifies."""
    roll = Roll.objects.get(pk=roll.pk)
    with roll.open() as open_roll:
        table = open_roll.parcels()
        records = zip(
            table.column("pid").text.to_pylist(), table.column("area").values, strict=True
        )
        assert sorted(records) == sorted(zip(parcels.pid, parcels.area, strict=True))
    if parcels.pid.is_unique:
        expected = value(roll.run.model, parcels.reset_index(drop=True)).set_index("pid").value
        values = roll.final_values("parcel", "value").to_pandas().set_index("parcel").value
        assert values.to_dict() == expected.to_dict()
    post(office, roll, "verify/", {})
    assert Output.objects.latest("id").result["agrees"]


def test_edits_follow_their_parcels_through_two_files_and_leave_the_signed_roll_alone(office, run):
    first = make_roll(office, run, PARCELS)
    edit_area(office, first, 3, "3000")
    upload(
        office, first, "pid,action,area,lot\n000002,,2500,\n000003,retire,,\n000900,,1750,5000\n"
    )
    post(office, first, "sign-off/", {"revision": 2, "knowing": "on"})
    stored = list(Amendment.objects.values())
    longer = with_row(PARCELS, "000500", 900)  # it takes the row number of the added parcel

    def amended(parcels):
        parcels = with_areas(parcels[parcels.pid != "000003"], {"000001": 3000, "000002": 2500})
        return with_row(parcels, "000900", 1750)

    check_values(office, make_roll(office, run, longer[::-1]), amended(longer))
    third = make_roll(office, run, longer.sample(frac=1, random_state=1))
    check_values(office, third, amended(longer))
    assert [note for note in third.notes if "000003" in note]
    assert Roll.objects.get(pk=first.pk).signed
    assert list(first.amendments.values()) == stored
    check_values(office, first, amended(PARCELS))
    assert office.get(third.get_absolute_url() + "changes/").text.count("From Roll 1") == 2
    page = office.get(third.parcel_url("000002", 0))
    (event,) = page.context["history"]
    assert event.description == "permits.csv: area from 1200 to 2500"
    assert event.amendment.created == stored[1]["created"]


def test_a_carried_file_of_changes_can_be_withdrawn_and_its_rows_are_not_used_again(office, run):
    first = make_roll(office, run, PARCELS)
    upload(office, first, "pid,area,lot\n000002,2500,\n000900,1750,5000\n")
    second = make_roll(office, run, PARCELS[::-1])
    post(office, second, f"changes/{second.amendments.get().pk}/", {"reason": "Mistake"})
    upload(office, second, "pid,area,lot\n000901,1800,5000\n")
    check_values(office, second, with_row(PARCELS, "000901", 1800))
    assert Roll.objects.get(pk=second.pk).final_values("row")["row"][-1].as_py() == 15


def test_a_cell_that_the_office_has_changed_keeps_the_files_content(office, run):
    first = make_roll(office, run, PARCELS)
    upload(office, first, "pid,area\n000001,3001\n000002,3002\n000003,3003\n000004,3004\n")
    newer = with_areas(PARCELS[PARCELS.pid != "000004"], {"000001": 1111, "000002": 3002})[::-1]
    second = make_roll(office, run, newer)
    check_values(office, second, with_areas(newer, {"000003": 3003}))
    changed, absent, made = (note for note in second.notes if note.startswith("1 change not"))
    assert "000001 (area to 3001; the file has 1111)" in changed
    assert "not in this file: 000004" in absent
    assert "already: 000002" in made


@pytest.mark.parametrize(
    ("in_file", "used"), [(1100, 3200), (3100, 3200), (3200, 3200), (999, 999)]
)
def test_a_cell_edited_twice_takes_the_last_edit_unless_the_file_went_its_own_way(
    office, run, in_file, used
):
    first = make_roll(office, run, PARCELS)
    edit_area(office, first, 3, "3100")
    edit_area(office, first, 3, "3200")
    second = make_roll(office, run, with_areas(PARCELS, {"000001": in_file})[::-1])
    check_values(office, second, with_areas(PARCELS, {"000001": used}))


@pytest.mark.parametrize("listed_as", ["000900", "900"])
def test_an_added_parcel_that_the_file_now_has_is_not_added_twice(office, run, listed_as):
    upload(office, make_roll(office, run, PARCELS), "pid,area,lot\n000900,1750,5000\n")
    newer = with_row(PARCELS, listed_as, 1800)[::-1]
    second = make_roll(office, run, newer)
    check_values(office, second, newer)
    assert [note for note in second.notes if "000900 (added)" in note]


def test_a_parcel_that_was_retired_and_added_again_is_there_once(office, run):
    first = make_roll(office, run, PARCELS)
    upload(office, first, "pid,action\n000001,retire\n")
    upload(office, first, "pid,area,lot\n000001,1750,5000\n")
    expected = with_row(PARCELS[PARCELS.pid != "000001"], "000001", 1750)
    check_values(office, make_roll(office, run, PARCELS[::-1]), expected)
    newer = with_areas(PARCELS, {"000001": 1800})
    check_values(office, make_roll(office, run, newer), newer)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([700, 800], [800, 700], [750, 800]),
        ([700], [900, 700], [750, 900]),
        ([700, 700], [700, 700], [700, 700]),
        ([700, 800], [800], [800]),
        ([700, 800], [800, 720], [720, 800]),
    ],
)
def test_an_edit_of_one_building_is_carried_only_if_that_building_is_certain(
    office, run, before, after, expected
):
    def with_buildings(areas):
        return pd.concat([pd.DataFrame({"pid": "000700", "area": areas, "lot": 5000}), PARCELS])

    edit_area(office, make_roll(office, run, with_buildings(before)), 2, "750")
    second = make_roll(office, run, with_buildings(after)[::-1])
    check_values(office, second, with_buildings(expected))
    is_named = any("000700 (area to 750)" in note for note in second.notes)
    assert is_named == (750 not in expected)


def test_chosen_comparables_stay_the_same_sales_when_the_sales_file_is_replaced(office, run):
    def comparables(roll):
        grid = office.get(roll.parcel_url("000000", 0, "evidence")).context["grid"]
        return [comparable.sale.parcel for comparable in grid.comparables]

    first = make_roll(office, run, PARCELS)
    office.post(first.get_absolute_url() + "rows/2/evidence/", {"shown": [52, 79]})
    reordered = office.add_dataset(houses()[::-1])
    assert Dataset.objects.get(pk=run.dataset_id).in_use  # so it is never read again in place
    assert comparables(make_roll(office, run, PARCELS[::-1])) == ["000050", "000077"]

    refitted = office.make_run("area", "lot")
    assert refitted.dataset == reordered
    later = make_roll(office, refitted, PARCELS)
    assert office.get(later.parcel_url("000000", 0, "evidence")).context["choice"] is None
    assert comparables(first) == ["000050", "000077"]


def test_comparables_from_a_page_of_another_model_are_refused(office, run):
    earlier = make_roll(office, run, PARCELS)
    page = office.get(earlier.parcel_url("000000", 0, "evidence"))
    assert f'name="run" value="{run.pk}"' in page.text
    later = make_roll(office, office.make_run("area"), PARCELS)
    page = post(office, later, "rows/2/evidence/", {"run": run.pk, "shown": [52]})
    assert "Choose its sales again" in page.context["error"]
    assert page.context["choice"] is None
