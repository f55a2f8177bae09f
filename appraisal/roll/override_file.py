"""Read a file of overrides: a parcel id, a value and perhaps a reason in each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.arrays import BoolArray, FloatArray, IntArray, TextArray
from appraisal.errors import AmbiguousError, AppraisalError
from appraisal.formula.identity import read_parcel_ids, strip_leading_zeros
from appraisal.formula.syntax import quote_column
from appraisal.roll.ledger import Ledger, LedgerRevision
from appraisal.roll.overrides import OVERRIDE_SCHEMA, has_id
from appraisal.roll.plan import ROW_COLUMN, IdKind, RollPlan
from appraisal.roll.valuation import OpenRoll
from appraisal.tables.column import Column
from appraisal.tables.table import Table
from appraisal.tables.text import factorize_text, join_text, match_regex
from appraisal.valuation.amounts import MAX_VALUE
from appraisal.valuation.cells import parse_cells
from appraisal.valuation.ids import is_repeated

MAX_REASON_LENGTH = 500
_ID_NAMES = ("parcel", "parcel id", "id")
_VALUE_NAMES = ("value", "new value", "override", "override value")
_REASON_NAME = "reason"
_MAX_CHOICES = 30
_MAX_LISTED = 6
_PROBLEM_SCHEMA = pa.schema(
    {"row": pa.int64(), "parcel": pa.string(), "value": pa.string(), "problem": pa.string()}
)


@dataclass(frozen=True)
class OverrideFile:
    """A file's overrides. If it has any problem it has none, so that it is never half applied."""

    overrides: pa.Table  # a row for each parcel: OVERRIDE_SCHEMA's columns, and `reason`
    problems: pa.Table  # the file's row, its id and value as written, and what is wrong
    columns: list[str]  # those that were read
    notes: list[str]


def read_overrides(
    file: Table, roll: OpenRoll, id_column: str = "", value_column: str = ""
) -> OverrideFile:
    """Match the file's rows with the roll's parcels, and check every value.

    Raises AmbiguousError, with the name of one of the last two arguments, if it must be told.
    """
    if not len(file):
        raise AppraisalError("The file has no rows. It needs a parcel id and a value in each.")
    id_names = [id_column] if id_column else _find_id_columns(file, roll.plan)
    reason_name = file.find(_REASON_NAME)
    others = [name for name in file.names if name not in (*id_names, reason_name)]
    values = file.column(value_column or _find_value_column(file, others))
    amounts = _read_amounts(values)
    reasons = file.column(reason_name).text if reason_name else pa.nulls(len(file), pa.string())
    written_ids = _read_ids(file, id_names, roll.plan)
    parcels, id_problems = _match_ids(written_ids, roll.ledger)
    codes, distinct_parcels = factorize_text(parcels)

    is_long = np.asarray(pc.utf8_length(reasons).fill_null(0)) > MAX_REASON_LENGTH
    row_problems = [
        id_problems,
        _value_problems(values, amounts),
        _where(_disagree(codes, amounts), "The parcel is in another row with a different value."),
        _where(is_long, f"The reason is over {MAX_REASON_LENGTH} characters. Shorten it."),
    ]
    cells = [file.row_numbers.astype(np.int64), written_ids, values.text]
    tables = [
        pa.table([*cells, messages], schema=_PROBLEM_SCHEMA).filter(messages.is_valid())
        for messages in row_problems
    ]
    problems = pa.concat_tables([*tables, _set_aside_problems(file, roll.ledger)]).sort_by("row")

    rows = np.empty(0, np.int64) if len(problems) else _choose_rows(codes, reasons)
    overrides = pa.table(
        [parcels.take(rows), pa.repeat("value", len(rows)), amounts[rows], reasons.take(rows)],
        schema=OVERRIDE_SCHEMA.append(pa.field("reason", pa.string())),
    )
    notes = file.remarks()
    if len(restored := parcels.filter(pc.not_equal(parcels, written_ids))):
        count = formatting.pluralize(len(restored), "row")
        listed = formatting.comma_list(restored[:_MAX_LISTED].to_pylist(), total=len(restored))
        notes.append(f"In {count} the id had lost its leading zeros, and was read as {listed}.")
    if len(overrides) and (repeats := len(file) - len(distinct_parcels)):
        count = formatting.pluralize(repeats, "row")
        notes.append(f"Left out, for repeating another row's parcel and value: {count}.")
    columns = [*id_names, values.name, *filter(None, [reason_name])]
    return OverrideFile(overrides, problems, columns, notes)


def override_effects(revision: LedgerRevision, parcels: TextArray) -> pa.Table:
    """Return the effects on these parcels, without the related rows that were only rechecked."""
    effects = revision.effects
    has_value = pc.or_(effects["before"].is_valid(), effects["after"].is_valid())
    is_named = pc.and_(pc.is_in(effects["parcel"], parcels), has_value)
    moved = pc.not_equal(effects["before"].fill_null(-1), effects["after"].fill_null(-1))
    return effects.filter(pc.or_(is_named, moved))


def count_earlier_overrides(ledger: Ledger, overrides: pa.Table) -> tuple[int, int]:
    """Count the parcels already overridden: to the same value as in `overrides`, and to another."""
    is_set = ~np.isnan(ledger.floats("fixed"))
    positions = pc.index_in(overrides["parcel"], ledger.column("parcel").filter(is_set))
    earlier = ledger.column("fixed").filter(is_set).take(positions)
    same = pc.sum(pc.equal(earlier, overrides["amount"])).as_py() or 0
    return same, len(earlier) - earlier.null_count - same


