"""Pages to append and join files. Each makes a new dataset, and leaves its sources unchanged.

Their forms reload on every change. The hidden field "planned" holds the ids of the files that the
form's choices were made for. When the files change, the choices are suggested afresh.
"""

from contextlib import ExitStack
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.preparation import (
    MAX_JOIN_KEYS,
    MAX_SHORT_NAME,
    AppendPlan,
    JoinPlan,
    align_columns,
    can_sum,
    find_conversions,
    find_partial_columns,
    match_count_column,
    match_report,
    short_name,
    suggest_join,
    suggest_pad_widths,
    suggest_renames,
)
from appraisal.serialization import to_data
from appraisal.tables import Table
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.models.project import Project
from models_app.core.pages import current_user, parse_int, render_project_page
from models_app.datasets.models.dataset import Dataset, imported_datasets
from models_app.datasets.services.imports import check_no_shared_rows, latest_version, start_import

_MAX_NAME = 255


def _combine(request: HttpRequest, name: str, sources: list[Dataset], **plan: Any) -> HttpResponse:
    dataset = Dataset(project=sources[0].project, kind=sources[0].kind, name=name[:_MAX_NAME])
    dataset.recipe = plan | {"sources": [source.pk for source in sources]}
    start_import(dataset, current_user(request))
    return redirect(dataset)


def _typed_name(params: QueryDict, field: str) -> str:
    return " ".join(params.get(field, "").split())


