"""Which roll an unattended run follows, and the checks that nothing is lost on the way."""

from dataclasses import dataclass

import pyarrow.compute as pc

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.formula.identity import without_zeros
from models_app.core.models.project import Project
from models_app.jobs.models.job import Job
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.roll import Roll, finished_rolls

_USUAL_SHARE, _USUAL_FEW = 0.02, 10  # of parcels that splits and mergers retire between files


def roll_to_follow(project: Project, number: int | None) -> Roll:
    """By default the latest, passing over those at which a run stopped."""
    rolls = finished_rolls(project.pk)
    if number:
        source = rolls.filter(number=number).first()
    else:
        batch = {made.get("roll") for made in project.revaluations.values_list("made", flat=True)}
        taken_up = (r for r in rolls.reverse() if r.pk not in batch or r.signed or _exports(r))
        source = next(taken_up, None)
    if source is None:
        raise AppraisalError(
            f"{project} has no {f'Roll {number}' if number else 'roll'} to follow."
        )
    elsewhere = Amendment.objects.filter(
        project=project, sequence__isnull=False, created__gt=source.created
    ).exclude(rolls=source)
    if not number and (later := elsewhere.last()):
        raise AppraisalError(
            f"{later.roll} has a change that {source} lacks ({later}). Say which roll to follow."
        )
    return source


def _exports(roll: Roll) -> list[list[int]]:
    done = roll.outputs.filter(kind=Job.Kind.EXPORT, result__isnull=False)
    return list(done.values_list("revisions", flat=True))


def is_exported(roll: Roll) -> bool:
    """If not, the other system may lack its values, and only the changes would not be enough."""
    return any(revisions[0] == roll.revision for revisions in _exports(roll))


@dataclass(frozen=True)
class Missing:
    count: int
    of: int
    lost_zeros: bool
    notes: list[str]

    def too_many(self, most: int | None) -> bool:
        if most is not None:
            return self.count > most
        return self.lost_zeros or self.count > max(_USUAL_SHARE * self.of, _USUAL_FEW)


def missing_parcels(source: Roll, roll: Roll) -> Missing:
    before, after = (each.final_values("parcel")["parcel"].unique() for each in (source, roll))
    gone, new = (
        one.filter(pc.invert(pc.is_in(one, other)))
        for one, other in ((before, after), (after, before))
    )
    lost_zeros = bool(pc.is_in(without_zeros(gone), without_zeros(new)).true_count)
    examples = formatting.comma_list(
        [str(parcel) for parcel in gone[:3].to_pylist()], total=len(gone)
    )
    notes = [f"{roll} lacks {formatting.pluralize(len(gone), 'parcel')} of {source}: {examples}."]
    notes += [
        "Some ids differ only by their leading zeros. A spreadsheet may have dropped them."
    ] * lost_zeros
    return Missing(len(gone), len(before), lost_zeros, notes if len(gone) else [])
