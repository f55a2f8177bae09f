"""Choose the files to value from, confirm their dictionaries, and join them if they need it."""

from django.db import transaction
from django.urls import reverse

from appraisal.automatic import (
    AutomaticDecision,
    DecisionTopic,
    DescribedFile,
    choose_join,
    describe_join,
    dictionary_decisions,
)
from appraisal.errors import AppraisalError, error_context
from appraisal.preparation import short_name
from appraisal.progress import Progress
from appraisal.serialization import to_data
from appraisal.tables import Table
from models_app.automatic.models import AutomaticValuation
from models_app.datasets.models.dataset import Dataset, confirmed_datasets, imported_datasets
from models_app.datasets.services.dictionary import (
    check_dictionary,
    confirm_dictionary,
    starting_dictionary,
)
from models_app.datasets.tasks import import_dataset

_MAX_NAME = 255


def file_to_use(project_id: int, kind: str) -> Dataset | None:
    """Return the current file of a kind, a newer one that is made from it, or else the newest."""
    datasets = imported_datasets(project_id).filter(kind=kind)
    current = confirmed_datasets(project_id, kind).first()
    if current is None:
        return datasets.first()
    newer = datasets.filter(confirmed=None, pk__gt=current.pk)
    return next((d for d in newer if current in (d.previous, *ancestors(d))), current)


def ancestors(dataset: Dataset) -> list[Dataset]:
    """Return every dataset that was appended or joined to make this one."""
    return [other for source in dataset.sources for other in (source, *ancestors(source))]


def described(dataset: Dataset, table: Table) -> DescribedFile:
    return DescribedFile(str(dataset), table, dataset.dictionary)


def note_unused_files(valuation: AutomaticValuation, used: list[Dataset]) -> None:
    """Record each upload that nobody has confirmed, and that has no part in the values."""
    in_use = [dataset.pk for top in used for dataset in (top, *ancestors(top))]
    unconfirmed = imported_datasets(valuation.project_id).filter(confirmed=None, successors=None)
    reason = "One file of each kind is used. To use this one, append it, join it or confirm it."
    decisions = [
        AutomaticDecision(DecisionTopic.JOIN, f"{dataset} is not used", reason)
        for dataset in unconfirmed.exclude(pk__in=in_use)
    ]
    valuation.add_decisions(decisions, valuation.project.get_absolute_url())


def confirm_suggestions(valuation: AutomaticValuation, dataset: Dataset) -> None:
    """Confirm a file's suggested dictionary, unless someone has confirmed one."""
    if dataset.confirmed:
        return
    with dataset.table() as table, error_context(f"the file {dataset}"):
        dictionary = dataset.dictionary_with_doubts
        if dataset.kind == Dataset.Kind.PARCELS:
            dictionary = starting_dictionary(dataset, table)
        elif not dictionary.roles.price:
            raise AppraisalError(
                "No column looks like the sale price. Open the file and say which one is, or "
                "upload it as the parcels."
            )
        check_dictionary(dataset, table, dictionary)
    with transaction.atomic():
        confirm_dictionary(dataset, dictionary, dictionary, [], valuation.author_id)
        decisions = dictionary_decisions(str(dataset), dictionary)
        valuation.add_decisions(decisions, dataset.get_absolute_url(), lasting=True)


def join_if_needed(
    valuation: AutomaticValuation, sales: Dataset, parcels: Dataset, progress: Progress
) -> Dataset:
    """Return the sales, joined to the parcels unless that is needless or was decided already."""
    was_joined = any(
        dataset.confirmed and dataset.sources == [sales, parcels]
        for dataset in imported_datasets(sales.project_id).exclude(recipe=None)
    )
    if was_joined or parcels in ancestors(sales):
        return sales
    url = reverse("join", args=[sales.project_id])
    with sales.table() as sales_table, parcels.table() as parcels_table:
        files = described(sales, sales_table), described(parcels, parcels_table)
        plan, decision = choose_join(*files)
        if plan is None:
            valuation.add_decisions([decision], url)
            return sales
        other = short_name(parcels.stem)
        joined = Dataset(
            project=sales.project,
            author=valuation.author,
            kind=Dataset.Kind.SALES,
            name=f"{sales.stem} + {parcels.stem}"[:_MAX_NAME],
            recipe={"sources": [sales.pk, parcels.pk], "join": to_data(plan), "other": other},
        )
        import_dataset(joined, progress)
        with joined.table() as table:
            dictionary = describe_join(table, *files, other)
    progress(0, "")  # raises if the job is no longer this worker's
    with transaction.atomic():
        joined.complete()
        confirm_dictionary(joined, dictionary, dictionary, [], valuation.author_id)
        valuation.add_decisions([decision], url, lasting=True)
    return joined