def append(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    params = request.POST or request.GET
    datasets = list(imported_datasets(project_id).filter(successors=None).order_by("kind", "name"))
    if "chosen" in params:
        chosen = [dataset for dataset in datasets if str(dataset.pk) in params.getlist("file")]
    else:  # all the uploads of sales, or of parcels if there are no sales
        uploads = [dataset for dataset in datasets if not dataset.recipe]
        chosen = [dataset for dataset in uploads if dataset.kind == datasets[-1].kind]
    context = _plan_append(params, chosen) if len(chosen) > 1 else {}
    if request.method == "POST" and context and "error" not in context:
        return _combine(request, context["name"], chosen, append=to_data(context["plan"]))
    rows = sum(dataset.profile.rows for dataset in chosen)
    context |= {"datasets": datasets, "chosen": chosen, "rows": rows}
    return render_project_page(request, project, "data", "datasets/append", **context)


def _plan_append(params: QueryDict, chosen: list[Dataset]) -> dict[str, Any]:
    """Return the template's context for the plan, with an "error" if it cannot be carried out."""
    file_ids = ",".join(str(dataset.pk) for dataset in chosen)
    use_form = params.get("planned") == file_ids
    context: dict[str, Any] = {"file_ids": file_ids, "plan": AppendPlan(), "suggested_widths": []}
    name = _typed_name(params, "name") if use_form else ""
    context["name"] = name or f"{len(chosen)} {chosen[0].kind} files, appended"
    dictionaries = [dataset.dictionary for dataset in chosen]
    with ExitStack() as stack:
        files = [(dataset.name, stack.enter_context(dataset.table())) for dataset in chosen]
        try:
            columns = align_columns(files, {})
            if use_form:
                posted = {name: params.get(f"same {name}", "") for name in columns}
                renames = {old: new for old, new in posted.items() if new in columns}
            else:
                renames = suggest_renames(files, dictionaries)
            context["partial_columns"] = [
                (column, renames.get(column.name)) for column in find_partial_columns(files)
            ]
            check_no_shared_rows(chosen)
            conversions = find_conversions(files, AppendPlan(renames), dictionaries)
            context["conversions"] = [conversion.describe() for conversion in conversions]
            key = "pad widths", [dataset.parquet.name for dataset in chosen], renames
            widths = chosen[0].cached(key, lambda: suggest_pad_widths(files, renames))
        except AppraisalError as error:
            return context | {"error": str(error)}
        padded = params.getlist("pad") if use_form else list(widths)
        return context | {
            "plan": AppendPlan(renames, {name: widths[name] for name in widths if name in padded}),
            "suggested_widths": list(widths.items()),
            "column_count": len(align_columns(files, renames)),
        }


def join(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    params = request.POST or request.GET
    datasets = imported_datasets(project_id).filter(successors=None)
    # By default, the latest parcels are joined to the latest sales.
    main = datasets.filter(pk=parse_int(params.get("main"))).first()
    main = main or datasets.order_by("-kind", "-id").first()
    others = datasets.exclude(pk=main.pk if main else 0)
    other = others.filter(pk=parse_int(params.get("other"))).first()
    other = other or others.order_by("kind", "-id").first()
    if main is None or other is None:
        return render_project_page(request, project, "data", "datasets/join")
    file_ids = f"{main.pk},{other.pk}"
    form_keys = []
    if params.get("planned") == file_ids:
        pairs = zip(params.getlist("ours"), params.getlist("theirs"), strict=False)
        form_keys = [pair for pair in pairs if any(pair)]  # a half-chosen pair stays on the page
    with main.table() as main_table, other.table() as other_table:
        plan = _posted_plan(params, form_keys, main_table, other_table) or main.cached(
            ("join", other.parquet.name, main.dictionary, other.dictionary),
            lambda: suggest_join(main_table, other_table, main.dictionary, other.dictionary),
        )
        report = main.cached(
            ("match report", other.parquet.name, plan.keys, plan.repair, other.dictionary),
            lambda: match_report(main_table, other_table, plan, other.dictionary),
        )
    name, other_name = _join_names(params if form_keys else QueryDict(), main, other)
    name_is_taken = match_count_column(other_name) in main_table.names
    if request.method == "POST" and report.matched and not name_is_taken:
        return _combine(request, name, [main, other], join=to_data(plan), other=other_name)
    numeric = [column.name for column in other.profile.columns if column.type == "number"]
    context = {
        "datasets": datasets,
        "main": main,
        "other": other,
        "file_ids": file_ids,
        "plan": plan,
        "key_pairs": [*(form_keys or plan.keys), ("", "")][:MAX_JOIN_KEYS],
        "report": report,
        "numeric_columns": numeric,
        "summable_columns": [name for name in numeric if can_sum(other.dictionary[name])],
        "name": name,
        "other_name": other_name,
        "name_is_taken": name_is_taken,
        "max_short_name": MAX_SHORT_NAME,
    }
    return render_project_page(request, project, "data", "datasets/join", **context)


def _join_names(params: QueryDict, main: Dataset, other: Dataset) -> tuple[str, str]:
    """Return the joined table's name and the other file's short name, as typed or suggested."""
    other_name = _typed_name(params, "other_name")[:MAX_SHORT_NAME] or short_name(other.stem)
    main_name = main.name if main.recipe else short_name(main.stem)
    return _typed_name(params, "name") or f"{main_name} + {short_name(other.stem)}", other_name


def _posted_plan(
    params: QueryDict, form_keys: list[tuple[str, str]], main: Table, other: Table
) -> JoinPlan | None:
    """Return the plan on the form, or None if the form has no complete key."""
    keys = tuple(pair for pair in form_keys if pair[0] in main.names and pair[1] in other.names)
    if not keys:
        return None
    largest = params.get("largest") if params.get("largest") in other.names else None
    total = tuple(name for name in params.getlist("total") if name in other.names)
    return JoinPlan(keys[:MAX_JOIN_KEYS], "repair" in params, largest, total)


@require_POST
def rebuild(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """Repeat an append or a join on the latest version of each source."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id, recipe__isnull=False)
    sources = [latest_version(source).pk for source in dataset.sources]
    version = Dataset(project=dataset.project, kind=dataset.kind, name=dataset.name)
    version.recipe = (dataset.recipe or {}) | {"sources": sources}
    start_import(version, current_user(request), dataset)
    return redirect(version)


@require_POST
@transaction.atomic
def rename(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """Rename an appended or joined table. An upload keeps the name of its file."""
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id, recipe__isnull=False)
    name = _typed_name(request.POST, "name")[:_MAX_NAME]
    if name and name != dataset.name:
        record_event(dataset.project, AuditKind.DATA, f"Renamed {dataset} to {name}")
        dataset.name = name
        dataset.save(update_fields=["name"])
    return redirect(dataset)
