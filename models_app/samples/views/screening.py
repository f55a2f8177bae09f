"""The screening pages: the screens, the waterfall, and the rows that each screen excludes."""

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
from appraisal.dictionary import DataDictionary, label_level
from appraisal.errors import AppraisalError
from appraisal.exports import write_screened_rows
from appraisal.sales import Transfers, import_omissions, sale_key, screen_columns, screen_order
from appraisal.tables import Column
from models_app.core.downloads import generated_download, tables_csv_download
from models_app.core.models.property_class import PropertyClass
from models_app.core.pages import class_view, current_user, parse_int, render_class_page
from models_app.core.pagination import requested_sort, sort_indices, wants_full_table
from models_app.datasets.models.decision import Decision
from models_app.datasets.services.decisions import (
    add_decision_like,
    set_shared,
    undo_decisions,
    undone_decisions,
)
from models_app.samples.forms.screens import SCREEN_FORMS, ScreenForm
from models_app.samples.rule_notes import describe_rule, rule_notes
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view

_PAGE_SIZE = 100
_URL_NAME_BY_KIND = {"edits": "audit", "screens": "screening", "time": "time"}


@sample_view("data")
def screening(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the waterfall and the suggested screens. A POST adds a screen."""
    form = _posted_form(request, sample)
    if form and form.is_valid() and form.screen:
        sample.decide(form.screen, current_user(request), form.is_shared)
        return redirect(sample.property_class.url("screening"))
    notes = rule_notes(sample)
    context = _waterfall(sample) | {
        "sample": sample,
        "dictionary": sample.dictionary,
        "form": form,
        "rules": [(rule, form_class.title) for rule, form_class in SCREEN_FORMS.items()],
        "suggestions": sample.suggestions,
        "suggested": [(item, notes[item.screen]) for item in sample.suggestions],
        "undone": undone_decisions(sample.property_class, "screens"),
    }
    return render_class_page(request, sample.property_class, "data", "samples/screening", **context)


def _waterfall(sample: ProjectSample) -> dict[str, Any]:
    """Return the rows lost at each step: on import, to each screen, and then as unusable."""
    screens = sample.definition.screens
    decisions = dict(enumerate(sample.decisions_of_kind("screens")))  # the class's screen has none
    bins = sample.screening.excluded_by + 1  # bin 0 has the rows that passed
    counts = np.bincount(bins, minlength=len(screens) + 1)[1:].tolist()
    errors = sample.screening.errors
    unread = import_omissions(sample.raw_table)
    steps: list[dict[str, Any]] = [
        {"label": f"Not a record: {item.reason}", "count": item.count} for item in unread
    ]
    notes = rule_notes(sample)
    steps += [
        {
            "decision": decisions.get(index),
            "note": notes[screens[index]],
            "count": counts[index],
            "error": errors.get(index),
        }
        for index in screen_order(screens)
    ]
    context: dict[str, Any] = {"waterfall": steps}
    try:
        unusable = sample.sales.omissions[len(unread) + np.count_nonzero(counts) :]
        steps += [{"label": f"Cannot be used: {o.reason}", "count": o.count} for o in unusable]
    except AppraisalError as error:
        context["error"] = str(error)
    remaining = total = len(sample.raw_table) + sum(omission.count for omission in unread)
    for step in steps:
        remaining -= step["count"]
        step["remaining"] = remaining
        step["bar_start"] = 100 * remaining / total
        step["bar_width"] = 100 * step["count"] / total
    return context | {"total": total, "remaining": remaining, "bar_width": 100 * remaining / total}


def _posted_form(request: HttpRequest, sample: ProjectSample) -> ScreenForm | None:
    """Return the chosen kind's form. It is unbound if the page showed another kind's fields."""
    form_class = SCREEN_FORMS.get(request.POST.get("rule", ""))
    data = request.POST if request.POST.get("shown") == request.POST.get("rule") else None
    return form_class(sample, data) if form_class else None


@require_POST
@sample_view("data")
def rule_form(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Return the fields for a kind of screen, with a preview of what it would exclude."""
    form = _posted_form(request, sample)
    problems = []
    if form:
        if not form.is_bound:
            form = type(form)(sample, {name: form[name].initial for name in form.fields})
        problems = list(form.non_field_errors())  # this cleans the form
        form.errors.clear()  # the user has not submitted it yet
    context = {"form": form, "problems": problems, "current_class": sample.property_class}
    return render(request, "samples/_rule.html", context)


@require_POST
@sample_view("data")
@transaction.atomic
def accept_suggestions(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Apply one suggestion, or all that the page showed, but none that has appeared since."""
    keys = request.POST.getlist("only") or request.POST.getlist("suggested")
    for suggestion in sample.suggestions:
        if suggestion.key in keys:
            sample.decide(suggestion.screen, current_user(request))
    return redirect(sample.property_class.url("screening"))


@require_POST
@class_view
@transaction.atomic
def change_decision(
    request: HttpRequest, property_class: PropertyClass, decision_id: int
) -> HttpResponse:
    """Undo a decision, record an undone one again, or change which classes a rule is for."""
    decision = get_object_or_404(property_class.project.decisions, pk=decision_id)
    user = current_user(request)
    if "restore" in request.POST:
        add_decision_like(decision, decision.step, user)
    elif "shared" in request.POST:
        set_shared(decision, request.POST["shared"] == "yes", user)
    else:
        undo_decisions(Decision.objects.filter(pk=decision_id), user)
        is_for_several = decision.property_class_id is None and not property_class.is_only_class
        undone = "Undone in every class" if is_for_several else "Undone"
        messages.success(request, f"{undone}: {decision}. Models already run keep it.")
    return redirect(property_class.url(_URL_NAME_BY_KIND[decision.kind]))


@sample_view("data")
def excluded(request: HttpRequest, sample: ProjectSample, decision_id: int) -> HttpResponseBase:
    """List the rows that one screen excludes, with the columns that it reads."""
    decisions = sample.decisions_of_kind("screens")
    index = next((i for i, decision in enumerate(decisions) if decision.pk == decision_id), None)
    if index is None:
        raise Http404
    positions = np.flatnonzero(sample.screening.excluded_by == index)
    names = list(filter(sample.edited_table.find, screen_columns(decisions[index].step)))
    titles = {f"column{i}": name for i, name in enumerate(names)}
    dictionary = sample.dictionary
    columns = _sort_columns(sample.transfers, positions, titles)
    sort = requested_sort(request, columns, "row")
    order = sort_indices(columns[sort.removeprefix("-")], sort)
    if wants_full_table(request, "rows"):
        table = pa.table(list(columns.values()), [titles.get(key, key) for key in columns])
        return tables_csv_download([table.take(order)], "left-out.csv")
    page_number = parse_int(request.GET.get("page"), 1)
    page_obj = Paginator(positions[order], _PAGE_SIZE).get_page(page_number)
    listed = sample.edited_table.take(np.asarray(page_obj.object_list))
    cells = [_labeled_cells(listed.column(name), dictionary) for name in names]
    rows = [
        (listed.row_numbers[i], sale_key(sample.transfers, position), [texts[i] for texts in cells])
        for i, position in enumerate(page_obj.object_list)
    ]
    context = {
        "decision": decisions[index],
        "rule": describe_rule(decisions[index].step, dictionary),
        "page_obj": page_obj,
        "titles": {key: dictionary.label_with_unit(name) for key, name in titles.items()},
        "rows": rows,
        "sort": sort,
    }
    return render_class_page(request, sample.property_class, "data", "samples/left_out", **context)


def _labeled_cells(column: Column, dictionary: DataDictionary) -> list[str]:
    cells = column.as_written.text.fill_null("").to_pylist()
    return [label_level(column.name, cell, dictionary) if cell else "" for cell in cells]


def _sort_columns(sales: Transfers, rows: IntArray, titles: dict[str, str]) -> dict[str, pa.Array]:
    days = pa.array(np.floor(sales.days[rows]), from_pandas=True)
    columns = {
        "parcel": sales.parcel_ids.take(rows),
        "row": pa.array(sales.table.row_numbers[rows]),
        "date": days.cast(pa.int32()).cast(pa.date32()),
        "price": pa.array(sales.price[rows], from_pandas=True),
    }
    for key, name in titles.items():
        column = sales.table.column(name).as_written.take(rows)
        all_numbers = column.kind == "number" and not column.unreadable().any()
        columns[key] = pa.array(column.values, from_pandas=True) if all_numbers else column.text
    return columns


@sample_view("data")
def download_rows(request: HttpRequest, sample: ProjectSample) -> HttpResponseBase:
    """Download every row of the sales file, with the reason for any that is left out."""
    write = partial(write_screened_rows, sample.sales, sample.screening, sample.definition)
    return generated_download(write, "screened-sales.csv")
