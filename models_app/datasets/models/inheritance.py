"""Carry a confirmed dictionary to a file's next version, and into appends and joins."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from appraisal.dictionary import (
    CHARACTERISTICS,
    NO_DICTIONARY,
    ROLES,
    ColumnDefinition,
    DataDictionary,
    Meaning,
    Unit,
    check_units,
    suggest_dictionary,
)
from appraisal.errors import AppraisalError
from appraisal.preparation import AppendPlan, appended_dictionary, joined_dictionary
from appraisal.serialization import from_data
from appraisal.tables import Table

if TYPE_CHECKING:
    from models_app.datasets.models.dataset import Dataset


@dataclass(frozen=True)
class LostRole:
    """A role, or the parcel id, whose column is not in the new version."""

    role: Meaning
    column: str
    successor: str | None = None

    def describe(self) -> str:
        gone = f"{self.column}, which was the {self.role}, is no longer in the file."
        return f"{gone} {self.successor} looks like its replacement." if self.successor else gone


@dataclass(frozen=True)
class SuggestedDictionary:
    """A dataset's dictionary before anyone confirms it, and how it differs from the last one."""

    dictionary: DataDictionary
    new_columns: tuple[str, ...] = ()
    lost_roles: tuple[LostRole, ...] = ()
    unit_change: str = ""  # a sentence, if the lot size seems to be in another unit


def last_described_version(dataset: "Dataset") -> "Dataset | None":
    """Return the nearest earlier version that has a stored dictionary or roles."""
    earlier = dataset.previous
    while earlier and not (earlier.is_described and earlier.parquet):
        earlier = earlier.previous
    return earlier


def inheritance_key(dataset: "Dataset") -> object:
    """Return all that a dataset's dictionary depends on, for a cache key."""
    if dataset.is_described:
        return dataset.parquet.name, dataset.description_key
    ancestors = filter(None, [last_described_version(dataset), *dataset.sources])
    return dataset.parquet.name, [inheritance_key(ancestor) for ancestor in ancestors]


def inherit_dictionary(dataset: "Dataset", earlier: "Dataset | None") -> SuggestedDictionary:
    """Return what an earlier version and the sources say of the columns. The rest is suggested."""
    with dataset.table() as table:
        from_sources = _from_sources(dataset, table)
        if earlier is None:
            return SuggestedDictionary(_complete(table, from_sources))
        old = earlier.dictionary_with_doubts.renamed(_new_names(earlier, dataset))
        kept = _follow_source_units(_still_defined(old, earlier, dataset, table), earlier, dataset)
        dictionary = _complete(table, from_sources.updated(kept.columns))
        dictionary, unit_change = _check_lot_unit(dictionary, table, earlier)
    new = [name for name in table.names if name not in old]
    lost_roles = _find_lost_roles(old, dictionary, table, new)
    doubts = {
        name: f"It is new since {earlier}. {dictionary[name].doubt}".strip()
        for name in new
        if name not in from_sources
    }
    doubts |= {lost.successor: lost.describe() for lost in lost_roles if lost.successor}
    columns = tuple(replace(c, doubt=doubts.get(c.name, c.doubt)) for c in dictionary.columns)
    return SuggestedDictionary(DataDictionary(columns), tuple(new), lost_roles, unit_change)


def _complete(table: Table, known: DataDictionary) -> DataDictionary:
    """Suggest what is not known. A known sale year is not displaced by a new column of dates."""
    dictionary = suggest_dictionary(table, known)
    if dictionary.roles.date and dictionary.roles.year:
        unwanted = [Meaning.SALE_YEAR, Meaning.SALE_MONTH]
        for role in unwanted if known.roles.date else [Meaning.SALE_DATE]:
            dictionary = dictionary.with_role(role, None)
    return dictionary


def _new_names(earlier: "Dataset", dataset: "Dataset") -> dict[str, str]:
    """Return the later name of each column that import settings have renamed in between."""
    renames: dict[str, str] = {}
    for old_source, source in zip(earlier.sources, dataset.sources, strict=False):
        renames |= _new_names(old_source, source)
    old_names, names = earlier.options.names, dataset.options.names
    renames |= {old_names.get(name, name): names.get(name, name) for name in old_names | names}
    present = {column.name for column in dataset.profile.columns}
    renames = {old: new for old, new in renames.items() if new in present}
    staying = {column.name for column in earlier.profile.columns} - renames.keys()
    return {old: new for old, new in renames.items() if new not in staying}


def _still_defined(
    old: DataDictionary, earlier: "Dataset", dataset: "Dataset", table: Table
) -> DataDictionary:
    """Return the earlier definitions that apply to the table."""
    types, old_types = dataset.options.types, earlier.options.types
    retyped = [dataset.options.names.get(n, n) for n in types if types[n] != old_types.get(n)]
    has_whole_id = all(map(table.find, old.roles.id))
    kept = []
    for column in old.columns:
        name = table.find(column.name)
        if name is None or (column.meaning is Meaning.PARCEL_ID and not has_whole_id):
            continue
        if name in retyped:  # or the old definition would undo the import settings
            column = replace(column, is_code=None, unit=None, minimum=None, maximum=None)
        kept.append(replace(column, name=name, id_part=column.id_part if has_whole_id else 0))
    return DataDictionary(tuple(kept))


