"""A roll's pages, where the parcels have other units, unknown cells, labels or no id."""

import io
from dataclasses import replace

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from appraisal.dictionary.meanings import Unit
from appraisal.errors import AppraisalError
from appraisal.valuation.values import value
from models_app.models import ComparableChoice, Job, Output
from models_app.rolls.services.plans import complete_plan
from tests.support.tables import houses

SALES = (
    houses().assign(lot_area=lambda f: (f.lot / 4356).round().clip(1) * 4356).drop(columns="lot")
)
PARCELS = SALES.assign(acres=SALES.lot_area / 43_560).drop(columns=["lot_area", "sold", "price"])


@pytest.fixture
def run(office):
    office.add_dataset(SALES)
    return office.make_run("area", "lot_area", "category(nbhd)")


def redefine(dataset, name, **changes):
    dictionary = dataset.dictionary
    dataset.set_dictionary(dictionary.updated([replace(dictionary[name], **changes)]))
    dataset.save()


def add_parcels(office, frame=PARCELS):
    """Upload parcels, and confirm their dictionary as it is suggested."""
    dataset = office.upload(frame, "parcels")
    dataset.set_dictionary(dataset.dictionary)
    dataset.confirmed = timezone.now()
    dataset.save()
    return dataset


def page(office, roll, path=""):
    return office.get(roll.get_absolute_url() + path)


def test_a_roll_converts_acres_and_says_so(office, run):
    roll = office.make_roll(run, add_parcels(office))
    assert roll.totals.total_value == value(run.model, SALES).value.sum()
    assert "is converted from acres to sq ft" in page(office, roll).text
    parcel = page(office, roll, "rows/2/").text
    assert "Lot size (acres)" in parcel
    assert f"read as {SALES.lot_area[0]:,.0f} sq ft" in parcel


def test_units_that_do_not_convert_are_refused_before_any_job(office, run):
    parcels = add_parcels(office)
    redefine(parcels, "acres", unit=Unit.FEET)
    form = office.post("values/", {"run": run.pk, "dataset": parcels.pk})
    assert "acres is in feet in one file, and in sq ft in the other" in form.text
    assert not Job.objects.filter(kind=Job.Kind.VALUE).exists()


def test_a_model_with_no_dictionary_refuses_another_unit(office, run):
    parcels = add_parcels(office, PARCELS.rename(columns={"acres": "lot_area"}))
    plan = office.make_roll(run, parcels).plan
    run.model = replace(run.model, specification=replace(run.model.specification, columns=()))
    with pytest.raises(AppraisalError, match="lot_area is in acres, but the sales of Model 1"):
        complete_plan(plan, parcels, [run])


def test_a_later_change_to_the_dictionary_leaves_a_roll_as_it_was(office, run):
    parcels = add_parcels(office)
    roll = office.make_roll(run, parcels)
    redefine(parcels, "acres", unit=Unit.HECTARES, label="Land", maximum=0.01)
    office.post(roll.get_absolute_url() + "verify/")
    office.run_jobs()
    assert Output.objects.get().result["agrees"]
    assert "Land (acres)" in page(office, roll, "rows/2/").text


def test_an_unknown_area_is_counted_and_its_page_shows_what_the_file_holds(office, run):
    frame = PARCELS.assign(area=PARCELS.area.mask(PARCELS.index < 2, -1))
    roll = office.make_roll(run, add_parcels(office, frame))
    assert (roll.totals.causes[0].parcels, roll.totals.counts["unvalued"]) == (2, 2)
    assert "Living area holds a value that stands for unknown" in page(office, roll).text
    area = page(office, roll, "rows/2/").context["used_inputs"][0]
    assert (area["saved"], area["note"]) == ("-1", "taken as unknown")
    assert page(office, roll, "rows/2/packet/").text.count("taken as unknown") == 2


def test_pages_show_labels_and_files_keep_the_names(office, run):
    parcels = add_parcels(
        office, PARCELS.assign(area=PARCELS.area.mask(PARCELS.index == 1, 0).astype(int))
    )
    for dataset in (run.dataset, parcels):
        redefine(dataset, "nbhd", label="<Market>", levels={"East": "Lakeside"})
    roll = office.make_roll(run, parcels)
    for path in ("rows/2/", "rows/2/evidence/", "rows/2/packet/"):
        text = page(office, roll, path).text
        assert all(words in text for words in ("&lt;Market&gt;", "East Lakeside", "area (sq ft)"))
    exported = pd.read_csv(io.BytesIO(office.get(f"export/{roll.pk}/all.csv").getvalue()))
    assert exported.reason[1] == "area is 0, which is taken as unknown"


def test_the_size_of_a_building_defaults_to_the_living_area(office, run):
    parcels = add_parcels(office, PARCELS.rename(columns={"area": "SFLA"}))
    assert office.make_roll(run, parcels).plan.rules.size_column == "SFLA"


# No parcel id


@pytest.fixture
def by_row(office, run):
    return office.make_roll(run, add_parcels(office, PARCELS.drop(columns="pid")))


