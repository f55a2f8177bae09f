import re

import pytest

from models_app.datasets.services.validity import validity_decisions
from models_app.models import Decision
from tests.support.tables import houses

CORRECT = {"correct": "", "correct-parcel": "000000", "correct-reason": "Typo"}
FILL = {"fill": "", "fill-reason": "Unknown"}
RECODE = {"recode": "", "level East": "South", "recode-reason": "Alike"}


def flawed_houses():
    frame = houses()
    frame.loc[0, "area"] = 99_000
    frame.loc[1, "lot"] = None
    return frame


def post_edit(office, column, data):
    return office.post(f"audit/column/?name={column}", data)


def test_the_parcels_can_be_audited(office):
    office.add_dataset()
    office.add_dataset(flawed_houses(), "parcels")
    (finding,) = office.get("audit/", of="parcels").context["findings"]
    assert finding.examples == ('"99000" at 000000',)


@pytest.mark.parametrize(
    ("column", "form", "data"),
    [
        ("area", "correct", CORRECT | {"correct-new": "99O"}),
        ("area", "correct", CORRECT | {"correct-parcel": "0"}),
        ("lot", "fill", FILL | {"fill-value": "1O0"}),
    ],
    ids=["mistyped correction", "unknown parcel", "mistyped fill"],
)
def test_a_bad_edit_is_refused(office, column, form, data):
    frame = houses()
    frame.loc[:60, "lot"] = None
    office.add_dataset(frame)
    assert post_edit(office, column, data).context[form].non_field_errors()
    assert not Decision.objects.exists()


def test_edits_reach_the_sales_and_the_roll(office):
    office.add_dataset(flawed_houses())
    parcels = office.add_dataset(flawed_houses().drop(columns=["price", "sold"]), "parcels")
    post_edit(office, "area", CORRECT | {"correct-new": "990"})
    post_edit(office, "lot", FILL | {"fill-by": "nbhd"})
    post_edit(office, "nbhd", RECODE)
    assert not office.get("audit/").context["findings"]
    run = office.make_run("area", "lot", "category(nbhd)")
    assert run.results.summary.n == 120
    roll = office.make_roll(run, parcels)
    assert roll.totals.counts == {"ok": 119, "review": 1, "unvalued": 0}
    page = office.get(roll.get_absolute_url() + "rows/2/")
    assert "read as" in page.text
    assert 'value="99000"' in page.text
    assert sum(item.amount for item in page.context["parcel"].items) == page.context["entry"].value


def test_an_edit_reports_how_many_cells_it_changed(office):
    office.add_dataset()
    (message,) = post_edit(office, "nbhd", RECODE).context["messages"]
    assert "24 cells" in str(message)


def test_a_codes_rule_follows_a_recode(office):
    office.add_dataset()
    rule = {"rule": "codes", "shown": "codes", "column": "nbhd", "valid": ["East", "South"]}
    office.post("screening/", rule | {"reason": "Why"})
    post_edit(office, "nbhd", RECODE | {"level East": "Eastside"})
    assert office.get("screening/").context["remaining"] == 48


def test_the_roles_form_still_owns_its_validity_rule_after_a_recode(office):
    dataset = office.add_dataset(neighborhood="", validity="nbhd", valid_codes=["East"])
    post_edit(office, "nbhd", RECODE | {"level East": "Eastside"})
    (decision,) = validity_decisions(dataset.project)
    assert decision.step.valid == ("East", "Eastside")


def add_houses_with_no_lot(office):
    frame = houses(400).rename(columns={"lot": "lot_sf"})
    frame.loc[:4, "lot_sf"] = 0
    office.add_dataset(frame)


def test_a_size_of_zero_is_listed_as_unknown_under_its_label(office):
    add_houses_with_no_lot(office)
    page = office.get("audit/")
    assert [(finding.column, finding.count) for finding in page.context["findings"]] == [
        ("lot_sf", 5)
    ]
    assert re.search(r">Lot size</a>.{0,40}Taken as unknown where it is 0", page.text)
    assert not Decision.objects.exists()


def test_an_unknown_cell_is_corrected_from_what_the_file_says(office):
    add_houses_with_no_lot(office)
    assert "parcel=000000&amp;old=0" in office.get("audit/column/", name="lot_sf").text
    post_edit(office, "lot_sf", CORRECT | {"correct-new": "5000"})
    context = office.get("audit/").context
    ((decision, cell_count),) = context["edits"]
    assert (decision.step.old, cell_count, context["findings"][0].count) == ("0", 1, 4)


def test_the_audit_blanks_a_word_for_unknown_only_when_asked(office):
    frame = houses(400)
    frame.loc[:4, "nbhd"] = "Unk"
    office.add_dataset(frame)
    page = office.get("audit/")
    assert [finding.placeholders for finding in page.context["findings"]] == [("Unk",)]
    assert not Decision.objects.exists()
    fields = re.findall(r'name="(level Unk|recode-reason|to_audit)"(?: value="(.*?)")?', page.text)
    context = post_edit(office, "nbhd", dict(fields, recode="")).context
    ((decision, cell_count),) = context["edits"]
    assert (decision.step.levels, cell_count) == ({"Unk": ""}, 5)
    assert not context["findings"]


def test_the_comparison_with_a_large_parcels_file_loads_separately(office, monkeypatch):
    monkeypatch.setattr("models_app.samples.views.audit._MAX_INLINE_PARCELS", 100)
    office.add_dataset()
    office.add_dataset(houses(), "parcels")
    assert 'hx-get="?compared=1"' in office.get("audit/").text
    assert office.get("audit/", compared=1).context["comparisons"]
