"""The audit page, and a page for each column with its suspect cells and the forms to edit it."""

from collections.abc import Iterator
from itertools import repeat

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from appraisal.charts import Figure, histogram_figure, levels_figure
from appraisal.dictionary import apply_dictionary, label_sentence
from appraisal.exploration import PlotAxis
from appraisal.preparation import (
    SuspectCells,
    audit_table,
    compare_tables,
    count_changed_cells,
    find_suspect_cells,
    matching_column,
)
from appraisal.sales import Transfers
from appraisal.tables import MAX_CATEGORY_LEVELS, Column, profile_column
from models_app.core.downloads import rows_csv_download
from models_app.core.pages import current_user, render_class_page
from models_app.core.pagination import wants_full_table
from models_app.datasets.services.decisions import undone_decisions
from models_app.samples.forms.edits import (
    BlankFillForm,
    CellCorrectionForm,
    ComputedColumnForm,
    LevelRecodeForm,
)
from models_app.samples.services import AuditFiles, ProjectSample, open_audit_files, record_edit
from models_app.samples.views.base import sample_view

_MAX_INLINE_PARCELS = 100_000  # with more, a second request loads the comparison
_MAX_CELLS_LISTED = 50  # for each kind of problem


@sample_view("data")
def audit(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the problems, the edits, and sales against parcels. A POST adds a computed column."""
    form = ComputedColumnForm(sample, sample.transfers, "", request.POST or None)
    if form.is_valid():
        sample.decide(form.edit, current_user(request))
        return redirect(sample.property_class.url("audit"))
    definition = sample.definition
    unedited = apply_dictionary(sample.raw_table, sample.dictionary)
    counts = count_changed_cells(unedited, definition.edits, definition.edit_context)
    with open_audit_files(sample, request.GET.get("of") == "parcels") as files:
        dataset, audited = files.parcels_dataset, files.audited
        parcels_key = (dataset.parquet.name, dataset.description_key) if dataset else None
        findings, columns = sample.cached(
            ("audit", files.of_parcels, parcels_key),
            lambda: audit_table(audited.table, audited.parcel_ids, audited.dictionary),
        )
        context = {
            "sample": sample,
            "files": files,
            "dictionary": audited.dictionary,
            "findings": findings,
            "columns": columns,
            "edits": list(zip(sample.decisions_of_kind("edits"), counts, strict=True)),
            "undone": undone_decisions(sample.property_class, "edits"),
            "form": form,
        }
        if parcels := files.parcels:
            if len(parcels.table) > _MAX_INLINE_PARCELS and "compared" not in request.GET:
                context["comparison_deferred"] = True
            else:
                context["comparisons"] = sample.cached(
                    ("comparisons", parcels_key),
                    lambda: compare_tables(
                        files.sales.table, parcels.table, sample.dictionary, parcels.dictionary
                    ),
                )
        return render_class_page(request, sample.property_class, "data", "samples/audit", **context)


@sample_view("data")
def column_detail(request: HttpRequest, sample: ProjectSample) -> HttpResponseBase:
    """Show one column of the sales or parcels. A POST records an edit to it."""
    with open_audit_files(sample, request.GET.get("of") == "parcels") as files:
        column = files.audited.table.column(request.GET.get("name", ""))
        # Every row, since one that a bad cell got screened out must still be correctable.
        editable = files.all_parcels if files.of_parcels and files.all_parcels else sample.transfers
        forms = {}
        for form_class in (CellCorrectionForm, BlankFillForm, LevelRecodeForm):
            data = request.POST if form_class.prefix in request.POST else None
            form = form_class(sample, editable, column.name, data)
            if form.is_valid():
                message = record_edit(sample, files.all_parcels, form.edit, current_user(request))
                messages.success(request, label_sentence(message, editable.dictionary))
                return redirect(_return_url(request, sample, column))
            forms[str(form.prefix)] = form
        forms["correct"].initial = {key: request.GET.get(key) for key in ("parcel", "old")}
        dictionary = files.audited.dictionary
        suspects = find_suspect_cells(column, dictionary[column.name])
        if wants_full_table(request, "odd"):
            rows = _list_cells(files.audited, column, suspects)
            return rows_csv_download(("row", "parcel", "reads", "what"), rows, "odd-cells.csv")
        profile = profile_column(column)
        is_plottable = column.kind != "text" or profile.distinct <= MAX_CATEGORY_LEVELS
        context: dict[str, object] = {
            "files": files,
            "dictionary": dictionary,
            "profile": profile,
            "unknown_count": int(column.unknown().sum()),
            "suspects": suspects,
            "cells": list(_list_cells(files.audited, column, suspects, _MAX_CELLS_LISTED)),
            "has_more_cells": any(len(cells.rows) > _MAX_CELLS_LISTED for cells in suspects),
            "figure": _distribution_figure(files, column) if is_plottable else None,
        }
        context |= forms
        return render_class_page(
            request, sample.property_class, "data", "samples/column", **context
        )


def _return_url(request: HttpRequest, sample: ProjectSample, column: Column) -> str:
    query = {"of": request.GET.get("of", "sales")}
    if "to_audit" in request.POST:
        return sample.property_class.url("audit", query=query)
    return sample.property_class.url("column", query={"name": column.name} | query)


def _list_cells(
    transfers: Transfers, column: Column, suspects: list[SuspectCells], limit: int | None = None
) -> Iterator[tuple[int, str, str, str]]:
    """Yield each suspect cell's row number, parcel id, content and problem."""
    for cells in suspects:
        rows = cells.rows[:limit]
        row_numbers = transfers.table.row_numbers[rows].tolist()
        parcels = transfers.parcel_ids.take(rows).to_pylist()
        contents = column.as_written.take(rows).clean_text.to_pylist()
        yield from zip(row_numbers, parcels, contents, repeat(cells.code.value))


def _distribution_figure(files: AuditFiles, column: Column) -> Figure:
    """Return the column's distribution, with sales beside parcels if both files have it."""
    name, dictionary = column.name, files.audited.dictionary
    first, second = column, None
    other = files.sales if files.audited is files.parcels else files.parcels
    if other and (match := matching_column(name, dictionary, other.table, other.dictionary)):
        first, second = (match, column) if other is files.sales else (column, match)
    if column.kind in ("number", "date"):
        title = dictionary.label_with_unit(name)
        variable = PlotAxis(title, first.values, is_date=column.kind == "date")
        return histogram_figure(variable, None if second is None else second.values)
    parcel_levels = None if second is None else second.levels()
    return levels_figure(name, first.levels(), parcel_levels, dictionary)
