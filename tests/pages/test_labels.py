"""Pages show columns by their labels."""

import io
import re
from dataclasses import replace
from types import SimpleNamespace

import openpyxl
import pytest
from django.template import Context, Template
from django.utils import timezone

from appraisal.dictionary import ColumnDefinition, DataDictionary
from appraisal.preparation import BlankFill, LevelRecode
from appraisal.trends import TimeAdjustment
from models_app.datasets.services.decisions import add_decision
from models_app.models import Run
from tests.support.crawl import Page, crawl, texts_with_names
from tests.support.full_project import uploaded_file
from tests.support.market import town

RAW_NAMES = {
    "pid": "PARCEL_NO",
    "sold": "LS_DATE",
    "price": "LS_PRICE",
    "living_area": "RES_AREA",
    "lot": "LOT_SQFT",
    "built": "YR_BLT",
    "grade": "BLDG_GRADE",
    "condition": "BLDG_COND",
    "style": "STYLE_CD",
    "nbhd": "NBHD_CD",
    "lat": "GIS_LAT",
    "lon": "GIS_LON",
    "true": "TOTAL_VAL",
}
MARKUP = "<b>=1+1"
STYLES = {"1": "Ranch", "2": "Colonial", "3": MARKUP}


def relabel(dataset, name, **changes):
    dataset.set_dictionary(
        dataset.dictionary.updated([replace(dataset.dictionary[name], **changes)])
    )
    dataset.save()


def add_raw_file(office, kind="sales"):
    """Add a made-up town with a CAMA system's names, a numbered style and some unknown areas."""
    frame = town(150)
    frame["style"] = frame["style"].map({"Ranch": 1, "Colonial": 2, "Split": 3})
    frame["true"] = (frame["true"] * (0.8 + frame.index % 7 / 40)).round(-2)
    frame.loc[:2, "living_area"] = 0
    frame.loc[3, "built"] = 2026
    dataset = office.upload(frame.rename(columns=RAW_NAMES), kind)
    dataset.confirmed = timezone.now()
    relabel(dataset, "STYLE_CD", levels=STYLES)
    relabel(dataset, "BLDG_GRADE", label=MARKUP)
    return dataset


def make_run(office, *terms, **fields):
    return office.make_run(*terms, id="PARCEL_NO", price="LS_PRICE", date="LS_DATE", **fields)


def make_market_run(office):
    office.post("models/market/", {"action": "best"})
    office.run_jobs()
    return Run.objects.latest("id")


def shown(office, path, **query):
    page = Page(office.get(path, **query).getvalue().decode())
    return SimpleNamespace(text=" ".join(page.texts), charts=page.chart_texts)


@pytest.fixture
def sales(office):
    return add_raw_file(office)


def test_the_filters_escape_a_label():
    column = ColumnDefinition(name="USE_CD", label="<b>", levels={"1": "<i>"})
    template = Template(
        '{{ "ln(USE_CD)"|label:d }} {{ "USE_CD is blank"|labeled:d }} '
        '{{ "USE_CD"|label_with_unit:d }} {% level_label "USE_CD" 1 d %}'
    )
    html = template.render(Context({"d": DataDictionary((column,))}))
    assert html == "ln(&lt;b&gt;) &lt;b&gt; is blank &lt;b&gt; 1 &lt;i&gt;"


def test_explore_starts_with_the_living_area_and_its_unit(office, sales):
    assert "Living area (sq ft)" in shown(office, "explore/").charts


@pytest.mark.parametrize(
    ("path", "parameter"),
    [
        ("", "column"),
        ("", "color"),
        ("groups/", "column"),
        ("distribution/", "column"),
        ("map/", "column"),
    ],
)
def test_explore_draws_a_numbered_code_as_labeled_levels(office, sales, path, parameter):
    charts = shown(office, f"explore/{path}", **{parameter: "STYLE_CD"}).charts
    assert {"1 Ranch", "3 &lt;b&gt;=1+1"} <= set(charts)


def test_a_numbered_code_has_no_correlation(office, sales):
    names = [name for name, *_ in office.get("explore/correlations/").context["ranking"]]
    assert "RES_AREA" in names and "STYLE_CD" not in names


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("RES_AREA", "per sq ft of Living area"),
        ("curve(RES_AREA, 1500)", "per sq ft of Living area over 1,500"),
        ("RES_AREA / 100", "for each unit of Living area / 100"),
        ("category(STYLE_CD)", "for its Style code, compared with 1 Ranch"),
    ],
)
def test_the_equation_gives_a_rate_its_unit(office, sales, term, words):
    assert words in shown(office, make_run(office, term).get_absolute_url()).text