def _find_id_columns(file: Table, plan: RollPlan) -> list[str]:
    """Return the columns of the id's parts, or else the one column that has the whole id."""
    parts = [file.find(name) or "" for name in plan.roles.id or [ROW_COLUMN]]
    if all(parts):
        return parts
    named = _find_columns(file, _ID_NAMES)
    if len(named) == 1 and plan.has_parcel_id:
        return named
    raise _ask(f"Which column has the {plan.id_kind}?", "id_column", file.names)


def _find_value_column(file: Table, others: list[str]) -> str:
    if not others:
        raise AppraisalError('The file has no column of values. Add one, named "value".')
    candidates = [name for name in _find_columns(file, _VALUE_NAMES) if name in others] or others
    if len(candidates) == 1:
        return candidates[0]
    raise _ask("Which column has the new values?", "value_column", candidates)


def _find_columns(file: Table, names: Sequence[str]) -> list[str]:
    return list(filter(None, map(file.find, names)))


def _ask(question: str, option: str, names: Sequence[str]) -> AppraisalError:
    if len(names) > _MAX_CHOICES:
        return AppraisalError(f"{question} Save the file with only the id, value and reason.")
    return AmbiguousError(question, option, {name: name for name in names})


def _read_ids(file: Table, names: list[str], plan: RollPlan) -> TextArray:
    """Return each row's id in the form that the ledger has, or null for a blank one."""
    if plan.id_kind is IdKind.ROW:
        return pc.binary_join_element_wise("Row", file.column(names[0]).clean_text, " ")
    ids = read_parcel_ids(file, [quote_column(name) for name in names])
    return pc.if_else(has_id(ids), ids, None)


def _read_amounts(values: Column) -> FloatArray:
    if values.kind == "number":
        return values.numbers()
    # One bad cell in a short file makes the whole column text, and the others are still numbers.
    return parse_cells(Column(values.name, "number", np.empty(0)), values.text).numbers()


def _match_ids(ids: TextArray, ledger: Ledger) -> tuple[TextArray, TextArray]:
    """Return each row's parcel in the roll, and for a row that has none, the problem.

    An id that lost its leading zeros in a spreadsheet matches if only one parcel could be meant.
    """
    roll_ids = ledger.column("parcel")
    parcels = pc.if_else(pc.is_in(ids, roll_ids.filter(pc.is_in(roll_ids, ids))), ids, None)
    if not parcels.null_count:
        return parcels, pa.nulls(len(ids), pa.string())
    roll_ids = roll_ids.unique()
    roll_keys = strip_leading_zeros(roll_ids)
    is_unique = ~is_repeated(roll_keys)
    restored = roll_ids.filter(is_unique).take(pc.index_in(ids, roll_keys.filter(is_unique)))
    parcels = pc.coalesce(parcels, restored)
    keys = pc.utf8_upper(strip_leading_zeros(ids))
    similar = roll_ids.take(pc.index_in(keys, pc.utf8_upper(roll_keys)))
    suggestions = join_text("No parcel has this id. Did you mean ", similar, "?")
    problems = pc.coalesce(
        _where(np.asarray(ids.is_null()), "The id is blank."),
        _where(
            match_regex(ids, r"^\d(\.\d+)?[eE]\+\d+$"),
            "A spreadsheet has shortened this id. Format the column as text, and enter it again.",
        ),
        pc.if_else(similar.is_valid(), suggestions, "No parcel has this id."),
    )
    return parcels, pc.if_else(parcels.is_null(), problems, None)


def _value_problems(values: Column, amounts: FloatArray) -> TextArray:
    return pc.coalesce(
        _where(np.asarray(values.text.is_null()), "The value is blank."),
        _where(np.isnan(amounts), "The value is not a number."),
        _where(amounts == 0, "The value is zero. It must be at least $1."),
        _where(amounts < 0, "The value is negative."),
        _where(amounts >= MAX_VALUE, "The value is too large."),
        _where(amounts != np.floor(amounts), "The value has cents. Round it to whole dollars."),
    )


def _disagree(codes: IntArray, amounts: FloatArray) -> BoolArray:
    """Return the rows whose parcel has more than one value."""
    is_usable = (codes >= 0) & ~np.isnan(amounts)
    least, most = np.full(len(codes), np.inf), np.full(len(codes), -np.inf)
    np.minimum.at(least, codes[is_usable], amounts[is_usable])
    np.maximum.at(most, codes[is_usable], amounts[is_usable])
    return np.asarray(is_usable & (least < most)[codes])


def _set_aside_problems(file: Table, ledger: Ledger) -> pa.Table:
    """Report the broken rows, and any that the reader took for a note but that name a parcel."""
    cells = pa.array([cell for row in file.set_aside for cell in row.cells if cell], pa.string())
    roll_ids = ledger.column("parcel")
    named = set(roll_ids.filter(pc.is_in(roll_ids, cells)).to_pylist()) if len(cells) else set()
    problems = []
    for row in file.set_aside:
        parcel = next((cell for cell in row.cells[:1] if cell in named), None)
        if row.broken or parcel:
            problems.append({"row": row.row, "parcel": parcel, "problem": f"It {row.reason}."})
    return pa.Table.from_pylist(problems, _PROBLEM_SCHEMA)


def _choose_rows(codes: IntArray, reasons: TextArray) -> IntArray:
    """Return each parcel's first row, or its first with a reason, in the file's order."""
    order = np.argsort(np.asarray(reasons.is_null()), kind="stable")
    _, first = np.unique(codes[order], return_index=True)
    return np.sort(order[first])


def _where(mask: BoolArray, message: str) -> TextArray:
    return pc.if_else(mask, message, None)
