"""A data dictionary, as plain data: a definition for each column."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar, Self

from appraisal import formatting, versions
from appraisal.dictionary.meanings import ROLES, Meaning, Unit
from appraisal.dictionary.names import likeliest_meaning, unit_in_name
from appraisal.dictionary.roles import ROLE_FIELDS, Roles
from appraisal.dictionary.words import label_from_name
from appraisal.errors import AppraisalError
from appraisal.serialization import stored_as
from appraisal.tables.levels import normalize_label
from appraisal.tables.names import name_key

MAX_LABEL_LENGTH = 100
MAX_MARKERS = 50
# These roles make better labels than most offices' names for them.
_LABELED_BY_ROLE = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.VALIDITY,
    Meaning.PRIOR_VALUE,
    Meaning.PRIOR_LAND,
    Meaning.PRIOR_IMPROVEMENTS,
    Meaning.LIVING_AREA,
    Meaning.LOT_SIZE,
    Meaning.YEAR_BUILT,
)


@dataclass(frozen=True, kw_only=True)
class ColumnDefinition:
    """What one column holds, and how to read it. Suggesting a dictionary fills in any None."""

    name: str
    meaning: Meaning = Meaning.CHARACTERISTIC
    id_part: int = 0  # its place in the parcel id, from 1. A map page can be one and a district.
    label: str = ""  # empty for the one that its role or name gives
    unit: Unit | None = None
    is_code: Annotated[bool | None, stored_as("code")] = None  # false for a quantity
    # A number outside these limits is unknown, and so is a cell that holds one of the markers.
    minimum: Annotated[float | None, stored_as("least")] = None
    maximum: Annotated[float | None, stored_as("most")] = None
    unknown: tuple[str, ...] = ()
    # The property classes in which 0 is real, such as condominiums for the lot size.
    zero_for: tuple[str, ...] = ()
    levels: dict[str, str] = field(default_factory=dict)  # a label for each code
    doubt: str = ""  # why someone should check the suggestion

    def __post_init__(self) -> None:
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise AppraisalError(f"{self.name}: The lower limit is above the upper one.")
        if len(self.label) > MAX_LABEL_LENGTH:
            raise AppraisalError(f"{self.name}: A label can have {MAX_LABEL_LENGTH} characters.")
        if len(self.unknown) > MAX_MARKERS:
            raise AppraisalError(f"{self.name}: There can be {MAX_MARKERS} markers for unknown.")

    @property
    def marks_unknown(self) -> bool:
        return bool(self.unknown) or self.minimum is not None or self.maximum is not None

    def level_label(self, level: str) -> str:
        """Return the label of one of its codes, or else the code."""
        return self._labels_by_key.get(_level_key(level), level)

    @cached_property
    def _labels_by_key(self) -> dict[str, str]:
        return {_level_key(level): label for level, label in self.levels.items()}

    def with_meaning(self, meaning: Meaning) -> Self:
        """Return it with another meaning, and without what followed from the old one."""
        if meaning is self.meaning:
            return self
        return type(self)(
            name=self.name,
            meaning=meaning,
            id_part=self.id_part,
            label=self.label,
            levels=self.levels,
        )


def _level_key(level: str) -> str:
    """Return a key that ignores leading zeros, which code tables often lose in a spreadsheet."""
    return normalize_label(level).lstrip("0")


@dataclass(frozen=True)
class DataDictionary:
    """The definitions of some or all of a file's columns."""

    columns: tuple[ColumnDefinition, ...] = ()
    FORMAT: ClassVar = versions.DICTIONARY

    def __post_init__(self) -> None:
        for name, count in Counter(column.name for column in self.columns).items():
            if count > 1:
                raise AppraisalError(f"The dictionary defines {name} twice. Remove one.")
        for role in ROLES:
            if len(names := self.find_all(role)) > 1:
                listed = formatting.comma_list(names)
                raise AppraisalError(f"Only one column can be the {role}, but {listed} are.")

    @cached_property
    def _by_name(self) -> dict[str, ColumnDefinition]:
        by_key = {name_key(column.name): column for column in self.columns}
        return by_key | {column.name: column for column in self.columns}

    def get(self, name: str) -> ColumnDefinition | None:
        """Return a column's definition, whatever the case and spacing of `name`, or None."""
        return self._by_name.get(name) or self._by_name.get(name_key(name))

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> ColumnDefinition:
        """Return a column's definition. One that has none, as if computed, goes by its name."""
        if definition := self.get(name):
            return definition
        meaning = likeliest_meaning(name)
        if meaning in ROLES and self.find(meaning):
            meaning = ROLES[meaning]
        return ColumnDefinition(name=name, meaning=meaning, unit=unit_in_name(name))

    def find(self, meaning: Meaning) -> str | None:
        """Return the name of the first column with this meaning, or None."""
        return next(iter(self.find_all(meaning)), None)

    def find_all(self, meanings: Meaning | Collection[Meaning]) -> list[str]:
        """Return the names of the columns with a meaning, or with any of several."""
        wanted = [meanings] if isinstance(meanings, Meaning) else meanings
        return [column.name for column in self.columns if column.meaning in wanted]

    @cached_property
    def roles(self) -> Roles:
        parts = [column for column in self.columns if column.id_part]
        ids = [column.name for column in sorted(parts, key=lambda column: column.id_part)]
        names = {role: self.find(meaning) or "" for role, meaning in ROLE_FIELDS.items()}
        return Roles(id=tuple(ids or self.find_all(Meaning.PARCEL_ID)), **names)

    @property
    def address_columns(self) -> list[str]:
        """The columns that make up the address, in the order in which it is written."""
        if not self.find(Meaning.ADDRESS):
            return []
        parts = (Meaning.HOUSE_NUMBER, Meaning.ADDRESS, Meaning.APARTMENT)
        return [name for part in parts for name in self.find_all(part)]

    def label(self, name: str) -> str:
        """Return what to call a column. No two of the dictionary's columns get the same label."""
        definition = self.get(name)
        if definition:
            return self._labels[definition.name]
        label = label_from_name(name)
        return name if label in self._labels.values() else label

    def label_with_unit(self, name: str) -> str:
        """Return a label for an axis or a heading, such as "Lot size (acres)"."""
        label, unit = self.label(name), self[name].unit
        is_evident = not unit or unit is Unit.DOLLARS or unit in label.casefold()
        return label if is_evident else f"{label} ({unit})"

    @cached_property
    def _labels(self) -> dict[str, str]:
        labels = {}
        taken: set[str] = set()
        # A label that was typed, and then a role's, goes before one made from a name.
        for column in sorted(self.columns, key=lambda c: (not c.label, c.meaning not in ROLES)):
            by_role = column.meaning.label if column.meaning in _LABELED_BY_ROLE else ""
            label = column.label or by_role or label_from_name(column.name)
            if label in taken:
                label = f"{label} ({column.name})"
            labels[column.name] = label
            taken.add(label)
        return labels

    def updated(self, definitions: Iterable[ColumnDefinition]) -> Self:
        """Return it with definitions added or replaced. They take their roles from any others."""
        new = type(self)(tuple(definitions))
        columns = []
        for column in self.columns:
            if replacement := new.get(column.name):
                column = replacement
            else:
                if column.meaning in ROLES and new.find(column.meaning):
                    column = column.with_meaning(ROLES[column.meaning])
                if new.roles.id:
                    column = _outside_id(column)
            columns.append(column)
        columns += [column for column in new.columns if column.name not in self]
        return type(self)(
            tuple(dict(zip([c.name for c in columns], columns, strict=True)).values())
        )

    def with_role(self, role: Meaning, name: str | None) -> Self:
        """Return it with a role given to one column, or to none."""
        if name:
            definition = self.get(name) or ColumnDefinition(name=name)
            return self.updated([replace(definition.with_meaning(role), id_part=0)]).with_id(
                self.roles.id
            )
        return self.updated(self[old].with_meaning(ROLES[role]) for old in self.find_all(role))

    def with_id(self, names: Sequence[str]) -> Self:
        """Return it with these columns as the parts of the parcel id. With none, rows stand in."""
        parts = []
        for number, name in enumerate(names, 1):
            part = self.get(name) or ColumnDefinition(name=name, meaning=Meaning.PARCEL_ID)
            keeps_meaning = part.meaning in ROLES or part.meaning is Meaning.DISTRICT
            part = part if keeps_meaning else part.with_meaning(Meaning.PARCEL_ID)
            parts.append(replace(part, id_part=number))
        return type(self)(tuple(map(_outside_id, self.columns))).updated(parts)

    def with_roles(self, roles: Roles) -> Self:
        dictionary = self
        # In reverse, so that a column in two roles keeps the more important one.
        for role, meaning in reversed(ROLE_FIELDS.items()):
            dictionary = dictionary.with_role(meaning, getattr(roles, role))
        return dictionary.with_id(roles.id)

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """Return it for a table with some columns renamed. The mapping's keys are the old names."""
        return type(self)(
            tuple(replace(c, name=new_names.get(c.name, c.name)) for c in self.columns)
        )

    def without_doubts(self) -> Self:
        return type(self)(tuple(replace(column, doubt="") for column in self.columns))


NO_DICTIONARY = DataDictionary()


def _outside_id(column: ColumnDefinition) -> ColumnDefinition:
    if column.meaning is Meaning.PARCEL_ID:
        column = column.with_meaning(Meaning.IDENTIFIER)
    return replace(column, id_part=0) if column.id_part else column
