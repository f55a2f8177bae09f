"""Appending and joining files. Each makes a new dataset, and leaves its sources as they are."""

from contextlib import ExitStack
from itertools import combinations
from pathlib import PurePath
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.preparation.append import Append, columns_of, likely_matches, lost_zeros
from appraisal.preparation.join import Join, match_report, suggest_join
from appraisal.serialization import to_data
from appraisal.tables.names import suggests
from appraisal.tables.table import Table
from models_app.core.models.project import Project
from models_app.core.pages import number, page
from models_app.datasets.models.dataset import Dataset, readable
from models_app.datasets.views.datasets import start_import

_MOST_KEYS = 3
_NEVER_ADDED = ("land", "year built", "code", "record number", "latitude", "longitude")


def _make(request: HttpRequest, name: str, sources: list[Dataset], **recipe: Any) -> HttpResponse:
    recipe["sources"] = [source.pk for source in sources]
    dataset = Dataset(
        project=sources[0].project, kind=sources[0].kind, name=name[:255], recipe=recipe
    )
    start_import(request, dataset)
    return redirect(dataset)


def append(request: HttpRequest, project_id: int) -> HttpResponse:
    project, given = get_object_or_404(Project, pk=project_id), request.POST or request.GET
    datasets = list(readable(project_id).filter(successors=None).order_by("kind", "name"))
    usual = [str(d.pk) for d in datasets if d.kind == datasets[-1].kind and not d.recipe]
    ticked = given.getlist("file") if "chosen" in given else usual
    chosen = [dataset for dataset in datasets if str(dataset.pk) in ticked]
    found = _planned_append(given, chosen) if len(chosen) > 1 else {}
    if request.method == "POST" and found and "error" not in found:
        name = f"{len(chosen)} {chosen[0].kind} files, appended"
        return _make(request, name, chosen, append=to_data(found["plan"]))
    rows = sum(dataset.profile.rows for dataset in chosen)
    return page(
        request,
        project,
        "data",
        "data/append",
        datasets=datasets,
        chosen=chosen,
        rows=rows,
        **found,
    )


def _planned_append(given: QueryDict, chosen: list[Dataset]) -> dict[str, Any]:
    """As the form has it, unless that was for other files: then as suggested."""
    planned = given.get("planned") == (key := ",".join(str(dataset.pk) for dataset in chosen))
    found: dict[str, Any] = {"key": key, "plan": Append()}
    with ExitStack() as stack:
        files = [(dataset.name, stack.enter_context(dataset.table())) for dataset in chosen]
        try:
            columns = columns_of(files, {})
            posted = {name: given.get(f"same {name}", "") for name in columns}
            same = {name: other for name, other in posted.items() if other in columns}
            same = same if planned else likely_matches(files)
            found["drift"] = _drift(columns, same)
            _check_apart(chosen)
            about = "zeros", [dataset.parquet.name for dataset in chosen], same
            zeros = chosen[0].cached(about, lambda: lost_zeros(files, same))
        except AppraisalError as error:
            return found | {"error": str(error)}
        pad = {n: width for n, width in zeros.items() if not planned or n in given.getlist("pad")}
        return found | {
            "plan": Append(same, pad),
            "zeros": list(zeros.items()),
            "columns": len(columns_of(files, same)),
        }


def _check_apart(chosen: list[Dataset]) -> None:
    def holds(dataset: Dataset) -> list[Dataset]:
        parts = (
            dataset.sources
            if dataset.recipe and "append" in dataset.recipe
            else dataset.sources[:1]
        )
        return [each for part in parts for each in holds(part.newest())] or [dataset]

    for one, other in combinations([each for dataset in chosen for each in holds(dataset)], 2):
        if (
            one.profile.columns == other.profile.columns
            and one.profile.rows == other.profile.rows > 20
        ):
            raise AppraisalError(
                f"The rows of {one} would be in twice. Untick a file that holds them."
            )


def _drift(columns: dict[str, list[str | None]], same: dict[str, str]) -> list[dict[str, Any]]:
    """The columns that some files lack, each with those that could be it under another name."""
    partial = {
        name: {at for at, own in enumerate(owns) if own}
        for name, owns in columns.items()
        if not all(owns)
    }
    return [
        {
            "name": name,
            "files": len(in_files),
            "same": same.get(name, ""),
            "others": [
                other
                for other, theirs in partial.items()
                if not in_files & theirs and max(theirs) > max(in_files)
            ],
        }
        for name, in_files in partial.items()
    ]


def join(request: HttpRequest, project_id: int) -> HttpResponse:
    project, given = get_object_or_404(Project, pk=project_id), request.POST or request.GET
    datasets = readable(project_id).filter(successors=None)
    main = (
        datasets.filter(pk=number(given.get("main"))).first()
        or datasets.order_by("-kind", "-id").first()
    )
    rest = datasets.exclude(pk=main.pk if main else 0)
    other = (
        rest.filter(pk=number(given.get("other"))).first() or rest.order_by("kind", "-id").first()
    )
    if main is None or other is None:
        return page(request, project, "data", "data/join")
    with main.table() as ours, other.table() as theirs:
        key = f"{main.pk},{other.pk}"
        plan = _posted_join(given, ours, theirs) if given.get("planned") == key else None
        plan = plan or suggest_join(ours, theirs)
        about = "matches", other.parquet.name, plan.keys, plan.repair
        report = main.cached(about, lambda: match_report(ours, theirs, plan))
    if request.method == "POST" and report.matched:
        names = [PurePath(d.name).stem if d.original else d.name for d in (main, other)]
        return _make(
            request, " joined to ".join(names), [main, other], join=to_data(plan), other=names[1]
        )
    # A pair that is half chosen is no key yet, but must stay on the page.
    typed = [pair for pair in _pairs(given) if any(pair)] if given.get("planned") == key else []
    rows = [*(typed or plan.keys), ("", "")]
    numbers = [column.name for column in other.profile.columns if column.type == "number"]
    return page(
        request,
        project,
        "data",
        "data/join",
        datasets=datasets,
        main=main,
        other=other,
        key=key,
        plan=plan,
        keys=rows[:_MOST_KEYS],
        report=report,
        numbers=numbers,
        addable=[name for name in numbers if not any(suggests(name, m) for m in _NEVER_ADDED)],
    )


def _pairs(given: QueryDict) -> list[tuple[str, str]]:
    return list(zip(given.getlist("ours"), given.getlist("theirs"), strict=False))


def _posted_join(given: QueryDict, ours: Table, theirs: Table) -> Join | None:
    keys = tuple((a, b) for a, b in _pairs(given) if a in ours.names and b in theirs.names)
    largest = given.get("largest") if given.get("largest") in theirs.names else None
    total = tuple(name for name in given.getlist("total") if name in theirs.names)
    return Join(keys[:_MOST_KEYS], "repair" in given, largest, total) if keys else None


@require_POST
def rebuild(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """The same append or join, on the newest version of each source."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id, recipe__isnull=False)
    sources = {"sources": [source.newest().pk for source in dataset.sources]}
    again = Dataset(project=dataset.project, kind=dataset.kind, name=dataset.name)
    again.recipe = (dataset.recipe or {}) | sources
    start_import(request, again, dataset)
    return redirect(again)
