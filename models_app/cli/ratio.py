"""`appraisal ratio`: a ratio study of two columns of a file."""

import datetime as dt
from argparse import Namespace
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Literal

from appraisal.dictionary import Roles, describe_unknown
from appraisal.errors import AppraisalError
from appraisal.formula import quote_column
from appraisal.ratios import (
    OutlierTrim,
    RatioStandard,
    RatioStudy,
    SalesListing,
    StudyContext,
    StudyOptions,
    StudySales,
    ValueSet,
    describe_study_sample,
)
from appraisal.reports import ReportTable, study_findings, study_json, study_tables
from appraisal.sales import SampleDefinition, describe_omissions
from appraisal.tables import Table, day_to_date
from appraisal.trends import TimeAdjustment
from models_app.cli.files import (
    print_json,
    print_remarks,
    print_table,
    read_input_dictionary,
    read_input_table,
    read_limited,
    write_atomically,
)
from models_app.cli.terminal import progress_line
from models_app.cli.valuation_date import ValuationDate

_MAX_YEAR = 2400  # a column of numbers up to this holds years, not dates


def ratio(arguments: Namespace) -> None:
    _check_arguments(arguments)
    standard = RatioStandard(
        property_class=arguments.property_class.lower(),
        edition=arguments.edition,
        level=arguments.level / 100,
        confidence=arguments.confidence / 100,
        custom_ranges=dict(arguments.range or ()),
    )
    with progress_line() as progress:
        table = read_input_table(arguments, progress)
        progress(0.4, "Studying the ratios")
        sample, key = _sample(arguments, table), _grouping_key(arguments)
        context = _study_context(arguments, table, sample, standard)
        study = context.study
        sales = study.untrimmed_pairs.sales
        if sample.time and sales.time_index:
            from appraisal.trends import check_direction  # slow to load, and seldom wanted

            check_direction(sales.trend_sales(), sample.time, sales.time_index, [arguments.value])
        grouping = study.grouping(key) if key else None
        verdict, *warnings = study_findings(study, context.chasing_tests)
        # Computed first, so that bad input is refused before anything is written.
        data = study_json(context, grouping) if arguments.json else None
        tables = [] if arguments.json else list(study_tables(context, grouping))
        if arguments.out:
            progress(0.6, "Writing the sales")
            write_atomically(arguments.out, SalesListing.from_pairs(study.pairs).write_csv)
        if arguments.report or arguments.workbook:
            progress(0.7, "Writing the report")
            _write_report(arguments, table, context, sample)
    print_remarks(filter(None, [*table.remarks(), *_study_remarks(arguments, sample, study)]))
    print_remarks(warning.text for warning in warnings)
    date = ValuationDate(sample.valuation_date, is_stated=True)
    if not date.date and study.pairs.is_time_adjusted:
        date = ValuationDate(day_to_date(study.pairs.sales.valuation_day or 0), is_stated=False)
    if data:
        print_json(data | date.as_json())
        return
    if date.date:
        print(date.describe())
    print(f"All sales: {len(study.pairs):,}. {study.disclosure()}\n{verdict.text}\n")
    for report_table in tables:
        _print_table(report_table)
    print(f"{study.standard.describe()}.")


def _check_arguments(arguments: Namespace) -> None:
    if arguments.trim is None and (arguments.trim_logs or arguments.trim_cap is not None):
        raise AppraisalError("--trim-logs and --trim-cap need --trim, such as --trim 3.")
    if arguments.trend and arguments.monthly_rate is not None:
        raise AppraisalError("Choose --trend or --monthly-rate, not both.")
    paths = [arguments.file, arguments.spec, arguments.dictionary]
    paths += [arguments.out, arguments.report, arguments.workbook]
    paths = [path.resolve() for path in paths if path]
    if len(set(paths)) < len(paths):
        raise AppraisalError("One file would overwrite another. Give each a different name.")


def _sample(arguments: Namespace, table: Table) -> SampleDefinition:
    """Return the sample that the options describe, with a dictionary of what it reads."""
    sample = _stated_sample(arguments, table)
    values = list(filter(None, [arguments.value, arguments.before]))
    grouped_by = arguments.by or arguments.bands
    with_map = bool(arguments.report or arguments.workbook)
    sample = describe_study_sample(table, sample, values, grouped_by, with_map)
    if sample.date or not (arguments.trend or arguments.period or arguments.as_of or sample.time):
        return sample
    date = sample.dictionary.roles.date_expression
    if not date:
        raise AppraisalError("That option needs the sale date. Add --date COLUMN.")
    return replace(sample, date=date)


