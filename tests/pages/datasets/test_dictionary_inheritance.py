"""A confirmed dictionary follows new versions, renames, appends, joins and revaluations."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.dictionary.meanings import Meaning, Unit
from appraisal.serialization import to_data
from models_app.models import Dataset, Revaluation, Run
from tests.support.dictionary_page import DictionaryPage, described_houses

SALE = ["parcel_id", "sale_date", "sale_price"]
MODEL_FIELDS = {"id": "parcel_id", "price": "sale_price", "date": "sale_date"}


def confirmed(office, frame, kind="sales"):
    """Upload a file, and confirm it with zq as a labeled neighborhood."""
    page = DictionaryPage(office, office.upload(frame, kind))
    page.edit("zq", meaning="neighborhood", label="Zone")
    return page.confirm()


def as_upload(frame):
    return SimpleUploadedFile("next.csv", frame.to_csv(index=False).encode())


def after_posting(office, path, data=None):
    office.post(path, data)
    office.run_jobs()
    return Dataset.objects.first()


def new_version(office, dataset, frame):
    data = {"kind": dataset.kind, "previous": dataset.pk, "file": as_upload(frame)}
    return after_posting(office, "", data)


def in_acres(frame):
    return frame.assign(lot_size=(frame.lot_size / 43_560).round(3))


def has_zone(dataset, name="zq"):
    return (
        dataset.dictionary.roles.neighborhood == name and dataset.dictionary.label(name) == "Zone"
    )


def test_a_new_version_has_the_same_dictionary_and_no_doubts(office):
    first = confirmed(office, described_houses())
    version = new_version(office, first, described_houses(seed=1))
    assert version.dictionary_with_doubts == first.dictionary


def test_the_dictionary_passes_over_a_version_that_nobody_confirmed(office):
    second = new_version(office, confirmed(office, described_houses()), described_houses(seed=1))
    assert has_zone(new_version(office, second, described_houses(seed=2)))


def test_a_definition_follows_a_column_that_is_renamed_twice(office):
    dataset = confirmed(office, described_houses())
    field = f"name-{list(described_houses()).index('zq')}"
    for name in ("Area code", "Tract"):
        version = after_posting(office, f"data/{dataset.pk}/reading/", {field: name})
        assert has_zone(version, name)
        dataset = DictionaryPage(office, version).confirm()


def test_a_new_column_is_suggested_and_doubted(office):
    frame = described_houses()
    version = new_version(office, confirmed(office, frame), frame.assign(baths=frame.grade))
    baths = version.dictionary_with_doubts["baths"]
    assert (baths.meaning, baths.doubt.startswith("It is new")) == (Meaning.AMENITY, True)


@pytest.mark.parametrize(("old", "new"), [("sale_price", "SaleAmount"), ("parcel_id", "PIN")])
def test_a_role_whose_column_has_gone_passes_to_a_new_one_in_doubt(office, old, new):
    frame = described_houses()
    first = confirmed(office, frame)
    definition = new_version(
        office, first, frame.rename(columns={old: new})
    ).dictionary_with_doubts[new]
    assert definition.meaning is first.dictionary[old].meaning
    assert old in definition.doubt


def test_the_page_names_a_role_that_no_column_has_taken(office):
    frame = described_houses()
    version = new_version(office, confirmed(office, frame), frame.drop(columns="lot_size"))
    assert "lot_size, which was the lot size" in office.get(version.get_absolute_url()).text


def test_a_lot_size_now_in_acres_does_not_inherit_square_feet(office):
    frame = described_houses()
    version = new_version(office, confirmed(office, frame), in_acres(frame))
    row = DictionaryPage(office, version).row("lot_size")
    assert (row.definition.unit, row.effect.unknown_count) == (Unit.ACRES, 0)
    assert "was in sq ft" in row.definition.doubt


def test_a_unit_that_was_confirmed_against_appearances_is_inherited(office):
    page = DictionaryPage(office, office.upload(described_houses()))
    page.edit("lot_size", unit="acres")
    version = new_version(office, page.confirm(), described_houses(seed=1))
    assert version.dictionary["lot_size"].unit is Unit.ACRES


def test_valid_codes_follow_a_renamed_validity_column(office):
    frame = described_houses()
    page = DictionaryPage(office, office.upload(frame))
    page.update(validity="zq")
    dataset = page.confirm(valid_codes=["1", "2"])
    version = after_posting(
        office, f"data/{dataset.pk}/reading/", {f"name-{frame.shape[1] - 1}": "Q"}
    )
    assert DictionaryPage(office, version).fields["valid_codes"] == ["1", "2"]


def joined_to_parcels(office):
    parcels = confirmed(office, described_houses().drop(columns=SALE[1:]), "parcels")
    sales = office.upload(described_houses()[SALE].assign(ward=["A", "B", "C"] * 40))
    return after_posting(office, "data/join/", {"main": sales.pk, "other": parcels.pk}), parcels


def test_a_join_takes_a_confirmed_files_definitions_over_the_others_guesses(office):
    joined, _ = joined_to_parcels(office)
    roles = joined.dictionary.roles
    assert has_zone(joined)
    assert (roles.id, roles.price) == (("parcel_id",), "sale_price")


def test_a_rebuilt_join_keeps_its_own_edits_and_takes_its_sources_new_unit(office):
    joined, parcels = joined_to_parcels(office)
    page = DictionaryPage(office, joined)
    page.edit("living_area", label="Heated")
    page.confirm()
    new_version(office, parcels, in_acres(described_houses().drop(columns=SALE[1:])))
    dictionary = after_posting(office, f"data/{joined.pk}/rebuild/").dictionary
    assert (dictionary.label("living_area"), dictionary["lot_size"].unit) == ("Heated", Unit.ACRES)


def test_an_append_has_the_confirmed_definitions_in_the_unit_of_its_cells(office):
    first = confirmed(office, described_houses())
    second = office.upload(in_acres(described_houses(seed=1)), name="later.csv")
    appended = after_posting(office, "data/append/", {"chosen": 1, "file": [first.pk, second.pk]})
    row = DictionaryPage(office, appended).row("lot_size")
    assert has_zone(appended)
    assert (row.definition.unit, row.effect.unknown_count) == (Unit.ACRES, 0)


@pytest.fixture
def roll(office):
    parcels = confirmed(office, described_houses().drop(columns=SALE[1:]), "parcels")
    confirmed(office, described_houses())
    return office.make_roll(office.make_run("living_area", "lot_size", **MODEL_FIELDS), parcels)


def revalue(office, **frames):
    url = f"/api/projects/{office.project.pk}/revaluations"
    office.client.post(url, {name: as_upload(frame) for name, frame in frames.items()})
    office.run_jobs()
    return office.client.get(f"{url}/{Revaluation.objects.get().pk}").json()


def test_a_revaluation_follows_the_dictionary_and_remarks_on_what_it_does_not_need(office, roll):
    sales = described_houses(seed=1).rename(columns={"year_built": "YrBuilt"})
    result = revalue(office, sales=sales)
    assert result["export"]
    assert "YrBuilt looks like its replacement" in result["notes"][0]
    assert has_zone(Run.objects.latest("id").specification)
    assert Dataset.objects.first().dictionary_with_doubts["YrBuilt"].doubt


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("sales", "sale_price", "SaleAmount"),
        ("parcels", "parcel_id", "PIN"),
        ("parcels", "living_area", "HeatedArea"),
    ],
)
def test_a_revaluation_refuses_to_guess_a_column_that_it_needs(office, roll, kind, old, new):
    error = revalue(office, **{kind: described_houses().rename(columns={old: new})})["job"]["error"]
    assert f"{old}, which was the" in error
    assert new in error


@pytest.mark.parametrize("kind", ["sales", "parcels"])
def test_a_revaluation_refuses_a_lot_size_in_another_unit(office, roll, kind):
    result = revalue(office, **{kind: in_acres(described_houses())})
    assert "now look like acres" in result["job"]["error"]


def test_a_revaluation_names_a_class_that_the_earlier_file_lacked(office, roll):
    parcels = described_houses(seed=1)
    parcels.loc[:2, "use_code"] = 109
    notes = " ".join(revalue(office, parcels=parcels)["notes"])
    assert "use_code has a code that the earlier file lacked in 3 rows: 109." in notes


def test_the_next_roll_does_not_ask_for_a_living_area_that_was_renamed(office, roll):
    for name in ("HeatedArea", "SFLA"):
        renamed = described_houses().rename(columns={"living_area": name})
        parcels = DictionaryPage(office, new_version(office, roll.dataset, renamed)).confirm()
        size = office.get("values/").context["form"]["size"].value()
        roll = office.make_roll(roll.run, parcels, size=size)
        assert roll.plan.rules.size_column == name


def test_new_parcels_alone_do_not_refit_the_model(office, roll):
    assert revalue(office, parcels=described_houses(seed=1))["roll"]["run_id"] == roll.run_id


def test_a_model_from_before_dictionaries_is_not_refitted_on_the_same_sales(office, roll):
    for dataset in Dataset.objects.all():
        roles = to_data(dataset.roles)
        Dataset.objects.filter(pk=dataset.pk).update(roles_data=roles, dictionary_data=None)
    spec = {key: value for key, value in roll.run.specification_data.items() if key != "columns"}
    Run.objects.update(specification_data=spec)
    assert revalue(office, parcels=described_houses(seed=1))["roll"]["run_id"] == roll.run_id


def test_the_api_gives_a_datasets_dictionary(office):
    dataset = confirmed(office, described_houses())
    url = f"/api/projects/{office.project.pk}/datasets/{dataset.pk}/dictionary"
    answer = office.client.get(url).json()
    columns = {column["name"]: column for column in answer["columns"]}
    assert (answer["id"], columns["year_built"]["least"]) == (["parcel_id"], 1600)
    assert [columns["zq"][key] for key in ("meaning", "label", "code")] == [
        "neighborhood",
        "Zone",
        True,
    ]
