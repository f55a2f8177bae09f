"""The sections of a mass appraisal report that describe a model, whatever its form."""

import calendar
import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

from appraisal import formatting
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.results import CalibrationResults, Coefficient
from appraisal.charts.trends import time_index_figure
from appraisal.diagnostics.comparison import diff_specifications
from appraisal.diagnostics.finding import ModelFinding
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.labels import label_level, label_sentence, label_term, label_with_unit
from appraisal.glossary import GLOSSARY
from appraisal.ratios.statistics import RatioStatistics
from appraisal.reports.blocks import (
    Block,
    Cell,
    FactList,
    Paragraph,
    ReportChart,
    ReportTable,
    Row,
    make_row,
)
from appraisal.reports.column_blocks import columns_table
from appraisal.reports.front_matter import FrontMatter, screening_table
from appraisal.sales.exclusions import ManualScreen
from appraisal.specification import Specification
from appraisal.trends.adjustment import ALL_AREAS, TimeIndex


@dataclass(frozen=True)
class RunRecord:
    """One run in a model's history."""

    title: str
    date: dt.date
    author: str
    specification: Specification
    results: CalibrationResults


@dataclass(frozen=True)
class ModelRecord:
    """A model and its history. Each public method returns the blocks of one section."""

    model: ValuationModel
    history: Sequence[RunRecord]  # each is the parent of the next, and the last is this model's
    findings: Sequence[ModelFinding] = ()
    other_run_count: int = 0  # of the class's runs that are not in the history
    dictionary: DataDictionary = NO_DICTIONARY  # the sales file's current one, for the labels

    @property
    def title(self) -> str:
        return self.history[-1].title

    @property
    def results(self) -> CalibrationResults:
        return self.history[-1].results

    def _term(self, term: str | None) -> str:
        return label_term(term or "", self.dictionary)

    def _terms(self, terms: Sequence[str]) -> list[str]:
        return [self._term(term) for term in terms]

    def _sentence(self, text: str) -> str:
        return label_sentence(text, self.dictionary)

    def columns(self) -> list[Block]:
        return [columns_table(f"Columns used by {self.title}", self.model, self.dictionary)]

    def screening(self, front: FrontMatter) -> list[Block]:
        spec, results = self.model.specification, self.results
        title, remarks = f"Screening for {self.title}", front.screening_remarks(spec)
        rows = [
            make_row(sale.parcel, sale.date, Cell(sale.price, "dollars"), rule.reason)
            for rule in spec.screens
            if isinstance(rule, ManualScreen)
            for sale in rule.sales
        ]
        headings = ("Parcel", "Sale date", "Price", "Reason")
        return [
            screening_table(title, results.omissions, results.summary.n, remarks, self.dictionary),
            front.edits_block(spec, self.dictionary),
            ReportTable("Sales excluded individually", headings, rows, printed_rows=40),
        ]

    def time_adjustment(self) -> list[Block]:
        index = self.model.basis.time_index or self.model.basis.fitted_time_index
        time = self.model.specification.time
        if index is None:
            text = f"Prices were not adjusted for time before {self.title} was calibrated."
            return [Paragraph(f"{text} Any time variable in the model is shown in its equation.")]
        count = index.observation_count
        facts = [
            ("Method", self._sentence(time.describe()) if time else "Estimated by the model"),
            ("Reason", time.reason if time else ""),
            ("Held constant", formatting.comma_list(self._terms(time.columns), 30) if time else ""),
            ("Adjusted to", formatting.long_date(self.model.valuation_date)),
            ("Based on", f"{count:,} sales or pairs of sales" if count else ""),
            ("Average change", f"{formatting.fixed(index.monthly_rate(), 3)}% a month"),
        ]
        notes = [Paragraph(self._sentence(note)) for note in index.notes]
        return [FactList.without_blanks(facts), *notes, _index_chart(index), _factor_table(index)]

    def specification(self) -> list[Block]:
        spec = self.model.specification
        selection = f"enter at p ≤ {spec.enter_p:g}, remove at p ≥ {spec.remove_p:g}"
        selection = "" if spec.method == "enter" else f"{spec.method.capitalize()}: {selection}"
        facts = [
            ("Model", f"{self.title}: {spec.name}" if spec.name else self.title),
            ("Form", spec.form.capitalize() + ("" if spec.constant else ", with no constant")),
            ("Price", self._term(spec.price)),
            ("Sales used", self._term(spec.keep)),
            ("Terms", "; ".join(self._terms(diff_specifications(None, spec).added))),
            ("Variable selection", selection),
            ("Weights", self._term(spec.weight)),
            ("Robust fitting", "Sales with large residuals get less weight" if spec.robust else ""),
            ("Location by", spec.location.capitalize() if self.results.market else ""),
            ("A separate model for each", self._term(spec.group_by)),
        ]
        parents = [None, *(run.specification for run in self.history)]
        rows = [
            _history_row(run, parent, self.dictionary)
            for run, parent in zip(self.history, parents, strict=False)
        ]
        note = "Compare adjusted R² only between models with the same sales and dependent variable."
        if self.other_run_count:
            note += f" Other models run in this project: {self.other_run_count:,}."
        headings = ("Model", "Run on", "Change", "Sales", "Adjusted R²", "COV", "COD, held out")
        history = ReportTable(f"Development of {self.title}", headings, rows, note)
        return [FactList.without_blanks(facts), history]

    def calibration(self) -> list[Block]:
        results = self.results
        blocks: list[Block] = [self._fit_table()]
        blocks += [Paragraph(self._sentence(note), "caution") for note in results.notes]
        if results.market and isinstance(self.model, MarketModel):
            rows = []
            for driver in results.market.drivers:
                label = self.model.label_driver(driver.name, self.dictionary)
                rows.append(make_row(label, Cell(driver.mean_absolute_effect, "share")))
            blocks.append(ReportTable("Value drivers", ("Driver", "Average effect"), rows))
        groups = results.grouping.groups if results.grouping else ()
        blocks.append(self._equation_table("Pooled equation" if groups else "Model equation"))
        if len(results.coefficients) > 1:
            blocks.append(_coefficient_table("Coefficients", results.coefficients, self.dictionary))
            blocks.append(_anova_table(results))
        group_by = self.model.specification.group_by or ""
        rows = []
        for group in groups:
            cells = Cell(group.n, 0), *Cell.several(2, group.cod, group.held_out_cod)
            level = label_level(group_by, group.name, self.dictionary)
            rows.append(make_row(level, "Separate" if group.summary else "Pooled", *cells))
        headings = ("Group", "Equation", "Sales", "COD", "COD, held out")
        blocks.append(ReportTable("Groups", headings, rows))
        for group in groups:
            label = f"{self._term(group_by)} {label_level(group_by, group.name, self.dictionary)}"
            if group.summary:
                blocks.append(self._equation_table(f"Equation for {label}", group.name))
            if group.summary and len(group.coefficients) > 1:
                blocks.append(
                    _coefficient_table(
                        f"Coefficients for {label}", group.coefficients, self.dictionary
                    )
                )
        return blocks

    def _fit_table(self) -> ReportTable:
        summary = self.results.summary
        note = "The SEE is in dollars."
        if self.results.market:
            note += " These statistics are from held-out sales."
        if self.model.specification.is_logarithmic:
            note += " R² is for the logarithm of price."
        if not summary.centered:
            note += " R² is uncentered, because there is no constant."
        r_squared = Cell.several(4, summary.r2, summary.adj_r2)
        dollars = Cell.several("dollars", summary.dollar_see, summary.mean_price)
        row = make_row(Cell(summary.n, 0), *r_squared, *dollars, Cell(summary.cov, 2))
        headings = ("Sales", "R²", "Adjusted R²", "SEE", "Mean price", "COV")
        return ReportTable(f"Fit of {self.title}", headings, [row], note)

    def _equation_table(self, title: str, group: str = "") -> ReportTable:
        rows = []
        for clause in self.model.equation(group, self.dictionary):
            prefix = f"{clause.part.capitalize()}: " if clause.part else ""
            rows.append(
                make_row(Cell(clause.effect, "id"), prefix + clause.description, Cell("", 0))
            )
            for level in clause.levels:
                indented = f"\N{EM SPACE}{level.level}"
                rows.append(make_row(Cell(level.effect, "id"), indented, Cell(level.sales, 0)))
        headings = ("Effect", "Term", "Sales")
        return ReportTable(title, headings, rows, printed_rows=2_000, sortable=False)

    def testing(self) -> list[Block]:
        results = self.results
        blocks: list[Block] = [self._test_table()]
        if len(results.coefficients) > 1:
            durbin_watson = formatting.fixed(results.summary.durbin_watson, 3)
            durbin_watson += ". Near 2, successive residuals are unrelated."
            test = results.breusch_pagan
            breusch_pagan = f"{formatting.fixed(test.statistic, 1)}, p {Cell(test.p, 'p').text}"
            breusch_pagan += ". Under .05, residual variance is not constant."
            facts = [("Durbin-Watson", durbin_watson), ("Breusch-Pagan", breusch_pagan)]
            blocks.append(FactList(facts))
        if results.market:
            coverage = results.market.coverage
            quintiles = formatting.comma_list([f"{share:.1%}" for share in coverage.by_quintile])
            text = f"They contained {coverage.overall:.1%} of held-out prices."
            text += f" By value quintile, lowest to highest: {quintiles}."
            blocks.append(FactList([("90% value ranges", text)]))
        rows = []
        for finding in self.findings:
            cell = Cell(self._sentence(finding.title), remark=self._sentence(finding.evidence))
            rows.append(make_row(finding.severity.capitalize(), cell))
        return [*blocks, ReportTable("Diagnostic findings", ("Severity", "Finding"), rows)]

    def _test_table(self) -> ReportTable:
        results = self.results
        rows = []
        if results.ratios and not results.is_held_out:
            rows.append(_test_row("In sample", results.ratios, Cell.several(0, "", "")))
        tests = {
            "Held out, a fifth of the parcels at a time": results.cross_validated,
            "The latest sales, held out": results.latest_holdout,
        }
        if results.market:
            tests["Held out, blended with comparable sales"] = results.market.with_comparables
        for name, test in tests.items():
            if test:
                errors = [Cell(test.unvalued, 0), Cell(test.rmse, "dollars")]
                rows.append(_test_row(name, test.ratios, errors))
        rmse = GLOSSARY["rmse"].name
        headings = ("Tested on", "Sales", "Median", "COD", "PRD", "PRB", "Unvalued", rmse)
        note = "A held-out sale is valued by the same model, recalibrated without its parcel."
        return ReportTable(f"Tests of {self.title}", headings, rows, note)


