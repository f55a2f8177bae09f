"""Which of some properties are most like a subject."""

import re
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from appraisal.arrays import FloatArray, IntArray
from appraisal.evidence.adjustments import adjust, characteristics
from appraisal.formula.syntax import Name
from appraisal.formula.terms import parse_term
from appraisal.geo.degrees import MILES_A_DEGREE, in_degrees, stretch_at
from appraisal.tables.column import Column, stacked
from appraisal.tables.names import best_named, name_key, suggests
from appraisal.tables.table import Table
from appraisal.tables.text import joined
from appraisal.valuation.appraiser import Appraisal

SHORT_LIST = 30
_MOST_WEIGHED = 5_000  # of the nearest
# What it costs, as a share of the value, to be as far as the 30th nearest, and to be a year old.
_FOR_DISTANCE, _FOR_A_YEAR = 0.06, 0.03
_ADDRESS = (
    r"(site|situs|prop(erty)?)?addr(ess)?1?|situs",
    r"st(reet)?(number|num|no)",
    r"st(reet)?name|street",
)


def offsets(x: FloatArray, y: FloatArray, origin: tuple[float, float]) -> FloatArray:
    """East and north of the origin: in miles, or in the units of projected coordinates."""
    scale = MILES_A_DEGREE if in_degrees(*origin) else 1
    return np.array([(x - origin[0]) / stretch_at(*origin), y - origin[1]]) * scale


def is_category(appraisal: Appraisal, column: Column) -> bool:
    shapes = map(parse_term, appraisal.model.specification.terms)
    named = {name_key(shape.by.name) for shape in shapes if isinstance(shape.by, Name)}
    return (
        column.kind != "number" or name_key(column.name) in named or suggests(column.name, "code")
    )


def size_column(names: list[str], table: Table) -> str | None:
    """Which of those columns seems to be the building's floor area."""
    numbers = [name for name in names if table.column(name).kind == "number"]
    built = [name for name in numbers if not suggests(name, "land")]
    found = (best_named(built, meaning) for meaning in ("floor area", "living area"))
    return next(filter(None, found), None)


@lru_cache(maxsize=16)
def address_columns(names: tuple[str, ...]) -> list[str]:
    """A whole address, or else a street's number and name."""
    whole, *parts = (
        [name for name in names if re.fullmatch(pattern, name_key(name))][:1]
        for pattern in _ADDRESS
    )
    return whole or [name for part in parts for name in part]


def addresses(table: Table) -> list[str]:
    """Empty where the file does not seem to have one."""
    if not (parts := [table.column(name).text for name in address_columns(table.names)]):
        return [""] * len(table)
    return list(pc.utf8_trim_whitespace(joined(*parts, between=" ")).to_pylist())


def most_alike(
    appraisal: Appraisal,
    others: Table,
    subject: Table,
    distances: FloatArray,
    years: FloatArray | float = 0,
    prices: FloatArray | float = np.inf,
) -> IntArray:
    """A short list by plain likeness, ranked by how little the model must adjust each.

    A property whose `years` is NaN is never listed, nor one whose price would adjust to nothing.
    """
    years, prices = (np.broadcast_to(each, len(others)) for each in (years, prices))
    if np.isfinite(distances).sum() > _MOST_WEIGHED:
        near = np.sort(np.argpartition(distances, _MOST_WEIGHED)[:_MOST_WEIGHED])
        about = distances[near], years[near], prices[near]
        return near[most_alike(appraisal, others.take(near), subject, *about)]
    known = np.sort(distances[~np.isnan(distances)])
    reach = max(known[:SHORT_LIST][-1], 1e-6) if len(known) else 1
    far = np.nan_to_num(np.log2(1 + distances / reach), nan=3 if len(known) else 0)
    apart = _FOR_DISTANCE * far + _FOR_A_YEAR * years
    gaps = [_gaps(appraisal, others, subject, name) for name in characteristics(appraisal)]
    rough = apart + 0.4 * sum(gaps) / max(len(gaps), 1)
    eligible = np.flatnonzero(~np.isnan(rough))
    if len(eligible) > SHORT_LIST:
        eligible = eligible[np.argpartition(rough[eligible], SHORT_LIST)[:SHORT_LIST]]
    if not len(short := np.sort(eligible)):
        return short
    found = adjust(appraisal, others.take(short), subject)
    gross = np.abs(found.amounts).sum(axis=1) / np.where(found.start > 0, found.start, np.nan)
    score = gross + apart[short] + 0.1 * rough[short]
    score[prices[short] + found.amounts.sum(axis=1) <= 0] = np.nan
    return short[np.argsort(score, kind="stable")[: np.isfinite(score).sum()]]


def _gaps(appraisal: Appraisal, others: Table, subject: Table, name: str) -> FloatArray:
    """In standard deviations. Another level, or a blank, counts as one."""
    column, own = others.column(name), subject.column(name)
    if is_category(appraisal, column):
        codes = stacked([column, own]).levels().codes
        return np.asarray(codes[:-1] != codes[-1], np.float64)
    values = column.values[~np.isnan(column.values)]
    spread = (values.std() if len(values) else 0) or 1
    return np.asarray(
        np.nan_to_num(np.abs(column.values - own.values[0]) / spread, nan=1).clip(0, 4)
    )
