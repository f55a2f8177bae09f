"""Confirming a dataset's dictionary, as a browser without JavaScript would."""

import random
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.dictionary.meanings import Meaning, Unit
from appraisal.preparation.edits import BlankFill, ComputedColumn, LevelRecode
from appraisal.sales.screen_rules import RangeScreen
from appraisal.serialization import to_data
from appraisal.tables.limits import MAX_COLUMNS
from models_app.datasets.services.decisions import active_decisions, add_decision
from models_app.models import AuditEvent, Dataset
from tests.support.dictionary_page import DictionaryPage, described_houses
from tests.support.tables import houses


@pytest.fixture
def page(office):
    return DictionaryPage(office, office.upload(described_houses()))


def test_one_click_stores_the_suggested_dictionary_without_its_doubts(page):
    suggested = page.dataset.dictionary
    assert page.confirm().dictionary_with_doubts == suggested
    assert page.stored().roles.price == "sale_price"


def test_doubtful_columns_come_first_with_their_reasons(page):
    rows = page.response.context["draft"].rows
    doubtful = [row.definition for row in rows if row.definition.doubt]
    assert "zq" in [column.name for column in doubtful]
    assert [row.definition for row in rows[: len(doubtful)]] == doubtful
    assert "could be amounts or codes" in page.response.text


def test_unknown_cells_are_counted_with_their_values(page):
    effect = page.row("year_built").effect
    assert (effect.unknown_count, effect.unknown_values) == (3, "0 and 1196")


def test_only_characteristics_are_shown_as_used_by_models(page):
    used = {row.definition.name for row in page.response.context["draft"].rows if row.is_used}
    assert {"living_area", "nbhd"} <= used
    assert not used & {"parcel_id", "sale_price", "sale_date"}


def test_nothing_is_saved_before_confirming(page):
    page.edit("living_area", label="Heated area")
    assert page.row("living_area").label == "Heated area"
    assert not page.stored().is_described


def test_edits_to_several_columns_are_confirmed_together(page):
    page.edit("living_area", label="Heated area")
    page.edit("zq", kind="code", unknown="7, 8")
    dictionary = page.confirm().dictionary
    assert dictionary.label("living_area") == "Heated area"
    assert (dictionary["zq"].is_code, dictionary["zq"].unknown) == (True, ("7", "8"))


def test_confirming_includes_the_column_that_is_still_open(page):
    page.open("living_area")
    assert page.confirm(**{"column-maximum": "9000"}).dictionary["living_area"].maximum == 9000


def test_a_new_meaning_suggests_again_what_followed_from_the_old_one(page):
    page.edit("year_built", meaning="identifier")
    definition = page.confirm().dictionary["year_built"]
    assert (definition.minimum, definition.maximum) == (None, None)


def test_a_column_given_a_role_in_the_table_takes_it_in_the_selects(page):
    page.edit("zq", meaning="neighborhood")
    assert page.fields["neighborhood"] == ["zq"]
    dictionary = page.confirm().dictionary
    assert (dictionary["zq"].is_code, dictionary["nbhd"].meaning) == (True, Meaning.DISTRICT)


def test_a_select_that_is_changed_and_changed_back_leaves_no_trace(page):
    page.update(living_area="zq")
    page.update(living_area="living_area")
    assert not page.response.context["draft"].has_changes


def test_a_cleared_limit_stays_cleared_in_the_dictionary_and_in_a_model(office, page):
    page.edit("year_built", minimum="")
    page.confirm()
    again = DictionaryPage(office, page.stored())
    again.edit("year_built", label="Built")
    assert again.row("year_built").effect.unknown_count == 0
    again.confirm()
    fields = {"id": "parcel_id", "price": "sale_price", "date": "sale_date"}
    run = office.make_run("living_area", "year_built", **fields)
    assert run.results.summary.n == 120


def test_a_suggested_minimum_follows_a_new_unit(page):
    page.edit("lot_size", unit="acres")
    assert page.row("lot_size").definition.minimum < 0.01


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("year_built", {"minimum": "2500"}, "lower limit is above"),
        ("year_built", {"minimum": "nan"}, "Enter a number"),
        ("nbhd", {"maximum": "5"}, "no plausible range"),
        ("nbhd", {"label": "x" * 101}, "100 characters"),
        ("use_code", {"levels": "101"}, "Line 1 needs"),
        ("use_code", {"levels": "101, House\n101, Barn"}, "is both"),
        ("nbhd", {"kind": "quantity"}, "not numbers"),
        ("living_area", {"kind": "code"}, "cannot be a code"),
        ("sale_price", {"maximum": "1"}, "sale_price"),
    ],
)
def test_a_definition_that_cannot_work_is_not_confirmed(page, name, fields, message):
    page.open(name)
    assert not page.confirm(**{f"column-{key}": text for key, text in fields.items()}).is_described
    draft = page.response.context["draft"]
    assert message in str(draft.form.errors) + str(draft.column_form and draft.column_form.errors)