def _find_lost_roles(
    old: DataDictionary, dictionary: DataDictionary, table: Table, new: list[str]
) -> tuple[LostRole, ...]:
    lost = []
    for column in old.columns:
        if table.find(column.name):
            continue
        if column.name in old.roles.id:
            successor = next((name for name in dictionary.roles.id if name in new), None)
            lost.append(LostRole(Meaning.PARCEL_ID, column.name, successor))
        elif column.meaning in ROLES:
            lost.append(LostRole(column.meaning, column.name, dictionary.find(column.meaning)))
    return tuple(lost)


def _in_unit(definition: ColumnDefinition, unit: Unit | None) -> ColumnDefinition:
    """Return it in another unit, without the limits that were in the old one."""
    return replace(definition, unit=unit, minimum=None, maximum=None)


def _check_lot_unit(
    dictionary: DataDictionary, table: Table, earlier: "Dataset"
) -> tuple[DataDictionary, str]:
    """Suggest the lot size's unit afresh if its numbers no longer bear out the inherited one."""
    name = dictionary.find(Meaning.LOT_SIZE)
    if not name or _units_look_right(table, dictionary):
        return dictionary, ""
    with earlier.table() as earlier_table:
        if not _units_look_right(earlier_table, earlier.dictionary):
            return dictionary, ""  # it looked as odd when someone confirmed it
    inherited = dictionary[name]
    lot = suggest_dictionary(table, DataDictionary((_in_unit(inherited, None),)), only=())[name]
    change = f"{name} was in {inherited.unit}, but its numbers now look like {lot.unit}."
    return dictionary.updated([replace(lot, doubt=change)]), change


def _units_look_right(table: Table, dictionary: DataDictionary) -> bool:
    try:
        check_units(table, NO_DICTIONARY, dictionary)
    except AppraisalError:
        return False
    return True


def _follow_source_units(
    kept: DataDictionary, earlier: "Dataset", dataset: "Dataset"
) -> DataDictionary:
    """Give a rebuilt table any unit in which a source's new version differs from its old one."""
    before, after = _source_units(earlier), _source_units(dataset)
    columns = []
    for column in kept.columns:
        old_unit, unit = before.get(column.name), after.get(column.name)
        if old_unit and unit and old_unit != unit and column.unit != unit:
            doubt = f"It was in {old_unit}, but its source now has it in {unit}."
            column = replace(_in_unit(column, unit), doubt=doubt)
        columns.append(column)
    return DataDictionary(tuple(columns))


def _source_units(dataset: "Dataset") -> dict[str, Unit | None]:
    if not dataset.recipe:
        return {}
    with dataset.table() as table:
        combined = _combined(dataset, table, [source.dictionary for source in dataset.sources])
    return {column.name: column.unit for column in combined.columns}


def _has_confirmed_ancestry(dataset: "Dataset") -> bool:
    if dataset.is_described or last_described_version(dataset):
        return True
    return any(map(_has_confirmed_ancestry, dataset.sources))


def _from_sources(dataset: "Dataset", table: Table) -> DataDictionary:
    """Return the confirmed sources' definitions. Mere guesses are better made on the whole."""
    dictionaries = [
        source.dictionary if _has_confirmed_ancestry(source) else NO_DICTIONARY
        for source in dataset.sources
    ]
    if not any(dictionary.columns for dictionary in dictionaries):
        return NO_DICTIONARY
    if "join" in (dataset.recipe or {}) and not dictionaries[0].columns:
        return _from_joined_file(dataset, table)
    # An append converts a quantity to its last file's unit, whether or not that is confirmed.
    units = _source_units(dataset)
    return DataDictionary(
        tuple(
            _in_unit(c, units[c.name]) if c.unit and units.get(c.name) not in (None, c.unit) else c
            for c in _combined(dataset, table, dictionaries).columns
        )
    )


def _from_joined_file(dataset: "Dataset", table: Table) -> DataDictionary:
    """Return the definitions from a confirmed file that is joined to an unconfirmed one."""
    main, other = (source.dictionary for source in dataset.sources)
    # The main file's guesses must not take a role such as the neighborhood from a confirmed column.
    without_roles = tuple(
        ColumnDefinition(name=column.name) if column.meaning in CHARACTERISTICS else column
        for column in main.columns
    )
    joined = _combined(dataset, table, [DataDictionary(without_roles), other])
    known = DataDictionary(tuple(column for column in joined.columns if column.name not in main))
    shares_id = other.roles.id and all(name in main for name in other.roles.id)
    return known.with_id(other.roles.id) if shares_id else known


def _combined(
    dataset: "Dataset", table: Table, dictionaries: list[DataDictionary]
) -> DataDictionary:
    recipe = dataset.recipe or {}
    if "join" in recipe:
        return joined_dictionary(table, dictionaries[0], dictionaries[1], recipe["other"])
    with ExitStack() as stack:
        files = [(source.name, stack.enter_context(source.table())) for source in dataset.sources]
        return appended_dictionary(files, from_data(AppendPlan, recipe["append"]), dictionaries)
