"""Catch misspelled levels in a condition."""

from appraisal import formatting
from appraisal.formula.syntax import Call, Name, Node, String, walk
from appraisal.tables.table import Table

_MAX_LEVELS_TO_SEARCH = 1_000


def misspelling_warnings(node: Node, table: Table) -> list[str]:
    """Return a warning for each string that is compared with a column, but is in no row of it."""
    warnings = []
    for call in walk(node):
        match call:
            case Call("=" | "<>" | "in", (Name(name), *members)):
                texts = [member.value for member in members if isinstance(member, String)]
                if not texts or (column := table.column(name)).kind == "date":
                    continue
                levels = column.levels()
                for text in texts:
                    if not (levels.positions_in([text]) >= 0).any():
                        hint = formatting.did_you_mean(text, levels.labels[:_MAX_LEVELS_TO_SEARCH])
                        warnings.append(f'No row has "{text}" in {column.name}.{hint}')
    return warnings
