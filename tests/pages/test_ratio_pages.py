"""The Ratios step."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from appraisal.sales.screens import Condition
from models_app.datasets.models.decision import decide
from models_app.models import Project, Roll, Run, User
from models_app.rolls.services.sign_off import sign
from tests.support.ratios import town
from tests.support.tables import houses

TABS = (
    "",
    "groups/",
    "places/",
    "change/",
    "like/",
    "chasing/",
    "representation/",
    "sales/",
    "reports/",
)
FILES = ("sales.csv", "reports/ratio-study.html", "reports/ratio-study.xlsx")


def table(response, title):
    shown = [*response.context["blocks"], response.context.get("sales")]
    found = next(b for b in shown if b and b.kind == "table" and b.table.title.startswith(title))
    return [[cell.value for cell in cells] for _, cells in found.rows]


def statistics(office, **query):
    return {name: rest for name, *rest in table(office.get("ratios/", **query), "Statistics")}


def link(response, text):
    return html.unescape(re.search(rf'href="([^"]*)" ?>{re.escape(text)}</a>', response.text)[1])


def every_page(office, *more, **query):
    for tab in (*TABS, *FILES, *more):
        response = office.get(f"ratios/{tab}", **query)
        assert response.status_code == 200
        if not response.streaming:
            assert response.context.get("error") is None, tab
            assert "<b>" not in response.text.replace("\\u003Cb\\u003E", ""), tab


@pytest.fixture
def uploaded(office):
    """Sales that have no characteristics, and the parcels in a file of their own."""
    frame = town(900).assign(nbhd=lambda f: "<b>" + f.nbhd)
    office.dataset(frame[["pid", "sold", "price"]][:400], neighborhood="")
    office.dataset(
        frame.drop(columns=["sold", "price"]),
        "parcels",
        prior_value="assessed",
        latitude="lat",
        longitude="lon",
    )
    return frame


def test_a_run_is_studied_on_held_out_sales_unless_asked_otherwise(office):
    office.dataset(houses().assign(old=lambda f: f.area * 100), prior_value="old")
    office.post("time/", {"method": "rate", "rate": 1, "adopt": ""})
    first, run = office.run("area"), office.run("area", "grade")
    assert statistics(office)["COD"][0] == pytest.approx(run.results.cross_validated.ratios.cod)
    assert statistics(office, run=first.pk)["PRB"][0] == pytest.approx(
        first.results.cross_validated.ratios.prb
    )
    assert statistics(office, values=f"fit:{run.pk}")["PRD"][0] == pytest.approx(
        run.results.ratios.prd
    )
    assert "held-out figures are the fairer" in office.get("ratios/", values=f"fit:{run.pk}").text
    sales = run.sales().merge(houses(), left_on="parcel", right_on="pid")
    before = table(office.get("ratios/change/"), "Before and after")[0][2]
    assert before == pytest.approx((sales.area * 100 / sales.price_x).median())
    every_page(office, "reports/mass-appraisal.html", "reports/mass-appraisal.xlsx")


def test_a_market_model_is_reported_without_regression_tables(office):
    run = office.submit("area", "lot", "category(nbhd)")
    Run.objects.update(specification_data=run.specification_data | {"form": "market"})
    office.work()
    run = Run.objects.get()
    assert statistics(office)["COD"][0] == pytest.approx(run.results.cross_validated.ratios.cod)
    assert "in sample" not in office.get("ratios/").text
    report = office.get("ratios/reports/mass-appraisal.html").getvalue().decode()
    assert all(
        text in report for text in ("What moves a value", "The 90% ranges", "typical property")
    )
    assert not any(text in report for text in ("ANOVA", "that it was fitted to", "Breusch"))


def test_uploaded_values_are_studied_with_no_model_and_no_join(office, uploaded):
    sold = uploaded[:400]
    ratios = sold.assessed / sold.price
    assert statistics(office)["Median ratio"][0] == pytest.approx(ratios.median())
    groups = office.get("ratios/groups/", table="t1", sort=2, down=1)
    medians = ratios.groupby(sold.nbhd).median().sort_values(ascending=False)
    assert [(row[0], row[2]) for row in table(groups, "Statistics by")] == list(medians.items())
    drilled = office.client.get(link(groups, html.escape(medians.index[0])))
    inside = ratios[sold.nbhd == medians.index[0]].nlargest(100)
    assert [row[1] for row in table(drilled, "nbhd: ")] == sold.pid[inside.index].tolist()
    by_size = table(
        office.get("ratios/sales/", table="sales", sort=4, down=1), "Sales in the study"
    )
    assert [float(row[4]) for row in by_size] == sold.living_area.nlargest(100).tolist()
    like = office.get("ratios/like/", alike=["nbhd", "living_area"])
    name, size, *_ = table(like, "Sets of like properties")[0]
    assert len(table(office.client.get(link(like, html.escape(name))), name)) == size
    earlier = f"parcels:{office.project.datasets.first().pk}:prior_value"
    shift = table(office.get("ratios/change/", before=earlier), "Tax base by nbhd")
    assert [row[3] for row in shift] == uploaded.groupby("nbhd").assessed.sum().tolist()
    every_page(office, before=earlier, time="trend", as_of="2024-01-01", trim="1.5", logs="on")
    assert "of a model or a roll" in office.get("ratios/reports/mass-appraisal.html").text


def test_a_roll_is_studied_on_its_models_sales_or_the_current_ones(office):
    homes = houses(400).assign(old=lambda f: f.area * 100)
    office.dataset(homes[:150])
    run = office.run("area", "grade", keep="grade > 1")
    roll = office.roll(run, office.dataset(homes, "parcels", prior_value="old"))
    study = office.get("ratios/", roll=roll.pk)
    assert study.context["studied"] == run.results.summary.n
    assert statistics(office, roll=roll.pk)["COD"][0] == pytest.approx(
        run.results.ratios.cod, abs=1e-3
    )
    assert office.get("ratios/", roll=roll.pk, sales="sample").context["studied"] == 150
    shift = table(office.get("ratios/change/", roll=roll.pk), "Tax base by nbhd")
    assert (sum(row[2] for row in shift), sum(row[3] for row in shift)) == (
        homes.old.sum(),
        roll.totals.total_value,
    )
    every_page(office, "reports/mass-appraisal.xlsx", roll=roll.pk)
    every_page(office, values=f"prior:{roll.pk}")
    report = office.get("ratios/reports/mass-appraisal.html", roll=roll.pk).getvalue().decode()
    assert f"${roll.totals.total_value:,}" in report


def test_the_ranges_and_the_legal_level_are_the_projects_own(office):
    office.dataset(town().assign(assessed=lambda f: f.assessed * 0.4), prior_value="assessed")
    assert statistics(office)["Median ratio"][3:5] == ["0.9 to 1.1", "Fails"]
    assert "Check the legal assessment level" in office.get("ratios/").text
    form = {
        "property_class": "vacant",
        "edition": "2013",
        "level": 40,
        "confidence": 95,
        "fewest": 5,
    }
    assert "Give both ends" in office.post("ratios/standard/", form | {"prd_low": 1}).text
    assert "from 1 to 200" in office.post("ratios/standard/", form | {"level": 0.4}).text
    office.post("ratios/standard/", form | {"cov_low": 0, "cov_high": 5})
    found = statistics(office)
    assert [found[name][3:5] for name in ("Median ratio", "COD", "COV")] == [
        ["0.36 to 0.44", "Meets"],
        ["5 to 25", "Meets"],
        ["0 to 5", "Fails"],
    ]
    assert statistics(office, market="on")["Median ratio"][3] == "0.9 to 1.1"
    assert 'value="40"' in office.get("ratios/standard/").text


def test_the_class_of_property_is_changed_from_the_summary_and_all_else_stays(office):
    land = town().assign(property_class="Vacant land", living_area=0, lot_area=lambda f: f.lat * 99)
    office.dataset(land.assign(year_built=0), prior_value="assessed")
    settings = {"edition": "2013", "level": 100, "confidence": 95, "fewest": 8}
    own = {"property_class": "residential", "prd_low": 0.9, "prd_high": 1.1}
    office.post("ratios/standard/", settings | own)
    before, summary = Project.objects.get().standard, office.get("ratios/", trim=3)
    assert "Check the class" in summary.text
    form = re.search(r'(?s)<form class="actions judged".*?action="(.*?)"(.*?)</form>', summary.text)
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form[2]))
    after = office.post(html.unescape(form[1]), hidden | {"property_class": "vacant"})
    assert Project.objects.get().standard == replace(before, property_class="vacant")
    assert "Trimmed: " in after.text and "Check the class" not in after.text
    assert "5 to 25" in after.text
    assert office.get("ratios/like/").context["alike"] == ("nbhd", "lot_area")


def test_what_a_report_worked_out_is_not_worked_out_again(office, uploaded, monkeypatch):
    office.get("ratios/reports/")
    first = office.get("ratios/reports/ratio-study.html").getvalue()
    office.get("ratios/sales/")
    monkeypatch.delattr("models_app.studies.services.study.pair")  # so no study can be opened
    assert office.get("ratios/reports/ratio-study.html").getvalue() == first
    for tab in ("groups/", "like/", "chasing/", "representation/", "sales/", "sales.csv"):
        assert office.get(f"ratios/{tab}", table="sales", sort=1).status_code == 200


def test_two_parcels_files_of_one_name_are_each_matched_to_the_sales(office, uploaded):
    earlier = office.project.datasets.first()
    later = uploaded.drop(columns=["sold", "price"])[::-1].assign(assessed=lambda f: f.assessed * 2)
    office.dataset(later, "parcels", prior_value="assessed")
    change = office.get("ratios/change/", before=f"parcels:{earlier.pk}:assessed")
    _, _, before, _, after, *_ = table(change, "Before and after")[0]
    median = (uploaded.assessed / uploaded.price)[:400].median()
    assert (before, after) == pytest.approx((median, 2 * median))


def test_a_new_screening_rule_changes_the_study_and_what_is_left_out_is_listed(office):
    frame = town(200)
    frame.loc[:2, "assessed"], frame.loc[3, "price"] = [0, np.nan, 1e8], 0
    office.dataset(frame, prior_value="assessed")
    left_out = table(office.get("ratios/sales/", left_out="", trim=3, logs="on"), "Sales left out")
    assert [(row[1], row[-1]) for row in left_out] == [
        ("000002", "trimmed as an outlier"),
        ("000000", "assessed is zero or less"),
        ("000001", "assessed is blank"),
        ("000003", "price is zero or less"),
    ]
    rows = pd.read_csv(io.BytesIO(office.get("ratios/sales.csv").getvalue()), dtype=str)
    assert rows.Parcel.tolist() == frame.pid.tolist()
    assert office.get("ratios/").context["studied"] == 197
    decide(office.project, Condition(keep='nbhd = "East"'), None)
    assert office.get("ratios/").context["studied"] == 65


def test_the_appraisers_words_are_saved_and_reach_the_report(office, uploaded):
    typed = {"purpose": "For the <b>state</b>", "make": "ratio-study.html", "by": "bands:lat"}
    response = office.post("ratios/reports/?trim=3", typed)
    assert response["Content-Disposition"] == 'attachment; filename="made-up-town-ratio-study.html"'
    report = response.getvalue().decode()
    assert all(
        text in report for text in ("For the &lt;b&gt;state", "Trimmed: ", "Statistics by lat")
    )
    # As from a page that was opened before the purpose was written.
    book = office.post(
        "ratios/reports/",
        {"purpose": "", "initial-purpose": "", "conclusions": "Sound", "make": "ratio-study.xlsx"},
    )
    assert "Statistics" in openpyxl.load_workbook(io.BytesIO(book.getvalue()))
    assert Project.objects.get().statements.texts == {
        "purpose": typed["purpose"],
        "conclusions": "Sound",
    }
    assert "at most 20000" in office.post("ratios/reports/", {"purpose": "x" * 20_001}).text


def test_a_choice_that_cannot_be_met_says_why(office):
    office.dataset(
        town(40).drop(columns=["prior_value", "sold"]).rename(columns={"assessed": "av"}), date=""
    )
    assert "Which values should be studied?" in office.get("ratios/").text
    every_page(office, values="sales:av")
    for path, query, message in (
        ("", {"values": "roll:99"}, "not in this project"),
        ("", {"first": "soon"}, "Enter a valid date"),
        ("", {"first": "2024-01-02", "last": "2024-01-01"}, "before the first"),
        ("", {"time": "trend"}, "needs the sale date"),
        ("", {"trim": "0"}, "Trim: "),
        ("sales/", {"by": "decile", "group": "77"}, "no longer in the study"),
        ("sales/", {"by": "bands:nbhd", "group": "0"}, "cannot be cut into bands"),
        ("reports/ratio-study.html", {"by": "levels:nhbd"}, "Did you mean"),
    ):
        assert message in office.get(f"ratios/{path}", **{"values": "sales:av"} | query).text


def test_another_projects_values_cannot_be_reached(office):
    run = office.run("area")
    office.start_project("Another")
    office.dataset()
    assert "not in this project" in office.get("ratios/", run=run.pk).text


def test_overrides_reach_the_study_at_once_and_the_report_records_them(office):
    homes = houses(200)
    office.dataset(homes[:120])
    roll = office.roll(office.run("area", "grade"), office.dataset(homes, "parcels"))
    assert statistics(office, roll=roll.pk)["COD"][0] < 15
    for row, amount in ((2, 9_000_000), (190, 123_456)):
        override = {"action": "value", "amount": amount, "reason": f"Seen <b>{row}"}
        office.post(f"{roll.get_absolute_url()}rows/{row}/", override)
    highest = table(office.get("ratios/sales/", roll=roll.pk), "Sales in the study")[0]
    assert (highest[1], highest[-2]) == ("000000", 9_000_000)
    assert statistics(office, roll=roll.pk)["COD"][0] > 15

    def report():
        return office.get("ratios/reports/mass-appraisal.html", roll=roll.pk).getvalue().decode()

    for text in (
        "Value set to $123,456",
        "Seen &lt;b&gt;190",
        "in the ratio study: 1.",
        "Not signed",
    ):
        assert text in report()
    sign(roll := Roll.objects.get(), User.objects.get(), roll.revision, "Reviewed")
    assert "Signed by appraiser on " in report()


def test_a_roll_of_several_models_reports_each_and_takes_the_current_sample(office):
    office.dataset(homes := houses(200))
    low, high = (office.run("area", keep=keep) for keep in ("grade < 3", "grade = 3"))
    roll = office.roll(low, office.dataset(homes, "parcels"), run1=high.pk, where1="grade = 3")
    assert office.get("ratios/", roll=roll.pk).context["studied"] == 200
    report = office.get("ratios/reports/mass-appraisal.html", roll=roll.pk).getvalue().decode()
    assert all(f"Screening for {run.title}" in report for run in (low, high))


@pytest.mark.parametrize("rule", ["together", "cards"])
def test_a_price_is_compared_with_all_of_the_parcels_buildings(office, rule):
    office.dataset(homes := houses())
    cards = pd.concat([homes.assign(card="1"), homes[:1].assign(card="2", area=800)])
    parcels = office.dataset(cards, "parcels", id_2="card" * (rule == "cards"))
    roll = office.roll(office.run("area"), parcels, buildings=rule, land="share", share=20)
    final = roll.final_values("parcel", "value").to_pandas()
    rows = pd.read_csv(io.BytesIO(office.get("ratios/sales.csv", roll=roll.pk).getvalue()))
    assert rows.Value[0] == final.value[final.parcel.str.startswith("000000")].sum()
    assert rows.Value.sum() == roll.totals.total_value
