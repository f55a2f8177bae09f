import html
import io
import json
import re
import tomllib

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from appraisal.approaches.forms import calibrate
from appraisal.specification import read_specification
from models_app.models import Dataset, Decision
from models_app.samples.forms.screens import SCREEN_FORMS
from tests.support.office import ROLES
from tests.support.tables import houses

RULES = {
    "codes": ({"column": "grade", "valid": ["1", "2"]}, 30),
    "dates": ({"last": "2023-12-31"}, (houses().sold > "2023-12-31").sum()),
    "prices": ({"least": "200000"}, (houses().price < 200_000).sum()),
    "duplicates": ({}, 0),
    "multi-parcel": ({"deed": "pid", "deed_2": "lot"}, 0),
    "resales": ({"months": "6"}, 0),
    "built-after": ({"column": "built"}, 0),
    "outliers": ({"measure": "price", "method": "sd", "multiple": "9"}, 0),
    "range": ({"column": "grade", "least": "2"}, 30),
    "condition": ({"keep": "nbhd <> 'East'"}, 24),
    "sales": ({"parcel": "000003"}, 1),
}


def add_rule(office, rule, **more):
    return office.post(
        "screening/", {"rule": rule, "shown": rule, "reason": "<i>Why"} | RULES[rule][0] | more
    )


@pytest.mark.parametrize("rule", SCREEN_FORMS)
def test_each_rule_shows_its_effect_needs_a_reason_and_can_be_undone_and_restored(office, rule):
    office.dataset()
    fields, count = RULES[rule]
    assert "Add the rule" in office.post("screening/rule/", {"rule": rule}).text
    assert (
        f"leave out {count} more"
        in office.post("screening/rule/", {"rule": rule, "shown": rule} | fields).text
    )
    assert "Give a reason" in add_rule(office, rule, reason="").text
    page = add_rule(office, rule)
    assert (page.context["left"], "&lt;i&gt;Why · appraiser" in page.text) == (120 - count, True)
    decision = Decision.objects.get()
    assert office.get(f"screening/{decision.pk}/").context["paged"].paginator.count == count
    assert office.post(f"decisions/{decision.pk}/").context["left"] == 120
    assert Decision.objects.get().undone_by.username == "appraiser"
    assert office.post(f"decisions/{decision.pk}/", {"restore": ""}).context["left"] == 120 - count


def test_suggestions_are_applied_only_when_asked(office):
    sales = houses()
    sales.loc[:2, "price"], sales.loc[120] = [1, 100, 1], sales.loc[9]
    office.dataset(sales)
    page = office.get("screening/").context
    assert ([found.count for found in page["suggestions"]], page["left"]) == ([3, 1], 121)
    described = [found.screen.describe() for found in page["suggestions"]]
    assert (
        office.post("screening/accept/", {"each": described, "one": described[1]}).context["left"]
        == 120
    )


def test_a_run_keeps_its_sample_and_its_specification_reproduces_it_from_the_file(office):
    office.dataset()
    add_rule(office, "codes")
    office.post(
        "audit/",
        {"compute-name_": "acres", "compute-expression": "lot / 43560", "compute-reason": "x"},
    )
    office.post(
        "time/", {"method": "regression", "shape": "yearly", "columns": ["area"], "adopt": ""}
    )
    run = office.run("area", "acres")
    for decision in Decision.objects.all():
        office.post(f"decisions/{decision.pk}/")
    toml = office.get(run.get_absolute_url() + "specification.toml").content
    again = calibrate(houses(), read_specification(toml)).results
    assert (again.summary.n, again.summary.see) == (90, run.results.summary.see)
    assert office.run("area").results.summary.n == 120
    assert "Time adjustment: none" in office.get("models/").text

    upload = office.builder_data(action="", toml=SimpleUploadedFile("a.toml", toml))
    form = office.post("models/new/", upload).context["form"]
    own = office.run("area", "acres", others=form["others"].value(), own_decisions="on")
    assert own.results.summary.see == run.results.summary.see
    assert len(office.get("models/new/", **{"from": own.pk}).context["form"].sales) == 90
    ticked = {"row": own.sales()["row"][:2].tolist(), "reason": "Odd"}
    office.post(own.get_absolute_url() + "exclude/", ticked)
    office.work()
    assert office.project.runs.last().results.summary.n == 88


