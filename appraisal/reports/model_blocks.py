"""What a mass appraisal report says of a model, whatever its form."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from appraisal import formatting
from appraisal.approaches.protocol import Model
from appraisal.approaches.results import Coefficient, HeldOut, Results
from appraisal.charts.figure import Figure
from appraisal.charts.trends import index_figure
from appraisal.diagnostics.comparison import changes
from appraisal.diagnostics.finding import Finding
from appraisal.formatting import long_date
from appraisal.ratios.statistics import RatioStatistics
from appraisal.reports.document import (
    Block,
    Cell,
    Chart,
    Facts,
    Row,
    Tabular,
    Text,
    cells,
    filled,
    picked,
    row,
)
from appraisal.reports.front import Front
from appraisal.reports.sales_blocks import waterfall
from appraisal.sales.screens import Chosen
from appraisal.specification import Specification
from appraisal.trends.adjustment import EVERYWHERE


@dataclass(frozen=True)
class Attempt:
    """A run, as its history shows it."""

    title: str
    date: dt.date
    author: str
    specification: Specification
    results: Results


@dataclass(frozen=True)
class ModelRecord:
    model: Model
    history: Sequence[Attempt]  # each the parent of the next, ending with this model's own
    findings: Sequence[Finding] = ()
    others: int = 0  # runs in the project that are not in that line

    @property
    def title(self) -> str:
        return self.history[-1].title

    @property
    def results(self) -> Results:
        return self.history[-1].results


def screening(record: ModelRecord, front: Front) -> list[Block]:
    spec, results = record.model.specification, record.results
    *rows, total = waterfall(
        results.omissions, results.summary.n, "Sales used", front.reasons(spec)
    )
    note = "Each row is counted under the first reason that it meets."
    blocks: list[Block] = [
        Tabular(
            f"Screening for {record.title}",
            ("Step", "Rows", "Remaining"),
            rows,
            note,
            total,
            sortable=False,
        ),
        front.edits(spec),
    ]
    chosen = [
        row(sale.parcel, sale.date, Cell(sale.price, "dollars"), rule.reason)
        for rule in spec.screens
        if isinstance(rule, Chosen)
        for sale in rule.sales
    ]
    headings = ("Parcel", "Sale date", "Price", "Reason")
    return blocks + filled(Tabular("Sales excluded by hand", headings, chosen, printed_rows=40))


def time_adjustment(record: ModelRecord) -> list[Block]:
    basis, time = record.model.basis, record.model.specification.time
    index = basis.index or basis.trend
    if index is None:
        return [
            Text(
                f"Prices were not adjusted for time before {record.title} was calibrated. Any "
                "allowance for time is in the model itself, and is shown with its equation."
            )
        ]
    facts = [
        ("Method", time.describe() if time else "Found by the model"),
        ("Reason", time.reason if time else ""),
        ("Held constant", formatting.comma_list(time.columns, 30) if time else ""),
        ("Adjusted to", long_date(record.model.valuation_date)),
        ("Evidence", f"{index.evidence:,} sales or pairs of sales" * bool(index.evidence)),
        ("Average change", f"{formatting.fixed(index.monthly_rate(), 3)}% a month"),
    ]
    areas = [EVERYWHERE, *(area for area in index.factors if area != EVERYWHERE)]
    by_year: dict[tuple[str, str], dict[int, float]] = {}
    for area in areas:
        for month, factor in zip(index.months, index.factors[area], strict=True):
            by_year.setdefault((area, month[:4]), {})[int(month[5:])] = factor
    rows = [
        row(f"{area} {year}".strip(), *(Cell(factors.get(m), 3) for m in range(1, 13)))
        for (area, year), factors in by_year.items()
    ]
    months = (f"{dt.date(2000, month, 1):%b}" for month in range(1, 13))
    note = "Each month's prices are multiplied by its factor."
    overall = sum(area == EVERYWHERE for area, _ in by_year)
    return [
        Facts.given(facts),
        *map(Text, index.notes),
        Chart(
            "Price index",
            _by_month(index_figure("All sales", index, {}), index.months),
            size="wide",
        ),
        Tabular("Time factors", ("Year", *months), rows, note, printed_rows=max(overall, 30)),
    ]


def _by_month(figure: Figure, months: Sequence[str]) -> Figure:
    """With a plain axis in place of the dated one, which only Plotly can draw."""
    step = next(each for each in (1, 3, 6, 12, 24, 120) if len(months) <= 9 * each)
    ticks = {"tickvals": list(range(0, len(months), step)), "ticktext": months[::step]}
    layout = figure["layout"] | {"xaxis": figure["layout"]["xaxis"] | ticks, "showlegend": False}
    return {"data": [t | {"x": list(range(len(months)))} for t in figure["data"]], "layout": layout}


def specification(record: ModelRecord) -> list[Block]:
    spec = record.model.specification
    method = (
        f"{spec.method.capitalize()}: enter at p ≤ {spec.enter_p:g}, remove at p ≥ "
        f"{spec.remove_p:g}"
    )
    facts = [
        ("Model", ": ".join(filter(None, [record.title, spec.name]))),
        ("Form", spec.form.capitalize() + ", with no constant" * (not spec.constant)),
        ("Price", spec.price),
        ("Sales to use", spec.keep or ""),
        ("Terms", "; ".join(changes(None, spec).added)),
        ("Choice of terms", method * (spec.method != "enter")),
        ("Weights", spec.weight or ""),
        ("Robust fitting", "Sales that miss widely weigh less" * spec.robust),
        ("Location by", spec.location.capitalize() * bool(record.results.market)),
        ("A model for each", spec.group_by or ""),
    ]
    rows = []
    for before, each in zip([None, *record.history], record.history, strict=False):
        moved = changes(before.specification if before else None, each.specification)
        words = [f"Added {', '.join(moved.added)}"] * bool(moved.added)
        words += [f"Removed {', '.join(moved.removed)}"] * bool(moved.removed) + moved.settings
        held = each.results.cross_validated
        rows.append(
            row(
                Cell(each.title, "id"),
                Cell(each.date, remark=each.author),
                ". ".join(words) or "No change",
                *picked(each.results.summary, n=0, adj_r2=3, cov=1),
                Cell(held.ratios.cod if held else None, 2),
            )
        )
    note = "Adjusted R² compares only between models of the same sales and the same form of price."
    if record.others:
        note += f" Other models run in this project, outside this line: {record.others:,}."
    headings = ("Model", "Run on", "Change", "Sales", "Adjusted R²", "COV", "COD, held out")
    return [
        Facts.given(facts),
        Tabular(f"How {record.title} came about", headings, rows, note),
    ]


def calibration(record: ModelRecord) -> list[Block]:
    results, summary = record.results, record.results.summary
    fit = Tabular(
        f"Fit of {record.title}",
        ("Sales", "R²", "Adjusted R²", "SEE", "Mean price", "COV"),
        [picked(summary, n=0, r2=4, adj_r2=4, dollar_see="dollars", mean_price="dollars", cov=2)],
        "The SEE is in dollars."
        + " These figures are from held-out sales." * bool(results.market)
        + " R² is of the logarithms of the prices." * record.model.specification.in_logs
        + " R² is uncentred, since there is no constant." * (not summary.centred),
    )
    blocks: list[Block] = [fit, *(Text(note, "doubt") for note in results.notes)]
    if results.market:
        drivers = [picked(each, name="text", swing="share") for each in results.market.drivers]
        blocks += filled(Tabular("What moves a value", ("Driver", "Average effect"), drivers))
    groups = results.grouping.groups if results.grouping else ()
    blocks += [_equation(record.model, "", "The pooled equation" if groups else "The equation")]
    if len(results.coefficients) > 1:
        blocks += [_coefficients("Coefficients", results.coefficients), _anova(results)]
    rows = [
        row(
            g.name, "Its own" if g.summary else "The pooled", *picked(g, n=0, cod=2, held_out_cod=2)
        )
        for g in groups
    ]
    blocks += filled(
        Tabular("Groups", ("Group", "Equation", "Sales", "COD", "COD, held out"), rows)
    )
    for group in (group for group in groups if group.summary):
        blocks.append(_equation(record.model, group.name, f"The equation for {group.name}"))
        if len(group.coefficients) > 1:
            blocks.append(_coefficients(f"Coefficients for {group.name}", group.coefficients))
    return blocks


def _equation(model: Model, group: str, title: str) -> Tabular:
    def lines() -> Iterator[Row]:
        for clause in model.equation(group):
            part = f"{clause.part.capitalize()}: " * bool(clause.part)
            yield row(Cell(clause.lead, "id"), part + clause.words, Cell("", 0))
            for level in clause.levels:
                yield row(
                    Cell(level.effect, "id"), f"\N{EM SPACE}{level.level}", Cell(level.sales, 0)
                )

    return Tabular(
        title, ("Effect", "Term", "Sales"), list(lines()), printed_rows=2_000, sortable=False
    )


def _coefficients(title: str, found: Sequence[Coefficient]) -> Tabular:
    rows = [
        row(
            Cell(c.name, remark=c.remark),
            *picked(c, sales=0, b="rate", se="rate", beta=3, t=2, p="p", vif=2),
            *picked(c, low="rate", high="rate", partial_r=3, part_r=3, tolerance=3),
        )
        for c in found
    ]
    printed = ("Term", "Sales", "B", "Std. error", "Beta", "t", "p", "VIF")
    headings = (*printed, "95% lower", "95% upper", "Partial r", "Part r", "Tolerance")
    return Tabular(title, headings, rows, printed_columns=len(printed), printed_rows=2_000)


def _anova(results: Results) -> Tabular:
    a = results.anova
    lines = (
        ("Regression", a.regression_squares, a.regression_df, a.regression_mean_square, a.f, a.p),
        ("Residual", a.residual_squares, a.residual_df, a.residual_mean_square, "", ""),
        ("Total", a.total_squares, a.total_df, "", "", ""),
    )
    squares = 0 if a.residual_mean_square >= 1e4 else 4
    rows = [cells(line, "text", squares, 0, squares, 2, "p") for line in lines]
    return Tabular(
        "ANOVA", ("Source", "Sum of squares", "df", "Mean square", "F", "p"), rows, sortable=False
    )


def tests(record: ModelRecord) -> list[Block]:
    results = record.results

    def line(name: str, r: RatioStatistics, held: HeldOut | None) -> Row:
        more = picked(held, unvalued=0, rmse="dollars") if held else cells(("", ""), 0, 0)
        return row(name, *picked(r, n=0, median=3, cod=2, prd=3, prb=3), *more)

    seen = None if results.market else results.ratios
    rows = [line("The sales that it was fitted to", seen, None)] if seen else []
    tried = {
        "Held out, a fifth of the parcels at a time": results.cross_validated,
        "The latest sales, held out": results.latest,
    }
    if results.market:
        tried["With comparable sales as well, held out"] = results.market.with_comparables
    rows += [line(name, held.ratios, held) for name, held in tried.items() if held]
    headings = ("Tested on", "Sales", "Median", "COD", "PRD", "PRB", "Unvalued", "RMS miss")
    note = (
        "A held-out sale is valued by the same specification, calibrated again without that parcel."
    )
    blocks = filled(Tabular(f"Tests of {record.title}", headings, rows, note))
    if len(results.coefficients) > 1:
        order, spread = formatting.fixed(results.summary.durbin_watson, 3), results.breusch_pagan
        facts = {
            "Durbin-Watson": f"{order}. Near 2, consecutive sales' misses are unrelated.",
            "Breusch-Pagan": f"{formatting.fixed(spread.statistic, 1)}, p {Cell(spread.p, 'p').text}. "
            "Under .05, the size of the misses varies with the property.",
        }
        blocks.append(Facts.given(facts.items()))
    if results.market:
        coverage = results.market.coverage
        fifths = formatting.comma_list([f"{share:.1%}" for share in coverage.by_fifth])
        held = (
            f"They held {coverage.overall:.1%} of held-out prices. By fifth of value, from the "
            f"cheapest: {fifths}."
        )
        blocks.append(Facts([("The 90% ranges", held)]))
    found = [row(f.weight.capitalize(), Cell(f.title, remark=f.evidence)) for f in record.findings]
    return blocks + filled(Tabular("What the automatic checks found", ("Weight", "Finding"), found))
