"""The job that reads an uploaded file, or appends or joins datasets."""

from contextlib import ExitStack
from functools import partial

from appraisal.preparation import AppendPlan, JoinPlan, append_tables, join_tables
from appraisal.progress import Progress, stage_progress
from appraisal.serialization import from_data, to_data
from appraisal.tables import profile_table, read_table, store_table
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job_result import open_field_file, write_field_file


def import_dataset(dataset: Dataset, progress: Progress) -> Dataset:
    """Build the dataset's table and profile. The caller saves the dataset."""
    progress(0.02, "Finding the rows and columns")
    with ExitStack() as stack:
        files = [(source.name, stack.enter_context(source.table())) for source in dataset.sources]
        dictionaries = [source.dictionary for source in dataset.sources]
        if not dataset.recipe:
            with open_field_file(dataset.original) as file:
                table = read_table(file.read(), dataset.options)
        elif "append" in dataset.recipe:
            table = append_tables(
                files, from_data(AppendPlan, dataset.recipe["append"]), dictionaries
            )
        else:
            (_, main), (_, other) = files
            plan = from_data(JoinPlan, dataset.recipe["join"])
            table = join_tables(main, other, dataset.recipe["other"], plan, dictionaries[1])
        dataset.profile_data = to_data(profile_table(table, stage_progress(progress, 0.25, 0.8)))
        progress(0.8, "Storing the table")
        write_field_file(dataset.parquet, "table.parquet", partial(store_table, table))
    return dataset
