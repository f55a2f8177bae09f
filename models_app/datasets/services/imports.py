"""Start imports, and follow a dataset's versions."""

from itertools import combinations

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from appraisal.errors import AppraisalError
from models_app.core.changes import settings_changes
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.services import retry_job, submit_job


@transaction.atomic
def start_import(dataset: Dataset, user: User, previous: Dataset | None = None) -> None:
    """Save a new dataset and queue its import. It follows the last version of `previous`."""
    while previous and (later := previous.successors.first()):
        previous = later
    dataset.previous = previous
    dataset.version = previous.version + 1 if previous else 1
    dataset.author = user
    dataset.job = submit_job(dataset.project, Job.Kind.IMPORT)
    dataset.save()


def reimport(dataset: Dataset, options: dict[str, object], user: User) -> Dataset:
    """Read an upload with new options: in place if it is unused, or else as its next version.

    The caller must hold the project's lock.
    """
    changes = settings_changes(dataset.read_options, options)
    text = f"Changed how to read {dataset}"
    record_event(dataset.project, AuditKind.DATA, text, changes, ("file", dataset.pk))
    if dataset.in_use or dataset.is_described or dataset.job is None or dataset.job.active:
        version = Dataset(project=dataset.project, kind=dataset.kind, name=dataset.name)
        version.read_options = options
        with open_field_file(dataset.original) as file:
            version.original.save("original", File(file), save=False)
        start_import(version, user, dataset)
        return version
    old_parquet = dataset.parquet.name
    dataset.read_options = options
    dataset.profile_data = None
    dataset.parquet = ""
    dataset.save(update_fields=["read_options", "profile_data", "parquet"])
    retry_job(dataset.job, even_if_done=True)
    if old_parquet:  # last, because a deletion cannot be rolled back
        default_storage.delete(old_parquet)
    return dataset


def latest_version(dataset: Dataset) -> Dataset:
    """Return the dataset's latest version that has been imported."""
    later = dataset.successors.exclude(parquet="").first()
    return latest_version(later) if later else dataset


def needs_rebuild(dataset: Dataset) -> bool:
    """Return whether a source has a newer version, and the dataset has not yet been rebuilt."""
    outdated = any(latest_version(source) != source for source in dataset.sources)
    return outdated and not dataset.successors.exists()


def check_no_shared_rows(datasets: list[Dataset]) -> None:
    """Refuse to append datasets that hold the same upload, or uploads with identical profiles."""
    uploads = [upload for dataset in datasets for upload in _row_sources(dataset)]
    for first, second in combinations(uploads, 2):
        same_columns = first.profile.columns == second.profile.columns
        if same_columns and first.profile.rows == second.profile.rows > 20:
            raise AppraisalError(
                f"The rows of {first} would be in twice. Uncheck a file that holds them."
            )


def _row_sources(dataset: Dataset) -> list[Dataset]:
    """Return the uploads that supply a dataset's rows. Those of a join are its main file's."""
    if not dataset.recipe:
        return [dataset]
    sources = dataset.sources if "append" in dataset.recipe else dataset.sources[:1]
    return [upload for source in sources for upload in _row_sources(latest_version(source))]
