"""Pages that amend a roll: files of changes, decisions on a selection, and withdrawals."""

from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.roll import OverrideKind, filter_queue, make_overrides
from models_app.core.downloads import file_download, rows_csv_download, tables_csv_download
from models_app.core.forms import errors_to_form
from models_app.core.models.audit_event import AuditKind, record_event
from models_app.core.pages import current_user
from models_app.core.pagination import requested_sort, sort_indices, sort_queryset, wants_full_table
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import open_field_file
from models_app.jobs.services import retry_job
from models_app.jobs.views.waiting import render_waiting_page
from models_app.rolls.forms.review import (
    AmendmentForm,
    AmendSelectionForm,
    ChangeFileForm,
    QueueFilterForm,
)
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import download_name
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file
from models_app.rolls.services.amendments import prepare_amendment
from models_app.rolls.views.base import render_roll_tab, roll_view, save_and_submit
from models_app.rolls.views.override_files import render_preview
from models_app.rolls.views.rolls import render_queue

_MAX_PARCELS_IN_REQUEST = 5_000  # an amendment of more goes to a worker
_PAGE_SIZE = 50
_SORT_FIELDS = {
    "change": "sequence",
    "parcel": "parcel",
    "reason": "reason",
    "by": "author__username",
    "before": "data__before",
    "after": "data__after",
}
_CSV_HEADER = ("change", "parcel", "rows", "reason", "by", "when", "before", "after", "withdrawn")


def _apply_or_submit(request: HttpRequest, amendment: Amendment, parcels: int) -> HttpResponse:
    if parcels > _MAX_PARCELS_IN_REQUEST:
        save_and_submit(request, amendment, Job.Kind.AMEND)
    else:
        prepare_amendment(amendment).complete()
    return redirect(amendment)


@roll_view
def index(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    """List the roll's amendments, and take an uploaded file of changes."""
    form = ChangeFileForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with errors_to_form(form):
            amendment = form.build_amendment(roll, Amendment.Kind.FILE, current_user(request))
            amendment.data = {"name": form.cleaned_data["file"].name}
            amendment.original.save("original", form.cleaned_data["file"], save=False)
            return redirect(save_and_submit(request, amendment, Job.Kind.AMEND))
    sort = requested_sort(request, _SORT_FIELDS, "-change")
    amendments = roll.amendments.select_related("author", "roll", "withdraws")
    amendments = sort_queryset(amendments, _SORT_FIELDS, sort)
    withdrawn = set(amendments.values_list("withdraws", flat=True))
    if wants_full_table(request, "changes"):
        rows = (_csv_row(amendment, withdrawn) for amendment in amendments.iterator())
        return rows_csv_download(_CSV_HEADER, rows, download_name(roll, "changes", "csv"))
    context = {
        "page": Paginator(amendments, _PAGE_SIZE).get_page(request.GET.get("page")),
        "pending": roll.own_amendments.filter(sequence=None).select_related("job"),
        "withdrawn": withdrawn,
    }
    return render_roll_tab(request, roll, "changes", form=form, sort=sort, **context)


def _csv_row(amendment: Amendment, withdrawn: set[int]) -> tuple[object, ...]:
    when = timezone.localtime(amendment.created).isoformat(" ", "seconds")
    what = (str(amendment), amendment.parcel, amendment.data.get("rows"), amendment.reason)
    totals = (amendment.data.get("before"), amendment.data.get("after"))
    return *what, str(amendment.author or ""), when, *totals, amendment.pk in withdrawn


@require_POST
@roll_view
def amend_selection(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    """Apply a factor to the parcels that the URL's filters select, or accept their values."""
    form = AmendSelectionForm(request.POST)
    filter_form = QueueFilterForm(roll, request.GET)
    kind: OverrideKind = "accept" if "accept" in request.POST else "factor"
    if form.is_valid() and filter_form.is_valid():
        with errors_to_form(form), roll.open_ledger() as ledger:
            rows = ledger.rows[filter_queue(ledger, filter_form.filters)]
            if len(rows) != form.cleaned_data["seen"]:
                raise AppraisalError("The selection has changed. Find the parcels again.")
            amount = form.cleaned_data["amount"] or 0
            filters = filter_form.describe() or "the whole roll"
            selection = f"{formatting.pluralize(len(rows), 'parcel')} ({filters})"
            amendment = form.build_amendment(roll, kind, current_user(request))
            amendment.data = {"amount": amount, "selection": selection}
            entries = ledger.entries(rows, ["parcel", "model_value"])
            amendment.store_contents(make_overrides(kind, entries, amount))
            return _apply_or_submit(request, amendment, len(rows))
    return render_queue(request, roll, form)


@roll_view
def detail(request: HttpRequest, roll: Roll, amendment_id: int) -> HttpResponseBase:
    """Show an amendment's effects, and take its withdrawal."""
    amendments = (roll.amendments.all() | roll.own_amendments.all()).distinct()
    amendment = get_object_or_404(amendments, pk=amendment_id)
    if amendment.sequence is None and amendment.job:
        if amendment.is_override_file and amendment.job.status == Job.Status.DONE:
            return render_preview(request, roll, amendment)
        return _pending_amendment(request, amendment, amendment.job)
    form = AmendmentForm(request.POST or None)
    if form.is_valid() and not amendment.withdraws_id:
        with errors_to_form(form):
            kind = Amendment.Kind.WITHDRAWAL
            withdrawal = form.build_amendment(roll, kind, current_user(request))
            withdrawal.withdraws = amendment
            withdrawal.parcel = amendment.parcel
            return _apply_or_submit(request, withdrawal, amendment.data["rows"])
    sort = requested_sort(request, ("parcel", "before", "after"), "")
    context: dict[str, Any] = {"amendment": amendment, "effects": []}
    context["withdrawal"] = roll.amendments.filter(withdraws=amendment).first()
    # An amendment of one parcel has no table of effects.
    if amendment.effects and (effects := read_table_file(amendment.effects)):
        if sort:
            effects = effects.take(sort_indices(effects[sort.removeprefix("-")], sort))
        if wants_full_table(request, "effects"):
            name = download_name(roll, f"change {amendment.sequence}", "csv")
            return tables_csv_download([effects], name)
        page = Paginator(range(len(effects)), _PAGE_SIZE).get_page(request.GET.get("page"))
        context["page"] = page
        context["effects"] = effects.slice(page.start_index() - 1, _PAGE_SIZE).to_pylist()
    return render_roll_tab(request, roll, "amendment", form=form, sort=sort, **context)


def _pending_amendment(request: HttpRequest, amendment: Amendment, job: Job) -> HttpResponse:
    """Show the job's progress. If it failed, discard it, or answer its question and retry."""
    if "discard" in request.POST and not job.active:
        amendment.delete()
        return redirect("changes", amendment.project_id, amendment.roll_id)
    answer = request.POST.get("answer")
    if job.question and answer in dict(job.question["choices"]):
        amendment.data.setdefault("options", {})[job.question["option"]] = answer
        with transaction.atomic():
            amendment.save(update_fields=["data"])
            retry_job(job)
            summary = f'Answered "{answer}" about {amendment}'
            record_event(amendment.project, AuditKind.VALUES, summary)
        return redirect(amendment)
    return render_waiting_page(request, "values", str(amendment), job, template="rolls/amending")


@roll_view
def download(request: HttpRequest, roll: Roll, amendment_id: int) -> HttpResponseBase:
    amendment = get_object_or_404(roll.amendments.exclude(original=""), pk=amendment_id)
    return file_download(open_field_file(amendment.original), amendment.data["name"])
