"""Reports as HTML and as workbooks."""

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

from appraisal.charts.ratios import ratio_map, tax_shift_chart
from appraisal.charts.svg import render_svg
from appraisal.errors import AppraisalError
from appraisal.ratios.trimming import OutlierTrim
from appraisal.reports.appraisal_report import mass_appraisal_report
from appraisal.reports.blocks import Cell, Report, ReportChart, ReportTable, make_row
from appraisal.reports.front_matter import FrontMatter, SourceFile, notes_on_file, screening_table
from appraisal.reports.html import write_report_html
from appraisal.reports.model_blocks import ModelRecord, RunRecord
from appraisal.reports.ratio_blocks import verdict_summary
from appraisal.reports.statements import ALL_STATEMENTS, ReportStatements
from appraisal.reports.study_content import StudyContent
from appraisal.reports.study_report import StudySections, ratio_study_report
from appraisal.reports.workbook import write_report_workbook
from appraisal.sales.selection import Omission
from appraisal.serialization import from_data
from appraisal.tables.profile import profile_table
from tests.support.ratios import make_study, sales_context, simulate_town, town_context
from tests.support.tables import fit, houses, make_specification, table

HOSTILE = '=1+1"</style><script>x</script><a href="//e">%{y}'
FRONT = FrontMatter(subject="Made-up town", date=dt.date(2025, 3, 1))


def to_html(report):
    file = io.BytesIO()
    write_report_html(report, file)
    return file.getvalue().decode()


def to_workbook(report, **options):
    file = io.BytesIO()
    write_report_workbook(report, file)
    return openpyxl.load_workbook(file, **options)


