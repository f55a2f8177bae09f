"""Where a parcels file holds each of a model's columns, and how its cells are read."""

from dataclasses import dataclass

from appraisal import formatting
from appraisal.dictionary.applying import require_conversion
from appraisal.dictionary.definitions import ColumnDefinition
from appraisal.dictionary.meanings import Unit
from appraisal.tables.names import name_key
from appraisal.tables.numbers import format_plain_number


@dataclass(frozen=True)
class ColumnSource:
    """One column, as the file and the model each define it.

    A cell is read by the file's definition, converted to the model's unit, and read by the model's.
    """

    in_file: ColumnDefinition
    in_model: ColumnDefinition

    @property
    def factor(self) -> float:
        """What converts it to the model's unit. Raises AppraisalError if nothing can."""
        units = (self.in_file.unit or Unit.NONE, self.in_model.unit or Unit.NONE)
        return require_conversion(self.in_file.name, *units)

    def describe_match(self) -> str:
        """Return a sentence on its other name or unit, or "" if it has the model's."""
        file, model = self.in_file, self.in_model
        phrases = []
        if name_key(file.name) != name_key(model.name):
            phrases.append(f'stands for the model\'s "{model.name}"')
        if self.factor != 1:
            phrases.append(f"is converted from {file.unit} to {model.unit}, the unit of the sales")
        return f'The column "{file.name}" {", and ".join(phrases)}.' if phrases else ""

    def describe_unknown(self) -> str:
        """Return what counts as unknown, such as "under 10 sq ft; 9999", or "" if nothing does."""
        phrases = [*_unknown_phrases(self.in_file), *_unknown_phrases(self.in_model)]
        return "; ".join(dict.fromkeys(phrases))


def _unknown_phrases(definition: ColumnDefinition) -> list[str]:
    limits = {"under": definition.minimum, "over": definition.maximum}
    phrases = [
        f"{side} {format_plain_number(limit)} {definition.unit or ''}".rstrip()
        for side, limit in limits.items()
        if limit is not None
    ]
    if phrases and definition.zero_for:
        classes = formatting.comma_list(definition.zero_for, len(definition.zero_for))
        phrases[0] += f", except that 0 and 1 are real where the property class is one of {classes}"
    return phrases + [f'"{marker}"' for marker in definition.unknown]
