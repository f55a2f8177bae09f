"""Sign a roll, which freezes it, and start a correction of a signed one."""

import shutil
from functools import partial

from django.db import transaction
from django.utils import timezone

from appraisal.errors import AppraisalError
from appraisal.exports import CamaExport, standard_layouts
from appraisal.roll import compute_seal
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User
from models_app.jobs.models.job_result import open_field_file, write_field_file
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.large_moves import acknowledge_moves


def sign_roll(roll: Roll, user: User, revision: int, note: str) -> None:
    """Sign the roll, unless it has changed since `revision`, which the signer saw.

    The signer has acknowledged each of its large moves.
    """
    with roll.open_ledger() as ledger:
        seal = compute_seal(ledger)
    draft = Roll.objects.filter(pk=roll.pk, revision=revision, signed=None)
    signature = {"signed": timezone.now(), "signed_by": user, "signed_note": note, "seal": seal}
    with transaction.atomic():
        if revision != roll.revision or not draft.update(**signature):
            raise AppraisalError(f"{roll} changed while you were reading. Check it and sign again.")
        acknowledge_moves(roll, roll.large_moves, revision, user.pk, "sign-off")
        sentences = [f"Signed {roll}", describe_signers_work(roll, user.pk)]
        sentences += [f"Note: {note}" if note else "", f"Seal: {seal}"]
        summary = ". ".join(filter(None, sentences))
        record_event(roll.project, AuditKind.SIGN_OFF, summary, user_id=user.pk)


def describe_signers_work(roll: Roll, signer_id: int) -> str:
    """Say what the signer made, which no second person has therefore checked. It may be nothing."""
    contributions = ["the roll"] if roll.author_id == signer_id else []
    if changes := roll.amendments.filter(author=signer_id).count():
        contributions.append(f"{changes:,} of its changes")
    return f"The signer also made {' and '.join(contributions)}" if contributions else ""


def count_withheld_rows(roll: Roll) -> int:
    """Count the valued rows that the CAMA file leaves out, for a missing or disputed id."""
    with roll.open() as open_roll:
        return CamaExport(open_roll, standard_layouts(open_roll)["values"]).control_totals.withheld


def start_correction(signed: Roll, user: User) -> Roll:
    """Return a draft copy of a signed roll. Two people who ask at once get the same one."""
    if not signed.signed:
        raise AppraisalError(f"{signed} is not signed, so it can be changed as it is.")
    draft = Roll(project=signed.project, author=user, source=signed, version=signed.version + 1)
    for name in ("run", "dataset", "plan_data", "totals_data", "revision", "notes", "acknowledged"):
        setattr(draft, name, getattr(signed, name))
    for original in signed.files():
        with open_field_file(original) as file:
            copy = getattr(draft, original.field.name)
            write_field_file(copy, str(original.name), partial(shutil.copyfileobj, file))
    with transaction.atomic():
        existing = Roll.objects.select_for_update().get(pk=signed.pk).correction
        if existing is None:
            draft.inherited_amendments = list(signed.amendments.all())
            draft.complete()
            return draft
    for copy in draft.files():
        copy.delete(save=False)
    return existing
