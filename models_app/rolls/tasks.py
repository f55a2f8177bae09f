"""The jobs that value a roll, or make something of one."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches.cross_validation import verdict
from appraisal.approaches.market.sales import NO_LOCATION
from appraisal.exports.cama import Export
from appraisal.exports.layout import Layout
from appraisal.exports.model_export import ModelExport, export_model
from appraisal.progress import Progress, stage_progress
from appraisal.roll import valuation as valuing
from appraisal.roll.attribution import attribute
from appraisal.roll.ledger import store_entries
from appraisal.roll.valuation import OpenRoll
from appraisal.roll.verification import verify
from appraisal.serialization import from_data, to_data
from appraisal.subtasks import Subtask
from appraisal.valuation.totals import totals_of
from models_app.jobs.fan_out import FanOut, Workload, no_fan_out
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import fill, opened
from models_app.rolls.models.amendment import Amendment, changes_of, in_force, overrides_of
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll, store_table


@contextmanager
def open_roll_subtasks(
    dataset_id: int, plan_data: dict[str, Any], amendment_ids: list[int]
) -> Iterator[list[Subtask]]:
    """Yield the subtasks of valuing a roll, for a worker that helps with it."""
    roll = Roll(dataset_id=dataset_id, plan_data=plan_data)
    amendments = Amendment.objects.in_bulk(amendment_ids)
    changes = changes_of([amendments[pk] for pk in amendment_ids])
    with opened(roll.dataset.parquet) as file:
        yield valuing.roll_subtasks(roll.valuer, file, changes)


def value_roll(
    roll: Roll, amendments: list[Amendment], progress: Progress, fan_out: FanOut = no_fan_out
) -> Roll:
    changes, overrides = changes_of(amendments), overrides_of(amendments)
    arguments = {
        "dataset_id": roll.dataset_id,
        "plan_data": roll.plan_data,
        "amendment_ids": [amendment.pk for amendment in amendments if amendment.is_of_data],
    }
    executor = fan_out(Workload("roll", arguments))
    with opened(roll.dataset.parquet) as file:
        entries, norms = valuing.value_roll(
            roll.valuer, file, changes, overrides, stage_progress(progress, 0, 0.9), executor
        )
    progress(0.9, "Saving the values")
    fill(roll.ledger, "ledger.parquet", partial(store_entries, entries, norms=norms))
    if len(changes):
        store_table(roll.changes, changes)
    roll.totals_data = to_data(totals_of(entries))
    roll.notes += [
        f"No parcel meets {part.where}, so {roll.runs[part.model].title} values none. Check it."
        for at, part in enumerate(roll.plan.parts)
        if part.where and not pc.any(pc.equal(entries["part"], at)).as_py()
    ]
    roll.notes += [
        f"{run.title}: {doubt}"
        for run in roll.runs.values()
        for doubt in (
            *verdict(run.results.cross_validated),
            *(note for note in run.results.notes if note.startswith(NO_LOCATION)),
        )
    ]
    if fixed := [each.parcel for each in amendments if each.kind == each.Kind.VALUE]:
        named = pa.array(fixed).unique()
        found = entries["parcel"].filter(pc.is_in(entries["parcel"], named)).combine_chunks()
        if strays := named.filter(pc.invert(pc.is_in(named, found))).to_pylist():
            roll.notes.append(
                f"Overridden, but not among these parcels: {formatting.comma_list(strays)}."
            )
    return roll


def make_output(output: Output, progress: Progress) -> Output:
    output.revisions = output.present_revisions
    with (
        output.roll.open() as book,
        output.earlier.open() if output.earlier else nullcontext() as earlier,
    ):
        output.result = to_data(_MAKERS[output.kind](output, book, earlier, progress))
    if output.file:
        with opened(output.file) as file:
            output.result["sha256"] = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
    return output


def _export(output: Output, book: OpenRoll, earlier: OpenRoll | None, progress: Progress) -> object:
    export = Export(book, from_data(Layout, output.request), earlier.ledger if earlier else None)
    remarks = fill(
        output.file, f"values.{export.layout.suffix}", partial(export.write, progress=progress)
    )
    return replace(export.control, remarks=remarks)


def _model(output: Output, book: OpenRoll, _: OpenRoll | None, progress: Progress) -> object:
    wanted, roll = from_data(ModelExport, output.request), output.roll
    title = f"{roll.project.name}, {roll}: {roll.parts[wanted.part][1]}"
    return fill(
        output.file, "model.zip", partial(export_model, book, wanted, title, progress=progress)
    )


def _compare(
    output: Output, book: OpenRoll, earlier: OpenRoll | None, progress: Progress
) -> object:
    assert earlier
    split, bridge = attribute(earlier, book, progress)
    store_table(output.file, split)
    return bridge


def _verify(output: Output, book: OpenRoll, _: OpenRoll | None, progress: Progress) -> object:
    standing = in_force(output.roll)
    return verify(book, changes_of(standing), overrides_of(standing), output.roll.seal, progress)


_MAKERS: dict[str, Callable[[Output, OpenRoll, OpenRoll | None, Progress], object]] = {
    Job.Kind.EXPORT: _export,
    Job.Kind.MODEL_EXPORT: _model,
    Job.Kind.COMPARE: _compare,
    Job.Kind.VERIFY: _verify,
}