def test_a_new_version_keeps_the_settings_the_roles_and_the_exclusions(office):
    first = office.upload(houses().rename(columns={"area": "A"}))
    office.post(first.get_absolute_url() + "reading/", {"name-2": "area"})
    office.work()
    office.post(first.get_absolute_url(), ROLES | {"prior_value": "lot"})
    office.post("explore/exclude/", {"dataset": first.pk, "rows": "2 5", "reason": "Odd"})
    old = office.run("area")
    later = houses(150).rename(columns={"area": "A"})
    later.iloc[:120] = houses().to_numpy()
    content = later[::-1].to_csv(index=False).encode()
    office.post(
        data={"kind": "sales", "previous": first.pk, "file": SimpleUploadedFile("b.csv", content)}
    )
    office.work()
    address = Dataset.objects.first().get_absolute_url()
    assert office.get(address).context["form"]["prior_value"].value() == "lot"
    office.post(address, ROLES)
    assert {"000000", "000003"} == set(later.pid) - set(office.run("area").sales().parcel)
    assert "118 sales" in office.get(old.get_absolute_url()).text
    office.post("explore/exclude/", {"dataset": first.pk, "rows": "9", "reason": "A stale chart"})
    assert Decision.objects.count() == 1
    assert tomllib.loads(office.get(address + "settings.toml").text) == {"names": {"A": "area"}}


def test_a_join_is_rebuilt_when_a_source_has_a_new_version(office):
    sales = office.upload(houses()[["pid", "sold", "price"]])
    parcels = office.upload(houses()[["pid", "area"]].assign(pid=range(120))[:100], "parcels")
    assert "lost their leading zeros" in office.get("data/join/").text
    plan = {"planned": f"{sales.pk},{parcels.pk}", "ours": "pid", "theirs": "pid", "repair": "on"}
    office.post("data/join/", plan)
    office.work()
    joined = Dataset.objects.first()
    assert "100 of 120 rows matched" in joined.profile.remarks[0]
    assert "depends on it" in office.post(parcels.get_absolute_url() + "remove/").text
    content = houses()[["pid", "area"]].to_csv(index=False).encode()
    office.post(
        data={
            "kind": "parcels",
            "previous": parcels.pk,
            "file": SimpleUploadedFile("p.csv", content),
        }
    )
    office.work()
    assert "Rebuild" in office.get().text
    office.post(joined.get_absolute_url() + "rebuild/")
    office.work()
    assert "120 of 120 rows matched" in Dataset.objects.first().profile.remarks[0]


def test_edits_made_on_the_audit_pages_reach_the_sales_and_the_roll(office):
    frame = houses()
    frame.loc[0, "area"], frame.loc[1, "lot"] = 99_000, None
    office.dataset(frame)
    parcels = office.dataset(frame.drop(columns=["price", "sold"]), "parcels")
    assert '"99000" at 000000' in html.unescape(office.get("audit/", of="parcels").text)
    correct = {"correct": "", "correct-parcel": "000000", "correct-reason": "Typo"}
    assert (
        "that is not one"
        in office.post("audit/column/?name=area", correct | {"correct-new": "99O"}).text
    )
    assert (
        "no parcel"
        in office.post("audit/column/?name=area", correct | {"correct-parcel": "0"}).text
    )
    office.post("audit/column/?name=area", correct | {"correct-new": "990"})
    office.post("audit/column/?name=lot", {"fill": "", "fill-by": "nbhd", "fill-reason": "Unknown"})
    office.post(
        "audit/column/?name=nbhd", {"recode": "", "level East": "South", "recode-reason": "Alike"}
    )
    assert office.get("audit/").context["findings"].findings == ()
    run = office.run("area", "lot", "category(nbhd)")
    roll = office.roll(run, parcels)
    assert (run.results.summary.n, roll.totals.counts) == (
        120,
        {"ok": 119, "review": 1, "unvalued": 0},
    )
    page = office.get(roll.get_absolute_url() + "rows/2/")
    assert ("read as" in page.text, 'value="99000"' in page.text) == (True, True)
    assert (
        sum(item.amount for item in page.context["parcel"].items) == page.context["entry"]["value"]
    )


