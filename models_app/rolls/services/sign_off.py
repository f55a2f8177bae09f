"""Freezing a roll, and correcting one that is frozen."""

import shutil
from functools import partial

from django.db import transaction
from django.utils import timezone

from appraisal.errors import AppraisalError
from appraisal.exports.cama import Export, standard_layouts
from appraisal.roll.verification import seal_of
from models_app.core.models.audit_event import Kind, record
from models_app.core.models.user import User
from models_app.jobs.models.job_result import fill, opened
from models_app.rolls.models.roll import Roll


def sign(roll: Roll, user: User, revision: int, note: str) -> None:
    """`revision` is the one that the signer saw."""
    with roll.entries() as ledger:
        seal = seal_of(ledger)
    draft = Roll.objects.filter(pk=roll.pk, revision=revision, signed=None)
    signature = {"signed": timezone.now(), "signed_by": user, "signed_note": note, "seal": seal}
    with transaction.atomic():
        if revision != roll.revision or not draft.update(**signature):
            raise AppraisalError(
                f"{roll} changed while you were reading. Check it, and sign again."
            )
        said = [
            f"Signed {roll}",
            signers_part(roll, user.pk),
            note and f"Note: {note}",
            f"Seal: {seal}",
        ]
        record(roll.project, Kind.SIGN_OFF, ". ".join(filter(None, said)), by=user.pk)


def signers_part(roll: Roll, signer_id: int) -> str:
    """What the signer had a hand in, and so was checked by no second person."""
    changes = roll.amendments.filter(author=signer_id).count()
    made = ["the roll"] * (roll.author_id == signer_id)
    made += [f"{changes:,} of its changes"] * bool(changes)
    return f"The signer also made {' and '.join(made)}" if made else ""


def withheld_rows(roll: Roll) -> int:
    with roll.open() as book:
        return Export(book, standard_layouts(book)["values"]).control.withheld


def correction_of(signed: Roll) -> Roll | None:
    return signed.later.filter(version__gt=1).first()


def correct(signed: Roll, user: User) -> Roll:
    """A draft that starts out the same. Two people who ask at once get the same one."""
    if not signed.signed:
        raise AppraisalError(f"{signed} is not signed, so it can be changed as it is.")
    roll = Roll(project=signed.project, author=user, source=signed, version=signed.version + 1)
    for name in ("run", "dataset", "plan_data", "totals_data", "revision", "notes"):
        setattr(roll, name, getattr(signed, name))
    for own in signed.files():
        with opened(own) as file:
            fill(getattr(roll, own.field.name), str(own.name), partial(shutil.copyfileobj, file))
    with transaction.atomic():
        if (first := correction_of(Roll.objects.select_for_update().get(pk=signed.pk))) is None:
            roll.carried = list(signed.amendments.all())
            roll.complete()
            return roll
    for copy in roll.files():
        copy.delete(save=False)
    return first
