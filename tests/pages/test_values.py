import io

import pandas as pd

from appraisal.valuation.values import value
from models_app.models import Roll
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
    assert sum(item.amount for item in page["items"]) == page["entry"]["value"]
    assert page["used"][0][:2] == ("area", str(houses().area[0]))


def test_a_broken_row_has_a_page_that_says_what_is_wrong(office):
    content = houses().to_csv(index=False).replace("000002,", "000002,,").encode()
    roll = office.roll(office.run("area"), office.dataset(content, "parcels"))
    assert (roll.totals.parcels, roll.totals.counts["unvalued"]) == (120, 1)
    assert "Row 4 does not have" in office.get(roll.get_absolute_url() + "rows/4/").text
