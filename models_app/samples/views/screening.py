"""Screening: the rules, the waterfall, and the rows that each rule leaves out."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from appraisal.arrays import IntArray
from appraisal.errors import AppraisalError
from appraisal.exports.sales import write_screened_rows
from appraisal.sales.sample import in_order
from appraisal.sales.screens import columns_of_rule, sale_at
from appraisal.sales.selection import unread_rows
from appraisal.sales.transfers import Transfers
from models_app.core.downloads import csv_of_blocks, written
from models_app.core.pages import author, number, page
from models_app.core.pagination import order_of, sort_asked, wanted_whole
from models_app.datasets.models.decision import Decision, decide, undo, undone
from models_app.samples.forms.screens import SCREEN_FORMS, ScreenForm
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view

_PAGE_SIZE = 100
_PAGES = {"edits": "audit", "screens": "screening", "time": "time"}


@sample_view("data")
def screening(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    form = _form(sample, request.POST) if request.method == "POST" else None
    if form and form.is_valid() and form.screen:
        decide(sample.project, form.screen, author(request))
        return redirect("screening", sample.project.pk)
    return page(
        request,
        sample.project,
        "data",
        "sample/screening",
        sample=sample,
        form=form,
        rules=[(rule, kind.title) for rule, kind in SCREEN_FORMS.items()],
        suggestions=sample.suggestions,
        undone=undone(sample.project, "screens"),
        **_waterfall(sample),
    )


def _waterfall(sample: OpenSample) -> dict[str, Any]:
    found, decisions = sample.screening, sample.of_kind("screens")
    counts = np.bincount(found.verdicts + 1, minlength=len(decisions) + 1)[1:].tolist()
    unread = unread_rows(sample.table)
    steps: list[dict[str, Any]] = [
        {"what": f"Not a record: {o.reason}", "count": o.count} for o in unread
    ]
    steps += [
        {"decision": decisions[at], "count": counts[at], "failure": found.failures.get(at)}
        for at in in_order(sample.definition.screens)
    ]
    error = ""
    try:
        later = sample.sales.omissions[len(unread) + np.count_nonzero(counts) :]
        steps += [{"what": f"Cannot be used: {o.reason}", "count": o.count} for o in later]
    except AppraisalError as refusal:
        error = str(refusal)
    left = total = len(sample.table) + sum(omission.count for omission in unread)
    for step in steps:
        left -= step["count"]
        step |= {"left": left, "from": 100 * left / total, "share": 100 * step["count"] / total}
    return {
        "waterfall": steps,
        "total": total,
        "left": left,
        "share": 100 * left / total,
        "error": error,
    }


def _form(sample: OpenSample, data: Any) -> ScreenForm | None:
    kind = SCREEN_FORMS.get(data.get("rule", ""))
    return kind(sample, data if data.get("shown") == kind.rule else None) if kind else None


@require_POST
@sample_view("data")
def rule_form(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    """The chosen rule's fields, and what it would leave out as they stand."""
    form = _form(sample, request.POST)
    if form and not form.is_bound:
        form = type(form)(sample, {name: form[name].initial for name in form.fields})
    if form:
        form.is_valid()
        form.problems = list(form.non_field_errors())  # type: ignore[attr-defined]
        form.errors.clear()  # nobody has asked to add it yet
    return render(request, "sample/_rule.html", {"form": form, "project": sample.project})


@require_POST
@sample_view("data")
@transaction.atomic
def accept(request: HttpRequest, sample: OpenSample) -> HttpResponse:
    """Only rules that the page showed, even if the data would now suggest others."""
    shown = request.POST.getlist("one") or request.POST.getlist("each")
    for found in sample.suggestions:
        if found.screen.describe() in shown:
            decide(sample.project, found.screen, author(request))
    return redirect("screening", sample.project.pk)


@require_POST
@transaction.atomic
def reverse(request: HttpRequest, project_id: int, decision_id: int) -> HttpResponse:
    decision = get_object_or_404(Decision, project=project_id, pk=decision_id)
    if "restore" in request.POST:
        decide(decision.project, decision.step, author(request))
    else:
        undo(Decision.objects.filter(pk=decision_id), author(request))
        messages.success(request, f"Undone: {decision}. Models already run keep it.")
    return redirect(_PAGES[decision.kind], project_id)


@sample_view("data")
def left_out(request: HttpRequest, sample: OpenSample, decision_id: int) -> HttpResponseBase:
    ids = [decision.pk for decision in sample.of_kind("screens")]
    if decision_id not in ids:
        raise Http404
    decision, transfers = (
        sample.of_kind("screens")[ids.index(decision_id)],
        sample.screening.transfers,
    )
    positions = np.flatnonzero(sample.screening.verdicts == ids.index(decision_id))
    ruled = [name for name in columns_of_rule(decision.step) if transfers.table.find(name)]
    names = {f"column{at}": name for at, name in enumerate(ruled)}
    columns = _columns(transfers, positions, names)
    sort = sort_asked(request, columns, "row")
    order = order_of(columns[sort.removeprefix("-")], sort)
    if wanted_whole(request, "rows"):
        table = pa.table(list(columns.values()), [names.get(key, key) for key in columns])
        return csv_of_blocks([table.take(order)], "left-out.csv")
    paged = Paginator(positions[order], _PAGE_SIZE).get_page(number(request.GET.get("page"), 1))
    shown = transfers.table.take(np.asarray(paged.object_list))
    cells = [shown.column(name).text.to_pylist() for name in ruled]
    rows = [
        (shown.row_numbers[at], sale_at(transfers, position), [column[at] for column in cells])
        for at, position in enumerate(paged.object_list)
    ]
    return page(
        request,
        sample.project,
        "data",
        "sample/left_out",
        decision=decision,
        paged=paged,
        names=names,
        rows=rows,
        sort=sort,
    )


def _columns(sales: Transfers, positions: IntArray, names: dict[str, str]) -> dict[str, pa.Array]:
    """Of the rows left out, to sort by and to download."""
    days = pa.array(np.floor(sales.days[positions]), from_pandas=True)
    found = {
        "parcel": sales.labels.take(positions),
        "row": pa.array(sales.table.row_numbers[positions]),
        "date": days.cast(pa.int32()).cast(pa.date32()),
        "price": pa.array(sales.price[positions], from_pandas=True),
    }
    for key, name in names.items():
        column = sales.table.column(name).take(positions)
        all_numbers = column.kind == "number" and not column.unreadable().any()
        found[key] = pa.array(column.values, from_pandas=True) if all_numbers else column.text
    return found


@sample_view("data")
def download(request: HttpRequest, sample: OpenSample) -> HttpResponseBase:
    write = partial(write_screened_rows, sample.sales, sample.screening, sample.definition)
    return written(write, "screened-sales.csv")
