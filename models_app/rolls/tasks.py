"""The jobs that value a roll, and those that export, compare or check one."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from appraisal import formatting
from appraisal.approaches import accuracy_warnings
from appraisal.dictionary import describe_id_cost
from appraisal.exports import CamaExport, ExportLayout, ModelExportOptions, export_model
from appraisal.progress import Progress, stage_progress
from appraisal.roll import compare_rolls, compute_ledger, roll_subtasks, verify_roll, write_ledger
from appraisal.serialization import from_data, to_data
from appraisal.subtasks import Subtask
from appraisal.valuation import compute_totals
from models_app.jobs.fan_out import FanOut, Workload, no_fan_out
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file, write_field_file
from models_app.rolls.models.amendment import Amendment, collect_changes, collect_overrides
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import write_table_file
from models_app.rolls.services.amendments import amendments_in_force
from models_app.rolls.services.carry_over import restate_amendments
from models_app.rolls.services.large_moves import check_acknowledged


@contextmanager
def open_roll_subtasks(
    dataset_id: int, plan_data: dict[str, Any], changes_file: str
) -> Iterator[list[Subtask]]:
    """Yield the subtasks of valuing a roll, for a worker that helps with it."""
    roll = Roll(dataset_id=dataset_id, plan_data=plan_data, changes=changes_file)
    changes = roll.read_changes()
    with open_field_file(roll.dataset.parquet) as file:
        yield roll_subtasks(roll.estimator, file, changes)


def value_roll(
    roll: Roll, amendments: list[Amendment], progress: Progress, fan_out: FanOut = no_fan_out
) -> Roll:
    """Value the roll's parcels with its source's amendments. Return it unsaved, with its files."""
    roll.inherited_amendments = amendments = restate_amendments(roll, amendments)
    try:
        _write_values(roll, amendments, progress, fan_out)
    except BaseException:
        for file in roll.files():
            file.delete(save=False)
        raise
    return roll


def _write_values(
    roll: Roll, amendments: list[Amendment], progress: Progress, fan_out: FanOut
) -> None:
    changes, overrides = collect_changes(amendments), collect_overrides(amendments)
    if len(changes):  # first, since the workers that help read it
        write_table_file(roll.changes, changes)
    arguments = {
        "dataset_id": roll.dataset_id,
        "plan_data": roll.plan_data,
        "changes_file": roll.changes.name or "",
    }
    executor = fan_out(Workload("roll", arguments))
    with open_field_file(roll.dataset.parquet) as file:
        entries, baseline = compute_ledger(
            roll.estimator, file, changes, overrides, stage_progress(progress, 0, 0.9), executor
        )
    progress(0.9, "Saving the values")
    write_entries = partial(write_ledger, entries, baseline=baseline)
    write_field_file(roll.ledger, "ledger.parquet", write_entries)
    roll.totals_data = to_data(compute_totals(entries))
    roll.notes += _roll_notes(roll, amendments, entries)


def _roll_notes(roll: Roll, amendments: list[Amendment], entries: pa.Table) -> Iterator[str]:
    """Say how the file was read. Warn of empty classes, weak models and stray overrides."""
    if not roll.plan.has_parcel_id:
        yield describe_id_cost(roll.plan.dictionary.with_id(roll.plan.roles.id))
    with roll.dataset.table(around_row=0) as table:
        yield from roll.estimator.describe_reading(table)
    for roll_class in roll.classes:
        where, run = roll_class.plan.where, roll_class.run
        if where and run and not pc.any(pc.equal(entries["part"], roll_class.index)).as_py():
            yield f"No parcel meets {where}, so {run.full_title} values none. Check it."
    for run in roll.runs.values():
        for warning in (*accuracy_warnings(run.results), *run.form.model_warnings(run.model)):
            yield f"{run.full_title}: {warning}"
    unsplit = entries["land"].null_count - entries["value"].null_count
    if unsplit > 0 and entries["land"].null_count < len(entries):
        yield (
            f"Valued, but not split into land and improvements: {unsplit:,}. An export leaves "
            "those two blank. To fill them, give their classes a land model or a stated share."
        )
    if overrides := collect_overrides([a for a in amendments if a.kind == Amendment.Kind.VALUE]):
        overridden = pa.concat_tables(overrides)["parcel"].unique()
        present = entries["parcel"].filter(pc.is_in(entries["parcel"], overridden)).combine_chunks()
        if missing := overridden.filter(pc.invert(pc.is_in(overridden, present))).to_pylist():
            yield f"Overridden, but not among these parcels: {formatting.comma_list(missing)}."


def make_output(output: Output, progress: Progress) -> Output:
    """Run an export, a comparison or a check. Return its record unsaved."""
    output.revisions = output.current_revisions
    output.result = to_data(_compute_result(output, progress))
    if output.file:
        with open_field_file(output.file) as file:
            output.result["sha256"] = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
    return output


def _compute_result(output: Output, progress: Progress) -> object:
    """Write the output's file, if its kind has one, and return the dataclass that summarizes it."""
    if output.earlier:
        output.roll.check_can_match(output.earlier)
    open_earlier = output.earlier.open() if output.earlier else nullcontext()
    with output.roll.open() as roll, open_earlier as earlier:
        match output.kind:
            case Job.Kind.EXPORT:
                check_acknowledged(output.roll)
                layout = from_data(ExportLayout, output.request)
                export = CamaExport(roll, layout, earlier.ledger if earlier else None)
                write_values = partial(export.write, progress=progress)
                remarks = write_field_file(output.file, f"values.{layout.suffix}", write_values)
                return replace(export.control_totals, remarks=remarks)
            case Job.Kind.MODEL_EXPORT:
                request = from_data(ModelExportOptions, output.request)
                run = output.roll.classes[request.part].run
                title = f"{output.project.name}, {output.roll}: {run}"
                write_model = partial(export_model, roll, request, title, progress=progress)
                return write_field_file(output.file, "model.zip", write_model)
            case Job.Kind.COMPARE:
                assert earlier
                by_parcel, comparison = compare_rolls(earlier, roll, progress)
                write_table_file(output.file, by_parcel)
                return comparison
            case _:
                amendments = amendments_in_force(output.roll)
                changes, overrides = collect_changes(amendments), collect_overrides(amendments)
                return verify_roll(roll, changes, overrides, output.roll.seal, progress)
