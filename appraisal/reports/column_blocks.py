"""The report's table of the columns that a model reads."""

from appraisal import formatting
from appraisal.approaches.protocol import ValuationModel
from appraisal.dictionary.definitions import ColumnDefinition, DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import columns_in
from appraisal.preparation.edits import source_columns
from appraisal.reports.blocks import ReportTable, make_row
from appraisal.tables.numbers import format_plain_number


def columns_table(title: str, model: ValuationModel, current: DataDictionary) -> ReportTable:
    """Describe each column. What counted as unknown is the model's own record, not `current`'s."""
    spec = model.specification
    texts = filter(None, [spec.price, spec.date, spec.weight])
    nodes = [*map(parse_expression, texts), *model.nodes()]
    names = source_columns([name for node in nodes for name in columns_in(node)], spec.edits)
    dictionary = current if current.columns else spec.dictionary
    rows = []
    for name in names:
        definition = dictionary[name]
        unknown = _describe_unknown(spec.dictionary.get(name))
        rows.append(
            make_row(dictionary.label(name), definition.name, str(definition.unit or ""), unknown)
        )
    headings = ("Column", "Name in the file", "Unit", "Counted as unknown")
    return ReportTable(title, headings, rows, "An unknown value is treated as a blank.")


def _describe_unknown(definition: ColumnDefinition | None) -> str:
    """Return the values that are read as blank, as in "Under 1600; over 2100"."""
    if definition is None or not definition.marks_unknown:
        return "Blanks only"
    is_year = definition.meaning is Meaning.YEAR_BUILT
    format_limit = format_plain_number if is_year else formatting.quantity
    parts = [f'"{marker}"' for marker in definition.unknown]
    if definition.minimum is not None:
        parts.append(f"under {format_limit(definition.minimum)}")
    if definition.maximum is not None:
        parts.append(f"over {format_limit(definition.maximum)}")
    text = "; ".join(parts)
    if definition.zero_for:
        text += f", but 0 is real in class {formatting.comma_list(definition.zero_for, 12)}"
    return text[0].upper() + text[1:]
