"""Reports as documents and as workbooks."""

import datetime as dt
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import openpyxl
import plotly.graph_objects as go
import pytest
from hypothesis import given, settings, strategies as st

from appraisal.charts.ratios import ratio_map, shift_chart
from appraisal.charts.svg import as_svg
from appraisal.errors import AppraisalError
from appraisal.ratios.context import Inquiry
from appraisal.ratios.trimming import Trim
from appraisal.reports.appraisal_report import appraisal_report
from appraisal.reports.document import Cell, Chart, Report, Tabular, row
from appraisal.reports.front import Front, Source
from appraisal.reports.model_blocks import Attempt, ModelRecord
from appraisal.reports.page import as_html
from appraisal.reports.ratio_blocks import headline
from appraisal.reports.statements import PARTS, Statements
from appraisal.reports.study_parts import StudyParts
from appraisal.reports.study_report import Reported, study_report
from appraisal.reports.workbook import write_workbook
from appraisal.serialization import from_data
from tests.support.ratios import inquiry, studied, town
from tests.support.tables import fit, houses, specified

HOSTILE = '=1+1"</style><script>x</script><a href="//e">%{y}'
FRONT = Front(subject="Made-up town", date=dt.date(2025, 3, 1))


class Parsed(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.links, self.texts = set(), set(), []
        self.feed(as_html(report).decode())
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, text):
        self.texts.append(text)


def reported(found):
    return Reported(StudyParts.of(found), specified())


def sheets(report):
    write_workbook(report, file := io.BytesIO())
    return openpyxl.load_workbook(file)


def test_a_report_stands_alone_and_users_text_stays_text():
    frame = town(500)
    frame["nbhd"], frame["pid"] = frame.nbhd + HOSTILE, HOSTILE + frame.pid
    frame.loc[0, "assessed"] = 0
    front = replace(
        FRONT,
        subject=HOSTILE,
        sources=[Source(HOSTILE, "Sales", 500, HOSTILE, [HOSTILE])],
        statements=Statements({"purpose": f"First line\n{HOSTILE}"}),
    )
    report = study_report(front, reported(inquiry(frame, 300)))
    page = Parsed(report)
    assert not page.tags & {"script", "img", "iframe"}
    assert all(link.startswith(("#section-", "data:")) for link in page.links)
    assert {f"East{HOSTILE}", f"{HOSTILE}000000", f"First line\n{HOSTILE}"} <= set(page.texts)
    assert "url(" not in page.text and "Not yet written: Conclusions" in page.text
    written = [cell for sheet in sheets(report) for line in sheet for cell in line]
    assert {cell.data_type for cell in written if HOSTILE in str(cell.value)} == {"s"}
    charts = [block.figure for block in report.blocks() if isinstance(block, Chart)]
    assert len(charts) == 7
    for figure in charts:
        assert go.Figure(figure).data
        assert "<a " not in json.dumps(figure, allow_nan=False)


def test_the_workbook_has_every_table_with_its_figures_as_numbers():
    found = inquiry(frame := town(500), 300, trim=Trim(1.5))
    book = sheets(report := study_report(FRONT, reported(found)))
    assert len(book.sheetnames) == 1 + sum(isinstance(b, Tabular) for b in report.blocks())
    headings, east, *_, whole = book["Statistics by nbhd"].values
    east, whole = (dict(zip(headings, each, strict=True)) for each in (east, whole))
    cod = found.study.overall["cod"]
    assert (whole["COD"], whole["COD, low"], whole["COD, high"]) == pytest.approx(cod)
    assert {"MKI", "COV", "Mean", "Within 10% of price"} <= east.keys()
    headings, east, *_ = book["Tax base by nbhd"].values
    share = frame.assessed[frame.nbhd == "East"].sum() / frame.assessed.sum()
    assert east[headings.index("Share after, %")] == pytest.approx(100 * share)
    assert "Trimmed: " in dict(book["About"].values)["Prices and trimming"]


