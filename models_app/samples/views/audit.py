"""The audit page: problems in the data, the edits, and how the sales differ from the parcels."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from appraisal.preparation import audit_table, compare_tables, count_changed_cells
from models_app.core.pages import current_user, render_project_page
from models_app.datasets.services.decisions import add_decision, undone_decisions
from models_app.samples.editing import open_audit_files
from models_app.samples.forms.edits import ComputedColumnForm
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view

_MAX_INLINE_PARCELS = 100_000  # with more, a second request loads the comparison


@sample_view("data")
def audit(request: HttpRequest, sample: ProjectSample) -> HttpResponse:
    """Show the audit. A POST adds a computed column."""
    form = ComputedColumnForm(sample, sample.transfers, "", request.POST or None)
    if form.is_valid():
        add_decision(sample.project, form.edit, current_user(request))
        return redirect("audit", sample.project.pk)
    definition = sample.definition
    counts = count_changed_cells(sample.raw_table, definition.edits, definition.edit_context)
    with open_audit_files(sample, request.GET.get("of") == "parcels") as files:
        dataset = files.parcels_dataset
        parcels_key = (dataset.parquet.name, dataset.roles.id) if dataset else None
        findings, columns = sample.cached(
            ("audit", files.of_parcels, parcels_key),
            lambda: audit_table(files.audited.table, files.audited.parcel_ids),
        )
        context = {
            "sample": sample,
            "files": files,
            "findings": findings,
            "columns": columns,
            "edits": list(zip(sample.decisions_of_kind("edits"), counts, strict=True)),
            "undone": undone_decisions(sample.project, "edits"),
            "form": form,
        }
        if files.parcels:
            if len(files.parcels.table) > _MAX_INLINE_PARCELS and "compared" not in request.GET:
                context["comparison_deferred"] = True
            else:
                compare = partial(compare_tables, files.sales.table, files.parcels.table)
                context["comparisons"] = sample.cached(("comparisons", parcels_key), compare)
        return render_project_page(request, sample.project, "data", "samples/audit", **context)
