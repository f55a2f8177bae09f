"""The history of a parcel: each amendment that affected it."""

from dataclasses import dataclass

from appraisal import formatting
from appraisal.roll import LedgerEntry
from models_app.rolls.models.amendment import Amendment, describe_changes
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file


@dataclass(frozen=True)
class ParcelEvent:
    """An amendment's effect on one parcel's value."""

    amendment: Amendment
    description: str
    reason: str
    before: int | None
    after: int | None
    withdrawn: bool


def parcel_histories(roll: Roll, entries: list[LedgerEntry]) -> list[list[ParcelEvent]]:
    """Return each entry's events, newest first, with one query for all of them."""
    labels = [entry.label for entry in entries]
    queryset = roll.amendments.select_related("author", "roll", "withdraws")
    amendments = list(queryset.filter(parcel__in=[*labels, ""]))  # "" is for many parcels
    return [_parcel_history(roll, entry, amendments) for entry in entries]


def _parcel_history(
    roll: Roll, entry: LedgerEntry, amendments: list[Amendment]
) -> list[ParcelEvent]:
    withdrawn = {amendment.withdraws_id for amendment in amendments}
    events = []
    for amendment in reversed(amendments):
        if amendment.parcel:
            effects = [amendment.data] if amendment.parcel == entry.label else []
        elif amendment.roll.dataset_id == roll.dataset_id:
            effects = read_table_file(amendment.effects, row=entry.row).to_pylist()
        else:  # it was made on another file, whose row numbers differ
            effects = read_table_file(amendment.effects, parcel=entry.parcel).to_pylist()
        if not effects:
            continue
        description, reason = str(amendment), amendment.reason
        if amendment.is_override_file:
            for override in read_table_file(
                amendment.contents_file, parcel=entry.parcel
            ).to_pylist():
                amount = formatting.dollars(override["amount"])
                description = f"{amendment.data['name']}: Value set to {amount}"
                reason = override["reason"] or reason
        if amendment.kind == Amendment.Kind.FILE:
            changes = read_table_file(amendment.contents_file, row=entry.row).to_pylist()
            if changes and not changes[0]["column"]:  # say "Added", and not each new cell
                changes = changes[:1]
            description = f"{amendment.data['name']}: {describe_changes(changes)}"
        before, after = effects[0]["before"] or None, effects[0]["after"] or None
        is_withdrawn = amendment.pk in withdrawn
        events.append(ParcelEvent(amendment, description, reason, before, after, is_withdrawn))
    return events