def test_a_report_does_not_depend_on_the_order_of_the_rows():
    frame = town(300).assign(price=lambda f: f.price.round(-5) + 50_000)
    pages = [
        as_html(study_report(FRONT, reported(inquiry(rows, 300))))
        for rows in (frame, frame.sample(frac=1, random_state=1).reset_index(drop=True))
    ]
    # The marks of a map are drawn in turn, which shows only where two lie on one spot.
    first, second = (sorted(re.split(b"(?=<circle)|(?=</g>)", page)) for page in pages)
    assert first == second


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.integers(1, 45),
    st.sets(st.sampled_from(["price", "assessed", "sold", "nbhd", "lat", "lon", "living_area"])),
    st.booleans(),
)
def test_any_handful_of_sales_makes_a_report(seed, size, constant, gaps):
    frame = town(size + 3, seed)
    frame = frame.assign(**{name: frame[name][0] for name in constant})
    if gaps:
        frame.loc[1::2, ["sold", "nbhd", "lat", "living_area", "year_built"]] = None
    report = study_report(FRONT, reported(inquiry(frame, size, trim=Trim(1.5, cap=0.1))))
    assert not re.search(rb"\b(nan|inf|None)\b", as_html(report))
    write_workbook(report, file := io.BytesIO())
    assert openpyxl.load_workbook(file, read_only=True)["Every row of the file"]["C2"].value == size


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["Prices were not adjusted", "ANOVA", "+ an amount", "1 ÷ tolerance"]),
        ({"time": {"method": "rate", "rate": 1}}, ["1% a month", "1.127", "Price index"]),
        ({"form": "multiplicative", "holdout": 0.2}, ["The latest sales, held out"]),
        ({"group_by": "nbhd"}, ["The equation for North", "The pooled equation"]),
        (
            {"screens": [{"rule": "sales", "sales": [{"parcel": "000003"}], "reason": "To a son"}]},
            ["Sales excluded by hand", "000003", "To a son"],
        ),
    ],
)
def test_a_mass_appraisal_report_records_the_model(settings, expected):
    sales = houses()
    runs = [fit(sales, "area"), fit(sales, "area", "category(grade)", **settings)]
    history = [
        Attempt(f"Model {at}", FRONT.date, "", run.model.specification, run.results)
        for at, run in enumerate(runs, 1)
    ]
    tested = Inquiry(studied(sales.assign(assessed=sales.price * 0.9)), "values")
    front = replace(FRONT, statements=Statements(dict.fromkeys(PARTS, "Our words")))
    record = ModelRecord(runs[1].model, history)
    page = Parsed(appraisal_report(front, [record], None, reported(tested)))
    held_out = f"{runs[1].results.cross_validated.ratios.cod:.2f}"
    for text in (*expected, "Added category(grade)", held_out, "Certification", "Signature"):
        assert text in page.text
    assert "Not yet written" not in page.text
    assert not re.search(r"(?i)complies|compliant|in (accordance|conformity) with", page.text)

    alone = replace(runs[1].results, coefficients=runs[1].results.coefficients[:1])
    record = replace(record, history=[replace(history[1], results=alone)])
    assert "ANOVA" not in Parsed(appraisal_report(front, [record], None, reported(tested))).text


def test_the_headline_says_what_fails_and_which_way():
    assert headline(
        studied(town(900, tilt=-0.3).assign(assessed=lambda f: f.assessed * 0.7))
    ).text == (
        "Fails on level (values are too low); COD (not uniform); PRD, PRB and VEI (regressive)."
    )
    assert (
        headline(studied(town(4))).text == "Too few sales to tell on level, COD, PRD, PRB and VEI."
    )


def test_a_still_chart_is_drawn_to_scale():
    svg = as_svg(shift_chart("Decile", ["a", "b", "c"], [0.02, -0.01, 0.04]), "Shift", 400, 300)
    (top, up), (zero, down), (_, twice) = (
        (float(bar.get("y")), float(bar.get("height"))) for bar in svg.iter("rect")
    )
    assert (top + up, up, twice) == pytest.approx((zero, 2 * down, 2 * up), abs=0.2)


def test_a_crowded_map_shows_each_squares_median():
    east, north = np.random.default_rng(0).random((2, 50_000)) * 9_000 + 1e6
    (squares,) = ratio_map(np.where(east > 1_004_500, 20.0, -5), east, north, None)["data"]
    x, shades = np.array(squares["x"]), np.array(squares["marker"]["color"])
    assert (set(shades[x > 1_004_700]), set(shades[x < 1_004_300])) == ({20}, {-5})
    assert sum(int(re.sub(r"\D", "", text)) for text in squares["text"]) == 50_000


def test_a_table_sorts_with_its_blanks_last_and_its_rows_keep_their_groups():
    rows = [row(name, Cell(x, 1)) for name, x in (("N2", 3.0), ("N10", np.nan), ("N11", 1.0))]
    table = Tabular("", ("Name", "Figure"), rows)
    assert [table.sorted_by(1, down).places for down in (False, True)] == [[2, 0, 1], [0, 2, 1]]
    assert table.sorted_by(0, True).places == [2, 1, 0]


def test_a_reports_rows_carry_their_ranks_unless_their_order_is_their_meaning():
    rows = [row(name, Cell(x, 1)) for name, x in (("a", 10.0), ("b", np.nan), ("c", 9.0))]

    def ranks(**settings):
        table = Tabular("", ("Name", "Figure"), rows, **settings)
        return re.findall(r'<tr style="(.+?)"', as_html(Report("", "", [table], [])).decode())

    assert ranks() == ["--1:0;--2:1;", "--1:1;", "--1:2;--2:0;"]
    assert ranks(printed_rows=2) == ["--1:0;--2:0;", "--1:1;"]
    assert "--1" not in "".join(ranks(sortable=False))


def test_text_from_a_newer_release_is_refused():
    with pytest.raises(AppraisalError, match="newer release"):
        from_data(Statements, {"format_version": 2})
