"""Describe the files, and join the sales to the parcels where they need it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from appraisal import formatting
from appraisal.automatic.decisions import AutomaticDecision, DecisionTopic
from appraisal.dictionary.applying import apply_dictionary
from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.dictionary.meanings import CHARACTERISTICS, ROLES, Meaning
from appraisal.dictionary.parcel_id import describe_id_cost
from appraisal.dictionary.suggestion import suggest_dictionary
from appraisal.preparation.join import JoinPlan, join_tables, match_report, qualified_name
from appraisal.preparation.join_defaults import joined_dictionary, suggest_join
from appraisal.tables.table import Table

_PRIOR_ROLES = (Meaning.PRIOR_VALUE, Meaning.PRIOR_LAND, Meaning.PRIOR_IMPROVEMENTS)
_WORTH_JOINING = CHARACTERISTICS | {*_PRIOR_ROLES, Meaning.LATITUDE, Meaning.LONGITUDE}
_SALE_ROLES = (
    Meaning.SALE_PRICE,
    Meaning.SALE_DATE,
    Meaning.SALE_YEAR,
    Meaning.SALE_MONTH,
    Meaning.VALIDITY,
    Meaning.PARCEL_COUNT,
)
_MIN_MATCH_RATE = 0.5  # for sales that have characteristics of their own
_MIN_SHARED_CODES = 0.8  # of the sales, for their class codes to be those of the parcels


@dataclass(frozen=True)
class DescribedFile:
    """A file's table as it was read, with its dictionary."""

    name: str
    table: Table
    dictionary: DataDictionary

    @cached_property
    def applied(self) -> Table:
        """The table, read as its dictionary says."""
        return apply_dictionary(self.table, self.dictionary)


def describe_file(name: str, table: Table, known: DataDictionary = NO_DICTIONARY) -> DescribedFile:
    """Return the file with a dictionary, suggested for whatever `known` leaves open."""
    return DescribedFile(name, table, suggest_dictionary(table, known))


def dictionary_decisions(name: str, dictionary: DataDictionary) -> list[AutomaticDecision]:
    """Return a decision on a file's key columns, and one on each column that is in doubt."""
    roles = [f"{c.name} is the {c.meaning}" for c in dictionary.columns if c.meaning in ROLES]
    if dictionary.roles.id:
        roles.insert(0, f"{' + '.join(dictionary.roles.id)} is the parcel id")
    summary = f"In {name}, {formatting.comma_list(roles, len(roles)) or 'no column has a role'}"
    reason = f"From the columns' names and contents. {describe_id_cost(dictionary)}".strip()
    decisions = [AutomaticDecision(DecisionTopic.DICTIONARY, summary, reason)]
    for column in dictionary.columns:
        if column.doubt:
            summary = f"In {name}, {column.name} is taken as: {column.meaning}"
            decisions.append(AutomaticDecision(DecisionTopic.DICTIONARY, summary, column.doubt))
    return decisions


def choose_join(
    sales: DescribedFile, parcels: DescribedFile
) -> tuple[JoinPlan | None, AutomaticDecision]:
    """Return how to join the sales to the parcels, or None if they need not or cannot be."""

    def no_join(reason: str) -> tuple[None, AutomaticDecision]:
        summary = f"{sales.name} is not joined to {parcels.name}"
        return None, AutomaticDecision(DecisionTopic.JOIN, summary, reason)

    lacking = _columns_lacking(sales, parcels)
    if not lacking:
        return no_join("The sales have all that the parcels could add.")
    plan = suggest_join(sales.table, parcels.table, sales.dictionary, parcels.dictionary)
    sales_key, parcels_key = plan.keys[0]
    if not (_identifies(sales, sales_key) and _identifies(parcels, parcels_key)):
        return no_join("The files have no parcel id in common. Say which columns hold it.")
    report = match_report(sales.table, parcels.table, plan, parcels.dictionary)
    matched = report.matched + report.repairable
    matches = f"{matched:,} of {report.rows:,} sales match a parcel"
    stands_alone = sales.dictionary.find(Meaning.LIVING_AREA)
    if not matched or (stands_alone and matched < _MIN_MATCH_RATE * report.rows):
        return no_join(f"Only {matches} by {sales_key} and {parcels_key}. Check those columns.")
    keys = formatting.comma_list([name for name, _ in plan.keys])
    reason = f"The sales lack {formatting.comma_list(lacking)}. {matches}."
    if report.repairable:
        plan = replace(plan, repair=True)
        reason += f" {report.repairable:,} ids were repaired, since {report.cause}."
    summary = f"{sales.name} is joined to {parcels.name} on {keys}"
    return plan, AutomaticDecision(DecisionTopic.JOIN, summary, reason)