def _test_row(name: str, ratios: RatioStatistics, errors: list[Cell]) -> Row:
    cells = Cell(ratios.n, 0), Cell(ratios.median, 3), Cell(ratios.cod, 2)
    return make_row(name, *cells, *Cell.several(3, ratios.prd, ratios.prb), *errors)


def _index_chart(index: TimeIndex) -> ReportChart:
    """Chart the index on a numbered axis, because only Plotly can draw an axis of dates."""
    figure, months = time_index_figure("All sales", index, {}), index.months
    step = next(step for step in (1, 3, 6, 12, 24, 120) if len(months) <= 9 * step)
    ticks = {"tickvals": list(range(0, len(months), step)), "ticktext": months[::step]}
    layout = figure["layout"] | {"xaxis": figure["layout"]["xaxis"] | ticks, "showlegend": False}
    traces = [trace | {"x": list(range(len(months)))} for trace in figure["data"]]
    return ReportChart("Price index", {"data": traces, "layout": layout}, size="wide")


def _factor_table(index: TimeIndex) -> ReportTable:
    """Tabulate the time factors, with a row for each area and year and a column for each month."""
    years = list(dict.fromkeys(month[:4] for month in index.months))
    rows = []
    for area in dict.fromkeys([ALL_AREAS, *index.factors]):
        factors = dict(zip(index.months, index.factors[area], strict=True))
        for year in years:
            by_month = [factors.get(f"{year}-{month:02}") for month in range(1, 13)]
            rows.append(make_row(f"{area} {year}".strip(), *Cell.several(3, *by_month)))
    headings = ("Year", *calendar.month_abbr[1:])
    note = "Each month's prices are multiplied by its factor."
    return ReportTable("Time factors", headings, rows, note, printed_rows=max(len(years), 30))