def test_one_column_cannot_have_two_roles(page):
    assert not page.confirm(prior_value="sale_price").is_described
    assert page.response.context["form"].has_error("__all__", "two_roles")


def test_a_post_with_only_the_first_released_fields_keeps_the_other_roles(office, page):
    office.post(page.dataset.get_absolute_url(), {"id": "parcel_id", "price": "sale_price"})
    dictionary = page.stored().dictionary
    assert (dictionary.roles.date, dictionary.find(Meaning.LOT_SIZE)) == ("", "lot_size")


@pytest.mark.parametrize("kind", ["sales", "parcels"])
def test_a_file_with_no_id_is_accepted_and_told_the_cost(office, kind):
    page = DictionaryPage(office, office.upload(described_houses().drop(columns="parcel_id"), kind))
    assert "each row counts as a different parcel" in page.response.text
    dataset = page.confirm()
    assert (bool(dataset.confirmed), dataset.roles.id) == (True, ())


def test_a_parcels_file_has_no_roles_of_a_sale(office):
    roles = DictionaryPage(office, office.upload(described_houses(), "parcels")).confirm().roles
    assert (roles.id, roles.price, roles.date) == (("parcel_id",), "", "")


def test_validity_codes_that_cannot_be_told_apart_do_not_block_the_defaults(office):
    frame = described_houses().assign(validity_code=np.resize(["K7", "K8", "K9"], 120))
    page = DictionaryPage(office, office.upload(frame))
    definition = page.row("validity_code").definition
    assert (definition.meaning, bool(definition.doubt)) == (Meaning.SALE_FACT, True)
    assert page.confirm().confirmed
    assert not active_decisions(office.project).exists()


def test_codes_checked_for_one_validity_column_are_not_confirmed_for_another(office):
    frame = described_houses().assign(validity=np.resize(["Valid", "Family"], 120))
    page = DictionaryPage(office, office.upload(frame.assign(other=frame.validity[::-1].values)))
    assert not page.confirm(validity="other").is_described
    assert page.response.context["form"].has_error("valid_codes")


def test_confirming_again_keeps_a_validity_rule_that_an_edit_extended(office):
    frame = described_houses().assign(validity=np.resize(["Valid", "Family"], 120))
    dataset = DictionaryPage(office, office.upload(frame)).confirm()
    recode = {"recode": "", "level Valid": "Good", "recode-reason": "Shorter"}
    office.post("audit/column/?name=validity", recode)
    rule = active_decisions(office.project).get(from_roles=True)
    assert rule.step.valid == ("Valid", "Good")
    DictionaryPage(office, dataset).confirm()
    assert active_decisions(office.project).get(from_roles=True) == rule


def test_the_audit_trail_has_each_changed_definition(office, page):
    again = DictionaryPage(office, page.confirm())
    again.edit("year_built", minimum="1800")
    again.confirm()
    ((name, before, after),) = AuditEvent.objects.latest("id").changes
    assert (name, "1600 to 2100" in before, "1800 to 2100" in after) == ("year_built", True, True)


def test_sending_the_same_page_twice_changes_nothing_more(office, page):
    page.edit("zq", meaning="neighborhood")
    sent = page.fields
    first = page.confirm().dictionary
    office.post(page.dataset.get_absolute_url(), sent)
    assert page.stored().dictionary == first
    assert AuditEvent.objects.latest("id").changes == []


def test_a_stale_page_is_refused_once_and_then_keeps_the_colleagues_other_edits(office, page):
    page.edit("living_area", label="Mine")
    theirs = DictionaryPage(office.add_colleague("pat", "modeler"), page.dataset)
    theirs.edit("lot_size", label="Theirs")
    theirs.confirm()
    assert page.confirm().dictionary["living_area"].label == ""
    assert "changed after you opened the page" in page.response.text
    dictionary = page.confirm().dictionary
    assert (dictionary.label("living_area"), dictionary.label("lot_size")) == ("Mine", "Theirs")


def test_damaged_edits_are_refused(office, page):
    response = office.post(page.dataset.get_absolute_url(), page.fields | {"edited": '[{"a": 1}]'})
    assert "could not be read" in response.text
    assert not page.stored().is_described


def test_pasted_labels_are_kept_and_codes_without_one_are_named(page):
    page.edit("use_code", levels="101\tSingle family, detached\r\n0102, Condo\r\n")
    assert page.row("use_code").effect.unlabeled_codes == "104"
    page.edit("use_code", label="Use")
    definition = page.confirm().dictionary["use_code"]
    assert definition.levels == {"101": "Single family, detached", "0102": "Condo"}