def test_a_lasso_on_dates_excludes_its_sales_and_the_line_refits(office):
    dataset, frame = office.dataset(), houses()
    before = office.get("explore/", column="sold").context["fit"].equation
    start, end = (pd.Timestamp(day).value // 10**6 for day in ("2022-01-01", "2023-03-01 12:00"))
    outline = json.dumps([[start, end, end, start], [0, 0, 1e7, 1e7]])
    panel = office.post("explore/selection/", {"outline": outline, "query": "column=sold"}).context
    assert panel["count"] == (frame.sold <= "2023-03-01").sum()
    office.post(
        "explore/exclude/", {"dataset": dataset.pk, "rows": panel["rows"], "reason": "Early"}
    )
    after = office.get("explore/", column="sold").context
    assert (len(after["sales"]), after["fit"].equation != before) == (120 - panel["count"], True)
    rows = pd.read_csv(io.BytesIO(office.get("screening/rows.csv").getvalue()))
    assert (rows["Reason left out"] == "Early").tolist() == (frame.sold <= "2023-03-01").tolist()


@pytest.mark.parametrize("chart", ["", "distribution/", "groups/", "map/", "correlations/"])
def test_every_chart_answers_for_every_kind_of_column(office, chart):
    frame = houses().assign(empty=None, same=1, pool="Y", negative=-1.5 * houses().grade)
    office.dataset(frame, latitude="area", longitude="lot")
    for name in frame:
        for options in ({}, {"logx": "", "logy": "", "bands": "", "colour": name}, {"y": name}):
            page = office.get(f"explore/{chart}", column=name, **options)
            assert {"figure", "error", "caution"} & page.context.keys()
            assert not re.search(r"\bNaN\b", page.text)  # a random token may hold the letters
    for name in frame if not chart else ():
        assert office.get("audit/column/", name=name).context["profile"].name == name


def test_a_sample_that_cannot_be_made_says_why_and_can_be_mended(office):
    office.dataset()
    add_rule(office, "codes")
    office.dataset(houses().drop(columns="grade"))
    assert "The sample needs attention" in office.get("explore/").text
    assert "Undo" in office.get("screening/").text
    office.post(f"decisions/{Decision.objects.get().pk}/")
    assert "120 sales" in office.get("explore/").text


def test_the_time_page_compares_methods_and_keeps_typed_factors_when_they_are_wrong(office):
    office.dataset(prior_value="area")
    assert [name for name, *_ in office.get("time/").context["methods"]] == [
        "Regression",
        "Ratio trend",
    ]
    page = office.post("time/", {"method": "factors", "factors": "2023-01, 1.1", "adopt": ""})
    assert ("There is no factor for" in page.text, "2023-01, 1.1</textarea>" in page.text) == (
        True,
        True,
    )
    assert not Decision.objects.exists()
    for rate in ("1", "2"):
        office.post("time/", {"method": "rate", "rate": rate, "adopt": ""})
    assert str(Decision.objects.get(undone=None)) == "2% a month"


def test_an_edit_says_what_it_changed_and_a_codes_rule_follows_a_recode(office):
    frame = houses()
    frame.loc[:60, "lot"] = None
    office.dataset(frame)
    add_rule(office, "codes", column="nbhd", valid=["East", "South"])
    recode = {"recode": "", "level East": "Eastside", "recode-reason": "Renamed"}
    assert "it changes 24 cells" in office.post("audit/column/?name=nbhd", recode).text
    assert office.get("screening/").context["left"] == 48
    typo = {"fill": "", "fill-value": "1O0", "fill-reason": "Unknown"}
    assert "that is not one" in office.post("audit/column/?name=lot", typo).text


def test_appending_a_file_to_a_stack_that_holds_it_is_refused(office):
    office.upload(houses())
    office.upload(houses(seed=1))
    office.post("data/append/", {"go": ""})
    office.work()
    every = list(Dataset.objects.values_list("pk", flat=True))
    assert "would be in twice" in office.post("data/append/", {"chosen": "", "file": every}).text
    assert Dataset.objects.count() == 3


def test_the_audit_offers_to_blank_a_size_of_zero_and_waits_to_be_asked(office):
    frame = houses(400).rename(columns={"lot": "lot_sf"})
    frame.loc[:4, "lot_sf"] = 0
    office.dataset(frame)
    page = office.get("audit/")
    assert "Make every 0 in lot_sf blank" in page.text
    assert not Decision.objects.exists()
    fields = re.findall(r'name="(level 0|recode-reason|to_audit)"(?: value="(.*?)")?', page.text)
    page = office.post("audit/column/?name=lot_sf", dict(fields, recode=""))
    assert "In the sales file it changes 5 cells." in page.text
    assert page.context["findings"].findings == ()
    assert Decision.objects.get().step.levels == {"0": ""}


def test_the_audit_does_not_wait_to_compare_a_large_parcels_file(office, monkeypatch):
    monkeypatch.setattr("models_app.samples.views.audit._MOST_AT_ONCE", 100)
    office.dataset()
    office.dataset(houses(), "parcels")
    assert 'hx-get="?compared=1"' in office.get("audit/").text
    assert 'id="compared"' in office.get("audit/", compared=1).text


def test_box_plots_on_a_log_scale_describe_the_same_sales(office):
    office.dataset()
    plain, logged = (office.get("explore/groups/", **query).context for query in ({}, {"logy": 1}))
    assert logged["figure"]["layout"]["yaxis"]["type"] == "log"
    assert logged["groups"] == plain["groups"]
    east = houses().query("nbhd == 'East'").price
    quartiles = [f"{each:,.0f}" for each in east.quantile([0, 0.25, 0.5, 0.75, 1])]
    figures = ["24", "0", f"{east.mean():,.0f}", f"{east.std():,.0f}", *quartiles]
    assert plain["groups"][0] == ("East", figures)
