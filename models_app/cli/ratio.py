import datetime as dt
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

from appraisal.errors import AppraisalError
from appraisal.formula.syntax import reference
from appraisal.ratios.context import Earlier, Inquiry
from appraisal.ratios.listing import Listing
from appraisal.ratios.measures import Figures
from appraisal.ratios.pairs import pair, unpriced, values_in
from appraisal.ratios.ranges import MEASURES, Standard, overall_verdict, verdict
from appraisal.ratios.study import Study
from appraisal.ratios.timing import RATIO_TREND, by_ratio_trend
from appraisal.ratios.trimming import Trim
from appraisal.reports import change_blocks, group_blocks, ratio_blocks
from appraisal.reports.document import Tabular
from appraisal.sales.roles import Roles, roles_by_name
from appraisal.sales.sample import Sample, screen
from appraisal.sales.selection import account_for, adjusted, priced
from appraisal.tables.table import Table
from appraisal.trends.adjustment import TimeAdjustment
from models_app.cli import files
from models_app.cli.terminal import progress_line

_LATEST_YEAR = 2400


def ratio(arguments: Namespace) -> None:
    _check(arguments)
    standard = Standard(
        property_class=arguments.property_class.lower(),
        edition=arguments.edition,
        level=arguments.level / 100,
        confidence=arguments.confidence / 100,
        own=dict(arguments.range),
    )
    with progress_line() as progress:
        table = files.read(arguments, progress)
        progress(0.4, "Studying the ratios")
        sample = _sample(arguments, table)
        inquiry = _inquiry(arguments, table, sample, standard)
        study, key = inquiry.study, _grouping_key(arguments)
        grouping = study.grouping(key) if key else None
        headline, *cautions = ratio_blocks.findings(study, inquiry.signs)
        if arguments.out:
            progress(0.6, "Writing the sales")
            files.write(arguments.out, Listing.of(study.pairs).write_csv)
        if arguments.report or arguments.workbook:
            progress(0.7, "Writing the report")
            _write_report(arguments, table, inquiry, sample, key)
    files.tell(filter(None, [*table.remarks(), account_for(study.pairs.sales.omissions)]))
    files.tell(caution.text for caution in cautions)
    if arguments.json:
        groups = study.by(grouping) if grouping else []
        before, after = inquiry.compared or (None, None)
        files.print_json(
            _plain(study.overall, study.standard)
            | {
                "groups": [{"group": name} | _plain(g, study.standard) for name, g in groups],
                "omissions": [asdict(omission) for omission in study.pairs.sales.omissions],
                "chasing": [asdict(sign) for sign in inquiry.signs],
                "disclosure": study.disclosure(),
                "untrimmed": study.trim and _plain(study.untrimmed, study.standard),
                "before": before and _plain(before.overall, before.standard),
                "after": after and _plain(after.overall, after.standard),
            }
        )
        return
    print(f"All sales: {len(study.pairs):,}. {study.disclosure()}")
    print(headline.text)
    _print(ratio_blocks.statistics_table(study, meanings=False))
    if grouping:
        _print(group_blocks.group_table(study, grouping, key))
    if inquiry.compared:
        _print(change_blocks.comparison_table(*inquiry.compared))
    print(f"\n{study.standard.describe()}.")


def _check(arguments: Namespace) -> None:
    if arguments.trim is None and (arguments.trim_logs or arguments.trim_cap is not None):
        raise AppraisalError("--trim-logs and --trim-cap need --trim, such as --trim 3.")
    if arguments.trend and arguments.monthly_rate is not None:
        raise AppraisalError("Choose --trend or --monthly-rate, not both.")
    timed = arguments.trend or arguments.monthly_rate is not None or arguments.period
    if (timed or arguments.as_of) and not arguments.date:
        raise AppraisalError("That needs the sale date. Add --date COLUMN.")
    written = [p.resolve() for p in (arguments.out, arguments.report, arguments.workbook) if p]
    if len({arguments.file.resolve(), *written}) <= len(written):
        raise AppraisalError("One file would overwrite another. Give each a name of its own.")


def _sample(arguments: Namespace, table: Table) -> Sample:
    def column(name: str) -> str:
        return reference(table.column(name).name)

    rate, dated = arguments.monthly_rate, Roles()
    if arguments.date:
        date = table.column(arguments.date)
        years = date.kind == "number" and not (date.values > _LATEST_YEAR).any()
        dated = Roles(year=date.name) if years else Roles(date=date.name)
    return Sample(
        id=(column(arguments.id),) if arguments.id else (),
        price=column(arguments.price),
        date=dated.date_expression,
        valuation_date=arguments.as_of,
        keep=arguments.keep,
        time=None if rate is None else TimeAdjustment(method="rate", rate=rate),
    )


def _inquiry(arguments: Namespace, table: Table, sample: Sample, standard: Standard) -> Inquiry:
    trim = None
    if arguments.trim is not None:
        cap = 5 if arguments.trim_cap is None else arguments.trim_cap
        trim = Trim(arguments.trim, arguments.trim_logs, cap / 100)
    screening = screen(table, sample)
    sales = adjusted(priced(screening, sample), sample.time)
    values, method = values_in(sales, arguments.value, standard.level), ""
    if arguments.trend:
        sales, method = by_ratio_trend(sales, values, arguments.as_of), RATIO_TREND
    elif sample.time:
        method = sample.time.describe()
    roles = roles_by_name(list(table.names))
    study = Study(pair(sales, values, unpriced(screening, sample)), standard, trim, roles, method)
    before = arguments.before and values_in(sales, arguments.before, standard.level)
    return Inquiry(
        study, values.name, arguments.as_of, Earlier(before.name, before) if before else None
    )


def _grouping_key(arguments: Namespace) -> str:
    if arguments.by or arguments.bands:
        return f"levels:{arguments.by}" if arguments.by else f"bands:{arguments.bands}"
    return "decile" if arguments.deciles else arguments.period or ""


def _plain(figures: Figures, standard: Standard) -> dict[str, Any]:
    verdicts = {key: verdict(figures, key, standard).word for key in MEASURES}
    return {
        "n": figures.n,
        **{key: figures[key].figure for key in MEASURES},
        "intervals": {key: figures[key][1:] for key in MEASURES},
        "verdicts": {key: word.lower() for key, word in verdicts.items() if word},
        "verdict": overall_verdict(figures, standard).word.lower(),
    }


def _print(table: Tabular) -> None:
    columns = table.columns
    rows = [
        [": ".join(filter(None, [cell.text, cell.remark])) for cell in each[: len(columns)]]
        for each in [*table.rows, *filter(None, [table.total])]
    ]
    print()
    words = [at for at, (_, numeric) in enumerate(columns) if not numeric]
    files.print_table([[name for name, _ in columns], *rows], words)


def _write_report(
    arguments: Namespace, table: Table, inquiry: Inquiry, sample: Sample, key: str
) -> None:
    from appraisal.reports.front import Front, Source  # seldom wanted, so loaded only now
    from appraisal.reports.page import as_html
    from appraisal.reports.study_parts import StudyParts
    from appraisal.reports.study_report import Reported, study_report
    from appraisal.reports.workbook import write_workbook

    source = Source(arguments.file.name, "Sales", len(table), remarks=table.remarks())
    front = Front(subject=arguments.file.name, date=dt.date.today(), sources=[source])
    report = study_report(front, Reported(StudyParts.of(inquiry), sample, key))
    if arguments.report:
        files.write(arguments.report, lambda file: file.write(as_html(report)))
    if arguments.workbook:
        files.write(arguments.workbook, partial(write_workbook, report))