def test_labels_come_from_the_matching_column_of_another_upload(office, page):
    codes = office.upload(b"Line,Code,Definition\n1,101,House\n2,102,Condo\n3,104,Duplex\n")
    page.edit("use_code", code_table=codes.pk)
    assert page.confirm().dictionary["use_code"].level_label("104") == "Duplex"


def test_a_file_without_the_codes_is_not_a_code_table(office, page):
    page.edit("use_code", code_table=office.upload(b"Code,Name\n7,Elm\n8,Oak\n").pk)
    assert "none of the codes" in page.response.text


def test_a_label_stays_text(page):
    page.edit("use_code", label="<b>Use</b>")
    assert "<b>Use" not in page.response.text


def test_a_downloaded_dictionary_uploads_to_another_file(office, page):
    page.edit("zq", meaning="neighborhood", label="Zone")
    page.edit("year_built", minimum="")
    first = page.confirm()
    toml = office.get(f"data/{first.pk}/dictionary.toml").content
    other = DictionaryPage(office, office.upload(described_houses(seed=1)))
    other.upload(toml)
    assert other.confirm().dictionary == first.dictionary


def test_an_uploaded_dictionary_names_the_columns_that_the_file_lacks(page):
    page.upload(b'[[columns]]\nname = "ZQ"\nlabel = "Zone"\n[[columns]]\nname = "pool"\n')
    assert "It also defines pool" in page.response.text
    assert page.confirm().dictionary.label("zq") == "Zone"


@pytest.mark.parametrize("content", [b"columns =", b'[[columns]]\nname = "x"', b"\xff\x00"])
def test_a_bad_dictionary_file_is_not_loaded(office, page, content):
    upload = {"toml": SimpleUploadedFile("d.toml", content)}
    assert "was not loaded" in office.post(f"data/{page.dataset.pk}/draft/", upload).text


def test_the_download_is_valid_toml_before_confirming(office, page):
    columns = tomllib.loads(office.get(f"data/{page.dataset.pk}/dictionary.toml").text)["columns"]
    assert [column["name"] for column in columns] == list(described_houses())


def test_the_widest_file_posts_no_more_fields_than_a_narrow_one(office, page):
    frame = described_houses(12)
    extra = {f"extra {n}": np.arange(12) % 3 for n in range(MAX_COLUMNS - frame.shape[1])}
    wide = DictionaryPage(office, office.upload(pd.concat([frame, pd.DataFrame(extra)], axis=1)))
    assert len(wide.fields) == len(page.fields)
    assert len(wide.confirm().dictionary.columns) == MAX_COLUMNS


def test_a_dataset_with_only_roles_opens_with_exactly_those(office):
    dataset = office.upload(described_houses())
    roles = replace(dataset.dictionary.roles, id=(), date="", neighborhood="zq")
    Dataset.objects.update(roles_data=to_data(roles))
    page = DictionaryPage(office, Dataset.objects.get())
    assert page.dataset.dictionary.roles == roles
    assert page.dataset.dictionary["lot_size"].unit is Unit.SQUARE_FEET
    assert page.confirm().roles == roles


@pytest.mark.parametrize("seed", range(4))
def test_no_confirmed_change_of_meaning_locks_the_samples_pages(office, seed):
    dataset = DictionaryPage(office, office.upload(described_houses())).confirm()
    for step in (
        ComputedColumn(column="density", expression="living_area / lot_size + zq", reason="Wanted"),
        BlankFill(column="year_built", value="1970", reason="Typical"),
        LevelRecode(column="use_code", levels={"104": "Two family"}, reason="Named"),
        RangeScreen(column="living_area", minimum=800, reason="Small"),
    ):
        add_decision(office.project, step, office.user)
    office.post("time/", {"method": "regression", "controls": ["living_area", "zq"], "adopt": ""})
    assert active_decisions(office.project).filter(kind="time").exists()
    chance = random.Random(seed)
    for _ in range(6):
        page = DictionaryPage(office, dataset)
        change = {"meaning": chance.choice(list(Meaning)), "kind": chance.choice(["", "code"])}
        page.edit(chance.choice(list(described_houses())), **change)
        dataset = page.confirm()
        for path in ("screening/", "audit/", "time/", "explore/", "models/new/"):
            templates = [template.name for template in office.get(path).templates]
            assert "empty/no_sample.html" not in templates, (path, change)


def test_a_change_that_would_break_the_time_adjustment_is_refused_with_the_reason(office, page):
    again = DictionaryPage(office, page.confirm())
    office.post("time/", {"method": "rate", "rate": "0.1", "adopt": ""})
    assert again.confirm(date="").roles.date == "sale_date"
    assert "Undo that decision first" in again.response.text


def test_parcels_with_no_id_can_be_valued(office):
    run = office.make_run("area")
    frame = houses().drop(columns=["pid", "price", "sold"])
    parcels = DictionaryPage(office, office.upload(frame, "parcels")).confirm()
    assert office.make_roll(run, parcels).totals.counts["unvalued"] == 0
