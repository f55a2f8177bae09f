"""Flag the parcels that a model does not cover, or may not."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from appraisal import formatting
from appraisal.approaches.coverage import Coverage, CoverageCondition, lacks_all
from appraisal.dictionary.applying import is_zero_or_one
from appraisal.formula.conditions import evaluate_condition
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import Flag, FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.tables.levels import UNKNOWN_CODE
from appraisal.tables.names import name_key
from appraisal.tables.table import Table
from appraisal.tables.text import join_text


def flag_unmet_condition(
    condition: CoverageCondition, parcels: Table, make_evaluator: Callable[[Table], Evaluator]
) -> list[Flag]:
    """Flag the parcels that fail a condition. If the file has no class to test, all need review."""
    node = parse_expression(condition.keep)
    names = columns_in(node)
    if missing := [name for name in names if not parcels.find(name)]:
        rows = np.arange(len(parcels) if condition.is_class else 0)
        code = FlagCode.COVERAGE_UNKNOWN
        return [Flag(Severity.WARNING, code, rows, missing[0], condition.description)]
    truth, _ = evaluate_condition(make_evaluator(parcels), node)
    rows = np.flatnonzero(truth != 1 if condition.is_class else truth == 0)
    details = None
    if len(rows) and len(names) == 1:
        cells = parcels.column(names[0]).take(rows).clean_text.fill_null("blank")
        ending = f", and the model is only for {condition.description}"
        details = join_text(f"{names[0]} is ", cells, ending)
    code = FlagCode.NOT_COVERED
    return [Flag(Severity.ERROR, code, rows, names[0], condition.description, details)]


def flag_no_main_characteristics(
    coverage: Coverage, parcels: Table, needed: Sequence[str]
) -> list[Flag]:
    """Flag the parcels with no building, or for a model of land, no lot. It reads `needed`."""
    read = set(map(name_key, needed))
    for names in (coverage.building_columns, coverage.lot_columns):
        if read.isdisjoint(map(name_key, names)):
            continue
        columns = [parcels.column(name) for name in names if parcels.find(name)]
        lacking = lacks_all(columns)
        if len(columns) == 1:  # one blank cell is a gap in the record, and has rules of its own
            lacking &= is_zero_or_one(columns[0].as_written)
        content = " and no ".join(column.name for column in columns)
        code = FlagCode.NO_MAIN_CHARACTERISTICS
        return [Flag(Severity.ERROR, code, np.flatnonzero(lacking), content=content)]
    return []


def flag_other_classes(parcels: Table, name: str, classes: Sequence[str]) -> list[Flag]:
    """Warn of the parcels whose code in that column none of the model's sales had."""
    if not (classes and parcels.find(name)):
        return []
    levels = parcels.column(name).levels()
    rows = np.flatnonzero(levels.positions_in(classes) == UNKNOWN_CODE)
    if not len(rows):
        return []
    labels = pa.array(levels.labels, pa.string()).take(levels.codes[rows])
    sold = formatting.comma_list(classes)
    details = join_text(f'{name} is "', labels, f"\", but the model's sales were only {sold}")
    return [Flag(Severity.WARNING, FlagCode.OTHER_CLASS, rows, name, sold, details)]
