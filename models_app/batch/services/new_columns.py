"""Give a revaluation's new file its dictionary. Nobody sees that, so a guess must not be used."""

from collections.abc import Iterable

from appraisal import formatting
from appraisal.dictionary import ROLES, Meaning
from appraisal.errors import AppraisalError
from appraisal.formula import columns_in, parse_term
from appraisal.preparation import source_columns
from models_app.datasets.models.dataset import Dataset
from models_app.datasets.models.inheritance import inherit_dictionary
from models_app.datasets.services.dictionary import SALE_ROLES
from models_app.rolls.models.roll import Roll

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
    return remarks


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