def compare(office, roll, earlier):
    response = office.post(roll.get_absolute_url() + "compare/", {"earlier": earlier.pk})
    office.run_jobs()
    return response


def test_a_roll_with_no_id_says_what_that_costs(office, by_row):
    assert "each row counts as a different parcel" in page(office, by_row).text
    assert "The file identifies each by its row number" in office.get("export/").text


def test_amendments_by_row_carry_over_and_compare_within_one_file(office, run, by_row):
    address = by_row.get_absolute_url()
    later = office.make_roll(run, by_row.dataset)
    office.post(f"{address}rows/2/", {"action": "value", "amount": 1000, "reason": "Fire"})
    permits = SimpleUploadedFile("permits.csv", b"row,area\n3,3000\n")
    office.post(f"{address}changes/", {"file": permits, "reason": "Permits"})
    office.run_jobs()
    carried = office.make_roll(run, by_row.dataset, carry="on", **{"from": by_row.pk})
    compare(office, carried, later)
    assert Output.objects.get().result["moved"] == {"data": 1, "market": 0, "model": 0, "office": 1}


def test_rows_of_two_files_are_not_compared_as_if_they_were_the_same_parcels(office, run, by_row):
    other = add_parcels(office, PARCELS.drop(columns="pid")[::-1])
    response = compare(office, office.make_roll(run, other), by_row)
    assert "a row number is not the same parcel in two files" in response.text
    assert not Output.objects.exists()


def test_a_row_of_the_sales_is_not_taken_for_the_parcels_own_sale(office):
    office.add_dataset(SALES.drop(columns="pid"), id="")
    run = office.make_run("area", id="")
    roll = office.make_roll(run, add_parcels(office, PARCELS.drop(columns="pid")))
    assert not page(office, roll, "rows/2/evidence/").context["grid"].subject_sales


def test_comparables_chosen_for_a_row_stay_with_its_file(office, run, by_row):
    office.post(by_row.get_absolute_url() + "rows/2/evidence/", {"shown": [5, 6]})
    other = office.make_roll(run, add_parcels(office, PARCELS.drop(columns="pid")[::-1]))
    assert (
        page(office, by_row, "rows/2/evidence/").context["choice"] == ComparableChoice.objects.get()
    )
    assert page(office, other, "rows/2/evidence/").context["choice"] is None


def test_parcels_that_share_only_an_address_are_each_valued(office, run):
    addresses = [f"{max(n, 1)} Made-up St, Town" for n in range(len(PARCELS))]
    frame = PARCELS.drop(columns="pid").assign(address=addresses)
    roll = office.make_roll(run, add_parcels(office, frame))
    assert roll.totals.total_value == value(run.model, SALES).value.sum()
    packets = office.post(roll.get_absolute_url() + "packets/", {"parcels": "7 Made-up St, Town"})
    assert "How parcel 7 Made-up St, Town was valued" in packets.text


def test_the_form_does_not_carry_a_rule_for_buildings_over_to_a_file_with_no_id(office, run):
    office.make_roll(run, add_parcels(office), buildings="area")
    add_parcels(office, PARCELS.drop(columns="pid"))
    assert office.get("values/").context["form"]["buildings"].value() == "review"


def test_a_ratio_study_does_not_match_the_sales_to_another_files_rows(office):
    office.add_dataset(SALES.drop(columns="pid"), id="")
    parcels = add_parcels(office, PARCELS.drop(columns="pid")[::-1])
    roll = office.make_roll(office.make_run("area", id=""), parcels)
    assert "parcel is in Roll 1" in office.get("ratios/", roll=roll.pk).text


def test_a_parcel_with_no_id_finds_its_own_sale_by_its_address(office):
    addresses = [f"{n} Made-up St" for n in range(1, len(SALES) + 1)]
    office.add_dataset(SALES.assign(address=addresses))
    parcels = add_parcels(office, PARCELS.drop(columns="pid").assign(address=addresses))
    roll = office.make_roll(office.make_run("area"), parcels)
    grid = page(office, roll, "rows/2/evidence/").context["grid"]
    assert [sale.parcel for sale in grid.subject_sales] == ["000000"]
    assert "000000" not in [comparable.sale.parcel for comparable in grid.comparables]


def test_a_roll_by_coordinates_is_edited_defended_and_exported(office, run):
    offsets = (PARCELS.index + 1) / 1024
    frame = PARCELS.drop(columns="pid").assign(latitude=47 + offsets, longitude=-87 - offsets)
    roll = office.make_roll(run, add_parcels(office, frame))
    edit = {"action": "edit", "edit-reason": "Measured", "cell area": 2000, "was area": ""}
    office.post(roll.get_absolute_url() + "rows/2/", edit)
    expected = value(run.model, SALES[:1].assign(area=2000)).value[0]
    assert f"${expected:,}" in page(office, roll, "rows/2/packet/").text
    exported = pd.read_csv(io.BytesIO(office.get(f"export/{roll.pk}/values.csv").getvalue()))
    assert exported.iloc[0].tolist() == [frame.latitude[0], frame.longitude[0], expected]