def _history_row(run: RunRecord, parent: Specification | None, dictionary: DataDictionary) -> Row:
    change = diff_specifications(parent, run.specification)
    sentences = []
    for verb, terms in (("Added", change.added), ("Removed", change.removed)):
        if terms:
            sentences.append(f"{verb} {', '.join(label_term(term, dictionary) for term in terms)}")
    sentences += [label_sentence(setting, dictionary) for setting in change.settings]
    text = ". ".join(sentences) or "No change"
    summary, held_out = run.results.summary, run.results.cross_validated
    fit = Cell(summary.n, 0), Cell(summary.adj_r2, 3), Cell(summary.cov, 1)
    cod = Cell(held_out.ratios.cod if held_out else None, 2)
    return make_row(Cell(run.title, "id"), Cell(run.date, remark=run.author), text, *fit, cod)


def _coefficient_table(
    title: str, coefficients: Sequence[Coefficient], dictionary: DataDictionary
) -> ReportTable:
    rows = []
    for term in coefficients:
        label = label_with_unit(term.name, dictionary)
        cells = [Cell(label, remark=term.remark), Cell(term.sales, 0)]
        cells += [*Cell.several("rate", term.b, term.se), Cell(term.beta, 3), Cell(term.t, 2)]
        cells += [Cell(term.p, "p"), Cell(term.vif, 2), *Cell.several("rate", term.low, term.high)]
        rows.append(make_row(*cells, *Cell.several(3, term.partial_r, term.part_r, term.tolerance)))
    printed = ("Term", "Sales", "B", "Std. error", "Beta", "t", "p", "VIF")
    headings = (*printed, "95% lower", "95% upper", "Partial r", "Part r", "Tolerance")
    return ReportTable(title, headings, rows, printed_columns=len(printed), printed_rows=2_000)


def _anova_table(results: CalibrationResults) -> ReportTable:
    anova = results.anova
    places = 0 if anova.residual_mean_square >= 1e4 else 4
    regression = anova.regression_squares, anova.regression_df, anova.regression_mean_square
    rows = []
    for source, squares, df, mean_square, f, p in (
        ("Regression", *regression, anova.f, anova.p),
        ("Residual", anova.residual_squares, anova.residual_df, anova.residual_mean_square, "", ""),
        ("Total", anova.total_squares, anova.total_df, "", "", ""),
    ):
        variance = Cell(squares, places), Cell(df, 0), Cell(mean_square, places)
        rows.append(make_row(source, *variance, Cell(f, 2), Cell(p, "p")))
    headings = ("Source", "Sum of squares", "df", "Mean square", "F", "p")
    return ReportTable("ANOVA", headings, rows, sortable=False)
