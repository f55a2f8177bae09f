"""The names of joined tables."""

import pytest

from models_app.models import Dataset
from tests.support.tables import houses


@pytest.fixture
def join(office):
    sales = office.upload(houses()[["pid", "sold", "price", "area"]], "sales")
    parcels = office.upload(houses(seed=1).drop(columns=["sold", "price"]), "parcels")
    fields = {"planned": f"{sales.pk},{parcels.pk}", "ours": "pid", "theirs": "pid"}

    def join(**names):
        office.post("data/join/", fields | names)
        office.run_jobs()
        return Dataset.objects.get(recipe__isnull=False)

    return join


def test_a_join_takes_the_names_that_are_typed(join):
    joined = join(name="All sales", other_name="cards")
    assert joined.name == "All sales"
    assert "area (cards)" in [column.name for column in joined.profile.columns]


def test_a_joined_table_can_be_renamed(office, join):
    joined = join()
    office.post(f"data/{joined.pk}/rename/", {"name": " Sales  2026 "})
    joined.refresh_from_db()
    assert joined.name == "Sales 2026"