def test_a_new_label_shows_at_once_on_stored_runs(office, sales):
    regression, market = make_run(office, "RES_AREA"), make_market_run(office)
    paths = [
        *(f"runs/{run.pk}/{tab}" for run in (regression, market) for tab in ("", "diagnostics/")),
        f"runs/{market.pk}/tables/",
        "models/",
        "explore/correlations/",
        "ratios/reports/mass-appraisal.html",
    ]
    for path in paths:
        assert "Living area" in shown(office, path).text, path
    relabel(sales, "RES_AREA", label="Heated space")
    for path in paths:
        page = shown(office, path)
        assert "Heated space" in page.text, path
        assert "Living area" not in " ".join([page.text, *page.charts]), path


def test_the_report_describes_the_columns_as_the_model_read_them(office, sales):
    relabel(sales, "RES_AREA", minimum=100, maximum=9000, unknown=("N/A",))
    run = make_run(office, "RES_AREA")
    relabel(sales, "RES_AREA", minimum=5)
    text = shown(office, "ratios/reports/mass-appraisal.html", run=run.pk).text
    assert 'Living area RES_AREA sq ft "N/A"; under 100; over 9,000' in text


def test_the_market_workbook_has_labels_beside_the_codes(office, sales):
    relabel(sales, "STYLE_CD", label="=1+1")
    response = office.get(f"runs/{make_market_run(office).pk}/tables.xlsx")
    rows = openpyxl.load_workbook(io.BytesIO(response.getvalue()))["Tables"].rows
    (label,) = [row[-1] for row in rows if (row[0].value, row[1].value) == ("STYLE_CD", "1")]
    assert (label.value, label.data_type) == ("=1+1: 1 Ranch", "s")


@pytest.mark.parametrize("path", ["explore/", "models/new/"])
def test_a_list_of_columns_starts_with_the_characteristics(office, sales, path):
    html = office.get(path).text
    assert html.index("Style code STYLE_CD") < html.index("Sale date LS_DATE")


def test_a_long_label_is_shortened_on_an_axis(office, sales):
    relabel(sales, "STYLE_CD", levels={"1": "One story, with an attached garage and a porch"})
    page = shown(office, "explore/groups/", column="STYLE_CD")
    assert "1 One story, with an attach…" in page.charts
    assert "attached garage and a porch" in page.text


def build_raw_project(office, sales):
    """Take the file through every step, so that each kind of page has something to show."""
    parcels = add_raw_file(office, "parcels")
    suggested = [suggestion.key for suggestion in office.get("screening/").context["suggestions"]]
    office.post("screening/accept/", {"suggested": suggested})
    for step in (
        BlankFill(column="LOT_SQFT", value="8000", by="NBHD_CD", reason="Not measured"),
        LevelRecode(column="BLDG_COND", levels={"Poor": "Fair"}, reason="Too few"),
        TimeAdjustment(method="regression", columns=("RES_AREA",), by="STYLE_CD"),
    ):
        add_decision(office.project, step, office.user)
    terms = "curve(RES_AREA)", "ln(LOT_SQFT)", "age(YR_BLT)", "BLDG_GRADE", "category(BLDG_COND)"
    regression = make_run(office, *terms, method="stepwise", group_by="STYLE_CD")
    first_roll = office.make_roll(regression, parcels)
    roll = office.make_roll(make_market_run(office), parcels)
    changes = uploaded_file("PARCEL_NO,RES_AREA\n0000005,9234\n")
    office.post(f"values/{roll.pk}/changes/", {"file": changes, "reason": "Permits"})
    office.run_jobs()
    reports = [f"ratios/reports/{kind}.html" for kind in ("mass-appraisal", "ratio-study")]
    reports += [f"{reports[0]}?values=roll:{first_roll.pk}", f"{reports[0]}?values=roll:{roll.pk}"]
    return crawl(office, *reports, f"values/{first_roll.pk}/rows/9/packet/")


def test_every_page_chart_and_report_shows_labels_as_plain_text(office, sales):
    pages = build_raw_project(office, sales)
    for part in (
        "/explore/groups/",
        "/diagnostics/",
        "/ratios/like/",
        "/packet/",
        "/audit/column/",
    ):
        assert any(part in url for url in pages), part
    assert not [url for url, page in pages.items() if "b" in page.tags]
    assert not [url for url, page in pages.items() if MARKUP in " ".join(page.chart_texts)]
    # These are about the file itself, or are the permanent record.
    exempt = re.compile(r"/data/|/history/")
    checked = {url: page for url, page in pages.items() if not exempt.search(url)}
    found = [
        (url, text)
        for url, text in texts_with_names(checked, RAW_NAMES.values())
        if not ("mass-appraisal" in url and text in RAW_NAMES.values())  # its table of columns
    ]
    assert found == []