def _stated_sample(arguments: Namespace, table: Table) -> SampleDefinition:
    """Return the specification's sample, if one is given, overridden by the other options."""
    price = quote_column(table.column(arguments.price).name)
    sample = _read_sample(arguments.spec) if arguments.spec else SampleDefinition(price=price)
    dictionary = sample.dictionary.updated(read_input_dictionary(arguments).columns)
    if arguments.id:
        dictionary = dictionary.with_id([table.column(arguments.id).name])
        sample = replace(sample, id=dictionary.roles.id_expressions)
    if arguments.date:
        date = table.column(arguments.date)
        holds_years = date.kind == "number" and not (date.values > _MAX_YEAR).any()
        roles = Roles(year=date.name) if holds_years else Roles(date=date.name)
        sample = replace(sample, date=roles.date_expression)
    if arguments.trend:
        sample = replace(sample, time=None)
    if arguments.monthly_rate is not None:
        sample = replace(sample, time=TimeAdjustment(method="rate", rate=arguments.monthly_rate))
    keep = arguments.keep or sample.keep
    if arguments.keep and sample.keep:
        keep = f"({sample.keep}) and ({arguments.keep})"
    return replace(
        sample,
        price=price,
        columns=dictionary.columns,
        keep=keep,
        valuation_date=arguments.as_of or sample.valuation_date,
    )


def _read_sample(path: Path) -> SampleDefinition:
    # This is imported here so that the command starts faster without a specification.
    from appraisal.specification import MAX_SPECIFICATION_BYTES, read_specification

    spec = read_specification(read_limited(path, MAX_SPECIFICATION_BYTES))
    return SampleDefinition(**{f.name: getattr(spec, f.name) for f in fields(SampleDefinition)})


def _study_context(
    arguments: Namespace, table: Table, sample: SampleDefinition, standard: RatioStandard
) -> StudyContext:
    def value_set(column: str) -> ValueSet:
        return ValueSet(table.column(column).name, column, standard.level)

    trim = None
    if arguments.trim is not None:
        percent = 5 if arguments.trim_cap is None else arguments.trim_cap
        trim = OutlierTrim(arguments.trim, arguments.trim_logs, percent / 100)
    time: Literal["trend", "sample"] = "trend" if arguments.trend else "sample"
    return StudyContext(
        load_sales=partial(StudySales.from_table, table, sample),
        values=value_set(arguments.value),
        earlier=value_set(arguments.before) if arguments.before else None,
        dictionary=sample.dictionary,
        standard=standard,
        options=StudyOptions(
            time=time,
            as_of=sample.valuation_date,
            trim=trim,
            default_screens=not arguments.no_default_screens,
        ),
    )


def _study_remarks(arguments: Namespace, sample: SampleDefinition, study: RatioStudy) -> list[str]:
    """Return remarks on the date, the rows left out, the doubtful sales and unknown cells."""
    remarks = []
    if sample.date and not arguments.date:
        remarks.append(f"The sale date is {sample.date}. To use another, add --date COLUMN.")
    remarks += [describe_omissions(study.omissions), *study.screening_remarks()]
    if study.checks.left_out:
        remarks.append("To keep repeated rows and multi-parcel deeds, add --no-default-screens.")
    remarks += study.doubtful_remarks()
    if name := arguments.by or arguments.bands:
        sales = study.pairs.sales.table
        remarks.append(describe_unknown(sales.column(name), sales.row_numbers))
    return remarks


def _grouping_key(arguments: Namespace) -> str:
    if arguments.by or arguments.bands:
        return f"levels:{arguments.by}" if arguments.by else f"bands:{arguments.bands}"
    return "decile" if arguments.deciles else arguments.period or ""


def _print_table(table: ReportTable) -> None:
    columns = table.columns
    lines = [[heading for heading, _ in columns]]
    for row in table.rows_and_total:
        cells = row[: len(columns)]
        texts = [f"{cell.text}: {cell.remark}" if cell.remark else cell.text for cell in cells]
        lines.append(texts)
    print_table(lines, [index for index, (_, is_numeric) in enumerate(columns) if not is_numeric])
    print()


def _write_report(
    arguments: Namespace, table: Table, context: StudyContext, sample: SampleDefinition
) -> None:
    # These are imported here so that the command starts faster without a report.
    from appraisal.reports import (
        FrontMatter,
        SourceFile,
        StudyContent,
        StudySections,
        ratio_study_report,
        write_report_html,
        write_report_workbook,
    )

    file = SourceFile(arguments.file.name, "Sales", len(table), notes=table.remarks())
    front = FrontMatter(subject=file.name, date=dt.date.today(), files=[file])
    sections = StudySections(StudyContent(context), sample, _grouping_key(arguments))
    report = ratio_study_report(front, sections)
    if arguments.report:
        write_atomically(arguments.report, partial(write_report_html, report))
    if arguments.workbook:
        write_atomically(arguments.workbook, partial(write_report_workbook, report))
