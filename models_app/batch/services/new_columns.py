"""Give a revaluation's new file its dictionary. No one confirms it, so no guess may be used."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from appraisal import formatting
from appraisal.dictionary import ROLES, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula import columns_in, parse_term
from appraisal.preparation import source_columns
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.inheritance import inherit_dictionary
from models_app.datasets.services.dictionary import SALE_ROLES
from models_app.rolls.models.roll import Roll

_MAX_CODES_NAMED = 5
_ADVICE = (
    "Export the file as before, or upload it under Data as a new version, confirm its columns, "
    "and make the roll from there."
)


def follow_dictionary(new: Dataset, old: Dataset, roll: Roll) -> list[str]:
    """Give `new` the dictionary of `old`, and return remarks. Refuse what could change a value."""
    suggested = inherit_dictionary(new, old)
    if suggested.unit_change:
        raise AppraisalError(f"{suggested.unit_change} {_ADVICE}")
    needed = _needed_roles(old, roll)
    for lost in suggested.lost_roles:
        if lost.role in needed:
            raise AppraisalError(f"{lost.describe()} {_ADVICE}")
    new.set_dictionary(suggested.dictionary)
    remarks = [f"{new.name}: {lost.describe()}" for lost in suggested.lost_roles]
    if names := suggested.new_columns:
        remarks.append(
            f"{new.name} has {formatting.pluralize(len(names), 'new column')}, for someone to "
            f"check under Data: {formatting.comma_list(names)}."
        )
    return remarks + list(_describe_new_codes(new, old))


def _describe_new_codes(new: Dataset, old: Dataset) -> Iterator[str]:
    """Yield a remark on new validity codes and classes, which the rules were not written for."""
    for role in (Meaning.VALIDITY, Meaning.PROPERTY_CLASS):
        old_name, name = old.dictionary.find(role), new.dictionary.find(role)
        if not (old_name and name):
            continue
        with old.table() as old_table, new.table() as table:
            known = old_table.column(old_name).levels().labels
            levels = table.column(name).levels()
        is_new = (levels.positions_in(known) < 0) & (levels.codes >= 0)
        if counts := replace(levels, codes=levels.codes[is_new]).counts():
            codes = formatting.comma_list(list(counts)[:_MAX_CODES_NAMED], total=len(counts))
            yield (
                f"{new.name}: {name} has a code that the earlier file lacked in "
                f"{formatting.pluralize(int(is_new.sum()), 'row')}: {codes}. Check that the rules "
                "treat them as they should."
            )


def _needed_roles(dataset: Dataset, roll: Roll) -> set[Meaning]:
    """Return the roles that the roll or its models read from a dataset."""
    runs = list(roll.runs.values())
    needed: set[Meaning] = set()
    if any(run.dataset == dataset for run in runs):
        needed |= {Meaning.PARCEL_ID, *SALE_ROLES}
    if roll.dataset == dataset:
        roles = roll.plan.roles
        names = [roles.neighborhood, roles.prior_value, roles.latitude, roles.longitude]
        needed |= {Meaning.PARCEL_ID, *_roles_of(filter(None, names), dataset)}
    if needed:
        for run in runs:
            spec = run.specification
            terms = [node for text in spec.terms for node in parse_term(text).nodes]
            names = [name for node in terms for name in columns_in(node)]
            needed |= _roles_of(source_columns(names, spec.edits), run.dataset)
    return needed


def _roles_of(names: Iterable[str], dataset: Dataset) -> set[Meaning]:
    return {dataset.dictionary[name].meaning for name in names}.intersection(ROLES)
