"""Texts in a condition that no row has, which are usually misspelt."""

from appraisal import formatting
from appraisal.formula.syntax import Call, Name, Node, Text, walk
from appraisal.tables.table import Table

_MOST_LEVELS = 1_000


def unmatched_texts(node: Node, table: Table) -> list[str]:
    cautions = []
    for part in walk(node):
        match part:
            case Call("=" | "<>" | "in", (Name(name), *members)):
                texts = [member.value for member in members if isinstance(member, Text)]
                if not texts or (column := table.column(name)).kind == "date":
                    continue
                levels = column.levels()
                for text in texts:
                    if not (levels.positions_in([text]) >= 0).any():
                        hint = formatting.did_you_mean(text, levels.labels[:_MOST_LEVELS])
                        cautions.append(f'No row has "{text}" in {column.name}.{hint}')
    return cautions