class ParsedReport(HTMLParser):
    """The tags, links and text of a report's HTML."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.links, self.texts = set(), set(), []
        self.feed(to_html(report))
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, text):
        self.texts.append(text)


def sections(context):
    return StudySections(StudyContent(context), make_specification())


@pytest.fixture(scope="module")
def hostile_report():
    """A report with markup and a formula in every text that a user supplies."""
    town = simulate_town(500)
    town = town.assign(nbhd=town.nbhd + HOSTILE, pid=HOSTILE + town.pid)
    town.loc[0, "assessed"] = 0
    front = replace(
        FRONT,
        subject=HOSTILE,
        files=[SourceFile(HOSTILE, "Sales", 500, HOSTILE, [HOSTILE])],
        statements=ReportStatements({"purpose": f"First line\n{HOSTILE}"}),
    )
    return ratio_study_report(front, sections(town_context(town, 300)))


def test_a_report_loads_nothing_and_shows_users_text_as_text(hostile_report):
    page = ParsedReport(hostile_report)
    assert not page.tags & {"script", "img", "iframe"}
    assert all(link.startswith(("#section-", "data:")) for link in page.links)
    assert "url(" not in page.text
    assert {f"East{HOSTILE}", f"{HOSTILE}000000", f"First line\n{HOSTILE}"} <= set(page.texts)


def test_the_cover_names_the_unwritten_statements(hostile_report):
    assert hostile_report.cover[1].text == "Draft. Not yet written: Conclusions."


def test_users_text_is_never_a_formula_in_the_workbook(hostile_report):
    cells = [cell for sheet in to_workbook(hostile_report) for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if HOSTILE in str(cell.value)} == {"s"}


def test_every_chart_is_valid_and_has_no_users_markup(hostile_report):
    figures = [block.figure for block in hostile_report.blocks() if isinstance(block, ReportChart)]
    assert len(figures) == 7
    for figure in figures:
        assert go.Figure(figure).data
        assert "<a " not in json.dumps(figure, allow_nan=False)


def test_the_workbook_has_every_table_with_its_figures_as_numbers():
    town = simulate_town(500)
    context = town_context(town, 300, trim=OutlierTrim(1.5))
    report = ratio_study_report(FRONT, sections(context))
    workbook = to_workbook(report)
    table_count = sum(isinstance(block, ReportTable) for block in report.blocks())
    assert len(workbook.sheetnames) == 1 + table_count
    headings, *_, last_row = workbook["Statistics by Neighborhood"].values
    total = dict(zip(headings, last_row, strict=True))
    cod = total["COD"], total["COD, low"], total["COD, high"]
    assert cod == pytest.approx(context.study.overall["cod"])
    assert {"MKI", "COV", "Mean", "Within 10% of price"} <= set(headings)
    headings, east, *_ = workbook["Tax base by Neighborhood"].values
    share = town.assessed[town.nbhd == "East"].sum() / town.assessed.sum()
    assert east[headings.index("Share after, %")] == pytest.approx(100 * share)
    assert dict(workbook["About"].values)["Prices and trimming"] == context.study.disclosure()


def test_a_report_does_not_depend_on_the_order_of_the_rows():
    def html_pieces(town):
        html = to_html(ratio_study_report(FRONT, sections(town_context(town, 300))))
        return sorted(re.split("(?=<circle)|(?=</g>)", html))  # a map's dots may be in any order

    town = simulate_town(300)
    town["price"] = town.price.round(-5) + 50_000
    shuffled = town.sample(frac=1, random_state=1).reset_index(drop=True)
    assert html_pieces(town) == html_pieces(shuffled)


@settings(max_examples=15)
@given(
    st.integers(0, 999),
    st.integers(1, 45),
    st.sets(st.sampled_from(["price", "assessed", "sold", "nbhd", "lat", "lon", "living_area"])),
    st.booleans(),
)
def test_any_few_sales_make_a_report(seed, size, constant_columns, has_blanks):
    town = simulate_town(size + 3, seed)
    town = town.assign(**{name: town[name][0] for name in constant_columns})
    if has_blanks:
        town.loc[1::2, ["sold", "nbhd", "lat", "living_area", "year_built"]] = None
    context = town_context(town, size, trim=OutlierTrim(1.5, max_share=0.1))
    report = ratio_study_report(FRONT, sections(context))
    assert not re.search(r"\b(nan|inf|None)\b", to_html(report))
    assert to_workbook(report, read_only=True)["Sales screening"]["C2"].value == size


def model_record(**settings):
    runs = [fit(houses(), "area"), fit(houses(), "area", "category(grade)", **settings)]
    history = [
        RunRecord(f"Model {number}", FRONT.date, "", run.model.specification, run.results)
        for number, run in enumerate(runs, 1)
    ]
    return ModelRecord(runs[1].model, history)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["Prices were not adjusted", "ANOVA", "VIF", "March 1, 2025"]),
        ({"time": {"method": "rate", "rate": 1}}, ["1% a month", "1.127", "Price index"]),
        ({"form": "multiplicative", "holdout": 0.2}, ["The latest sales, held out"]),
        ({"group_by": "nbhd"}, ["Equation for nbhd North", "Pooled equation"]),
        (
            {"screens": [{"rule": "sales", "sales": [{"parcel": "000003"}], "reason": "To a son"}]},
            ["Sales excluded individually", "000003", "To a son"],
        ),
    ],
)
def test_a_mass_appraisal_report_records_the_model(settings, expected):
    record = model_record(**settings)
    context = sales_context(houses().assign(assessed=lambda sales: sales.price * 0.9))
    front = replace(FRONT, statements=ReportStatements(dict.fromkeys(ALL_STATEMENTS, "Our words")))
    text = ParsedReport(mass_appraisal_report(front, [record], None, sections(context))).text
    held_out_cod = f"{record.results.cross_validated.ratios.cod:.2f}"
    for phrase in (*expected, "Added category(grade)", held_out_cod, "Certification", "Signature"):
        assert phrase in text
    assert all(clause.description in text for clause in record.model.equation(""))
    assert "Not yet written" not in text
    assert not re.search(r"(?i)complies|compliant|in (accordance|conformity) with", text)


def test_an_omission_shows_the_reason_of_its_rule():
    rule = {"rule": "dates", "first": "2021-01-05", "reason": "Before the flood"}
    remarks = FRONT.screening_remarks(make_specification(screens=[rule]))
    omission = Omission("Sold before January 5, 2021, or undated", 3, (1, 2, 3))
    _, (step, *_) = screening_table("Screening", [omission], 10, remarks).rows
    assert step.remark == "Before the flood"


def test_the_calibration_ends_with_the_meanings_of_its_statistics():
    context = sales_context(houses().assign(assessed=lambda sales: sales.price * 0.9))
    report = mass_appraisal_report(FRONT, [model_record()], None, sections(context))
    assert {"VIF", "SEE"} <= dict(report.sections["Model calibration"][-1].facts).keys()


def test_a_model_with_one_coefficient_has_no_anova():
    record = model_record()
    results = replace(record.results, coefficients=record.results.coefficients[:1])
    record = replace(record, history=[replace(record.history[-1], results=results)])
    assert "ANOVA" not in [getattr(block, "title", "") for block in record.calibration()]


def test_a_combined_file_does_not_repeat_the_notes_on_its_sources():
    rows = "".join(["a,b\n", *("1,2\n" for _ in range(20)), "1,oops\n"])
    source = profile_table(table(rows))
    combined = profile_table(table(f"{rows}2,oops\n").with_notes(["Joined by a."]))
    assert len(notes_on_file(source, [])) == 1
    assert notes_on_file(combined, [source]) == ["Joined by a."]


def test_the_verdict_summary_says_what_fails_and_which_way():
    town = simulate_town(900, tilt=-0.3)
    assert verdict_summary(make_study(town.assign(assessed=town.assessed * 0.7))).text == (
        "Fails on level (values are too low); COD (not uniform); PRD, PRB and VEI (regressive)."
    )


def test_the_verdict_summary_says_when_there_are_too_few_sales():
    summary = verdict_summary(make_study(simulate_town(4)))
    assert summary.text == "Too few sales to tell on level, COD, PRD, PRB and VEI."


def test_a_chart_in_a_report_is_drawn_to_scale():
    svg = render_svg(tax_shift_chart([0.02, -0.01, 0.04]), "Shift", 400, 300)
    tops = [float(bar.get("y")) for bar in svg.iter("rect")]
    heights = [float(bar.get("height")) for bar in svg.iter("rect")]
    assert tops[0] + heights[0] == pytest.approx(tops[1], abs=0.2)
    assert heights == pytest.approx([2 * heights[1], heights[1], 2 * heights[0]], abs=0.2)


def test_a_crowded_map_shows_the_median_of_each_square():
    east, north = np.random.default_rng(0).random((2, 50_000)) * 9_000 + 1e6
    (squares,) = ratio_map(np.where(east > 1_004_500, 20.0, -5), east, north, None)["data"]
    x, colors = np.array(squares["x"]), np.array(squares["marker"]["color"])
    assert (set(colors[x > 1_004_700]), set(colors[x < 1_004_300])) == ({20}, {-5})
    assert sum(int(re.sub(r"\D", "", text)) for text in squares["text"]) == 50_000


def table_with_a_blank(**settings):
    rows = [make_row(name, Cell(x, 1)) for name, x in (("N2", 10.0), ("N10", np.nan), ("N11", 9.0))]
    return ReportTable("", ("Name", "Figure"), rows, **settings)


@pytest.mark.parametrize(
    ("column", "descending", "codes"),
    [(1, False, [2, 0, 1]), (1, True, [0, 2, 1]), (0, True, [2, 1, 0])],
)
def test_sorted_rows_keep_their_groups_and_blanks_go_last(column, descending, codes):
    assert table_with_a_blank().sorted_by(column, descending).group_codes == codes


@pytest.mark.parametrize(
    ("settings", "ranks"),
    [
        ({}, ["--1:0;--2:1;", "--1:1;", "--1:2;--2:0;"]),
        ({"printed_rows": 2}, ["--1:0;--2:0;", "--1:1;"]),
        ({"sortable": False}, ["", "", ""]),
    ],
)
def test_printed_rows_of_a_sortable_table_carry_their_ranks(settings, ranks):
    html = to_html(Report("", "", [table_with_a_blank(**settings)], {}))
    assert re.findall(r'<tr style="(.*?)"', html) == ranks


def test_statements_from_a_newer_release_are_refused():
    with pytest.raises(AppraisalError, match="newer release"):
        from_data(ReportStatements, {"format_version": 2})