def _identifies(file: DescribedFile, name: str) -> bool:
    column = file.dictionary[name]
    return bool(column.id_part) or column.meaning in (Meaning.PARCEL_ID, Meaning.IDENTIFIER)


def _columns_lacking(sales: DescribedFile, parcels: DescribedFile) -> list[str]:
    """Return the parcels' columns that a model or a class needs, and that the sales do not have."""
    lacking = []
    for name in parcels.dictionary.find_all(_WORTH_JOINING):
        meaning = parcels.dictionary[name].meaning
        if meaning is Meaning.PROPERTY_CLASS:
            is_present = has_same_class_codes(sales, parcels)
        else:
            by_role = meaning in ROLES and meaning not in _PRIOR_ROLES
            is_present = name in sales.dictionary or bool(
                by_role and sales.dictionary.find(meaning)
            )
        if not is_present:
            lacking.append(name)
    return lacking


def has_same_class_codes(sales: DescribedFile, parcels: DescribedFile) -> bool:
    """Return whether both files have a property class, coded in the same way."""
    in_sales = sales.dictionary.find(Meaning.PROPERTY_CLASS)
    in_parcels = parcels.dictionary.find(Meaning.PROPERTY_CLASS)
    if not in_sales or not in_parcels:
        return False
    codes = parcels.table.column(in_parcels).levels().labels
    is_known = sales.table.column(in_sales).levels().positions_in(codes) >= 0
    return bool(np.mean(is_known) >= _MIN_SHARED_CODES)


def join_parcels(
    sales: DescribedFile, parcels: DescribedFile, plan: JoinPlan, short_name: str = "parcels"
) -> DescribedFile:
    """Return the sales with their parcels' columns. `short_name` marks a column that both have."""
    table = join_tables(sales.table, parcels.table, short_name, plan, parcels.dictionary)
    dictionary = describe_join(table, sales, parcels, short_name)
    return DescribedFile(f"{sales.name} + {parcels.name}", table, dictionary)


def describe_join(
    joined: Table, sales: DescribedFile, parcels: DescribedFile, short_name: str
) -> DataDictionary:
    """Return the joined table's dictionary, with the prior values that the roll will start from.

    It takes the parcels' class too, if the sales code theirs in another way.
    """
    roles = list(_PRIOR_ROLES)
    if not has_same_class_codes(sales, parcels):
        roles.append(Meaning.PROPERTY_CLASS)
    of_parcels = parcels.dictionary
    for role in _SALE_ROLES:  # they are of a parcel's last sale, which may be another one
        of_parcels = of_parcels.with_role(role, None)
    known = joined_dictionary(joined, sales.dictionary, of_parcels, short_name)
    deeds = [name for name in known.find_all(Meaning.DEED) if name not in sales.dictionary]
    known = known.updated(known[name].with_meaning(Meaning.SALE_FACT) for name in deeds)
    dictionary = suggest_dictionary(joined, known)
    for name in parcels.dictionary.find_all(roles):
        in_joined = joined.find(qualified_name(name, short_name)) or joined.find(name)
        if in_joined:
            dictionary = dictionary.updated([replace(parcels.dictionary[name], name=in_joined)])
    return dictionary


def id_aliases(sales: DescribedFile, parcels: DescribedFile) -> dict[str, str]:
    """Return the parcels' name for each part of the sales' id that they have under another."""
    in_sales, in_parcels = sales.dictionary.roles.id, parcels.dictionary.roles.id
    if len(in_sales) != len(in_parcels):
        return {}
    parts = zip(in_sales, in_parcels, strict=True)
    return {name: other for name, other in parts if not parcels.table.find(name)}
