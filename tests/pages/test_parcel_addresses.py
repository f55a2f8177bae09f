"""A parcel's pages are found by its id, and show its buildings."""

import pandas as pd
import pytest

from tests.support.crawl import Page
from tests.support.tables import houses

ODD_IDS = ["12/34//5", "..", "A&id=B #7?", "50% + 1", "Ñ-<b>", "packet/"]


def roll_of(office, frame, **roles):
    return office.make_roll(office.make_run("area"), office.add_dataset(frame, "parcels", **roles))


def test_any_id_leads_to_its_parcel_its_evidence_and_its_packet(office):
    roll = roll_of(office, houses()[: len(ODD_IDS)].assign(pid=ODD_IDS))
    queue = office.get(roll.get_absolute_url(), sort="row")
    addresses = [link for link in Page(queue.text).links if "/parcel/" in link]
    for parcel_id, address in zip(ODD_IDS, addresses, strict=True):
        page = office.client.get(address)
        assert page.context["entry"].parcel == parcel_id
        own = [link for link in Page(page.text).links if "/parcel/" in link]
        assert [office.client.get(link).context["entry"].parcel for link in own] == [parcel_id] * 2


def test_an_address_names_the_same_parcel_in_a_reordered_file(office):
    for frame in (houses(), houses()[::-1]):
        roll = roll_of(office, frame)
        page = office.get(f"values/{roll.pk}/parcel/", id="000007")
        assert float(page.context["used_inputs"][0]["saved"]) == houses().area[7]


def test_a_parcel_with_no_id_is_found_by_its_row(office):
    frame = houses()
    frame.loc[0, "pid"] = None
    roll = roll_of(office, frame)
    assert (
        f"{roll.get_absolute_url()}rows/2/" in office.get(roll.get_absolute_url(), sort="row").text
    )


@pytest.mark.parametrize("query", [{}, {"id": "none"}, {"id": "000001", "building": 9}])
def test_an_unknown_id_or_anothers_building_is_not_found(office, query):
    roll = roll_of(office, houses())
    assert office.get(f"values/{roll.pk}/parcel/", **query).status_code == 404


@pytest.fixture
def with_cottage(office):
    return roll_of(office, pd.concat([houses()[:1].assign(area=400), houses()]))


def test_a_smaller_building_is_shown_under_its_parcels_value(office, with_cottage):
    context = office.get(f"values/{with_cottage.pk}/parcel/", id="000000", building=2).context
    assert [entry.row for entry, _ in context["buildings"]] == [2, 3]
    assert (context["entry"].row, context["used_inputs"][0]["saved"]) == (3, "400")


def test_editing_a_smaller_building_changes_its_parcels_value(office, with_cottage):
    address = f"values/{with_cottage.pk}/parcel/?id=000000&building=2"
    before = office.client.get(office.url + address).context["entry"].value
    edit = {"action": "edit", "edit-reason": "Measured", "cell area": "500", "was area": "400"}
    assert office.post(address, edit).context["entry"].value > before


def test_a_parcels_cards_are_listed_on_each_ones_page(office):
    frame = pd.concat([houses()[:1].assign(card=2), houses().assign(card=1)])
    run, parcels = office.make_run("area"), office.add_dataset(frame, "parcels", id_2="card")
    roll = office.make_roll(run, parcels, buildings="cards", land="share", share=20)
    buildings = office.get(f"values/{roll.pk}/parcel/", id="000000-1").context["buildings"]
    assert [entry.parcel for entry, _ in buildings] == ["000000-2", "000000-1"]
