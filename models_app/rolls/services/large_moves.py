"""A large move in a class's total must be acknowledged before a roll is signed or exported."""

from collections.abc import Collection, Sequence

from django.db import transaction

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.roll import NO_CLASS, ClassMove
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.rolls.models.roll import Roll


def check_acknowledged(roll: Roll) -> None:
    """Refuse to export a roll with a large move that nobody has acknowledged."""
    if moves := roll.unacknowledged_moves:
        raise AppraisalError(
            f"{roll} is not exported until its large moves are acknowledged. "
            f"{' '.join(move.describe() for move in moves)} "
            "Check them, and acknowledge each class under Export or through the API."
        )


def moves_of_classes(roll: Roll, names: Collection[str]) -> list[ClassMove]:
    """Return the large moves of the named classes. Refuses a name that the roll lacks."""
    known = [roll.plan.class_name(index) for index in range(len(roll.plan.classes))]
    for name in names:
        if name not in (*known, roll.plan.class_name(NO_CLASS)):
            classes = formatting.comma_list([f'"{other}"' for other in known], len(known))
            raise AppraisalError(f'{roll} has no class "{name}". It has {classes}.')
    return [move for move in roll.large_moves if move.name in names]


@transaction.atomic
def acknowledge_moves(
    roll: Roll, moves: Sequence[ClassMove], revision: int, user_id: int | None, at: str = "export"
) -> None:
    """Record that the user knows of these moves, unless the roll has changed since `revision`."""
    if not moves:
        return
    current = Roll.objects.select_for_update().get(pk=roll.pk)
    if not revision == roll.revision == current.revision:
        raise AppraisalError(f"{roll} changed while you were reading. Check its totals again.")
    indices = {move.index for move in moves}
    roll.acknowledged = [record for record in current.acknowledged if record[0] not in indices]
    roll.acknowledged += [[move.index, move.prior, move.value] for move in moves]
    roll.save(update_fields=["acknowledged"])
    for move in moves:
        summary = f"Acknowledged a large move in {roll}, at {at}. {move.describe()}"
        record_event(roll.project, AuditKind.SIGN_OFF, summary, user_id=user_id)
