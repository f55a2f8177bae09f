"""The Data step: upload, preview and roles."""

import numpy as np
from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.serial import to_data
from models_app.forms.datasets import ReadOptionsForm, SalesRolesForm, UploadForm, roles_form
from models_app.jobs import queue
from models_app.models import Dataset, Job, Project
from models_app.models.outcome import opened
from models_app.views.page import author, page, waiting

_PREVIEW_ROWS = 12


def data(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        file, kind = form.cleaned_data["file"], form.cleaned_data["kind"]
        dataset = Dataset(project=project, author=author(request), kind=kind, name=file.name)
        dataset.original.save("original", file, save=False)
        with transaction.atomic():
            dataset.job = queue.submit(project, Job.Kind.IMPORT)
            dataset.save()
        return redirect(dataset)
    datasets = list(project.datasets.select_related("job"))
    kinds = [(kind, [d for d in datasets if d.kind == kind]) for kind in Dataset.Kind.values]
    return page(request, project, "data", "data/index", form=form, kinds=kinds)


def detail(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    shared = {"dataset": dataset, "options": ReadOptionsForm(initial=dataset.read_options)}
    if dataset.profile_data is None and dataset.job:
        return waiting(
            request, "data", dataset.name, dataset.job, template="data/waiting", **shared
        )
    with dataset.table() as table:
        form = roles_form(dataset, table, request.POST or None)
        if form.is_valid():
            dataset.roles_data = to_data(form.roles())
            dataset.save(update_fields=["roles_data"])
            return redirect(
                "explore" if dataset.kind == Dataset.Kind.SALES else "values", project_id
            )
    with dataset.table(around_row=0) as table:
        head = table.take(np.arange(min(len(table), _PREVIEW_ROWS)))
        columns = [head.column(name).text.to_pylist() for name in head.names]
    rows = [
        (row, zip(cells, dataset.profile.columns, strict=True))
        for row, *cells in zip(head.row_numbers.tolist(), *columns, strict=True)
    ]
    return page(request, dataset.project, "data", "data/dataset", form=form, rows=rows, **shared)


def validity_codes(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    read = Dataset.objects.exclude(parquet="")
    dataset = get_object_or_404(read, project=project_id, pk=dataset_id)
    with dataset.table() as table:
        form = SalesRolesForm(dataset, table)
        form.offer_codes(request.GET.get("validity", ""))
    return render(request, "data/_codes.html", {"form": form})


@require_POST
def reread(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    form = ReadOptionsForm(request.POST)
    with transaction.atomic():
        locked = Dataset.objects.select_for_update()
        dataset = get_object_or_404(locked, project=project_id, pk=dataset_id)
        if dataset.in_use or dataset.job is None or dataset.job.active:
            messages.error(request, "This file is in use. Upload it again to read it another way.")
        elif form.is_valid():
            earlier = dataset.read_options if "answer" in request.POST else {}
            dataset.read_options = earlier | form.options()
            dataset.profile_data = dataset.roles_data = None
            dataset.parquet.delete(save=False)
            dataset.parquet = ""
            dataset.save()
            queue.retry(dataset.job, even_if_done=True)
        else:
            messages.error(request, " ".join(str(e) for es in form.errors.values() for e in es))
    return redirect(dataset)


def original(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponseBase:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    file, kind = opened(dataset.original), "application/octet-stream"
    return FileResponse(file, as_attachment=True, filename=dataset.name, content_type=kind)


@require_POST
def remove(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, project=project_id, pk=dataset_id)
    if dataset.in_use:
        messages.error(request, f"{dataset.name} stays, because a model or a roll depends on it.")
    else:
        dataset.delete()
        messages.success(request, f"Removed {dataset.name}.")
    return redirect("data", project_id)
