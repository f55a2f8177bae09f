"""Changing a roll: files of changes, decisions on a selection, and withdrawals."""

from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from appraisal import formatting
from appraisal.errors import AppraisalError
from appraisal.roll.overrides import Kind, override
from appraisal.roll.review import matching
from models_app.core.downloads import attachment, csv_of_blocks, csv_of_rows
from models_app.core.forms import refusals
from models_app.core.models.audit_event import Kind as Topic, record
from models_app.core.pages import author
from models_app.core.pagination import order_of, ordered, sort_asked, wanted_whole
from models_app.jobs import queue
from models_app.jobs.models.job import Job
from models_app.jobs.models.job_result import opened
from models_app.jobs.views.waiting import waiting
from models_app.rolls.forms.review import ChangeFileForm, QueryForm, ReasonForm, SelectionForm
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import file_name
from models_app.rolls.models.roll import Roll, read_table
from models_app.rolls.views import rolls
from models_app.rolls.views.base import roll_page, roll_view, start

_MOST_AT_ONCE = 5_000  # more parcels than this go to a worker
_PAGE_SIZE = 50
_SORTS = {
    "change": "sequence",
    "parcel": "parcel",
    "reason": "reason",
    "by": "author__username",
    "before": "data__before",
    "after": "data__after",
}
_HEADINGS = ("change", "parcel", "rows", "reason", "by", "when", "before", "after", "withdrawn")


def drafted(
    request: HttpRequest, roll: Roll, kind: str, form: ReasonForm, **more: object
) -> Amendment:
    roll.check_unsigned()
    about = {"project": roll.project, "roll": roll, "author": author(request)}
    return Amendment(kind=kind, reason=form.cleaned_data["reason"], **about, **more)


def _apply(request: HttpRequest, amendment: Amendment, size: int) -> HttpResponse:
    if size > _MOST_AT_ONCE:
        start(request, amendment, Job.Kind.AMEND)
    else:
        amendment.prepare().complete()
    return redirect(amendment)


@roll_view
def changes(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    form = ChangeFileForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals(form):
            file = form.cleaned_data["file"]
            amendment = drafted(request, roll, Amendment.Kind.FILE, form, data={"name": file.name})
            amendment.original.save("original", file, save=False)
            return redirect(start(request, amendment, Job.Kind.AMEND))
    sort = sort_asked(request, _SORTS, "-change")
    every = ordered(roll.amendments.select_related("author", "roll", "withdraws"), _SORTS, sort)
    withdrawn = set(every.values_list("withdraws", flat=True))
    if wanted_whole(request, "changes"):
        rows = (_row(each, each.pk in withdrawn) for each in every.iterator())
        return csv_of_rows(_HEADINGS, rows, file_name(roll, "changes", "csv"))
    return roll_page(
        request,
        roll,
        "changes",
        form=form,
        found=Paginator(every, _PAGE_SIZE).get_page(request.GET.get("page")),
        sort=sort,
        withdrawn=withdrawn,
        pending=roll.made.filter(sequence=None).select_related("job"),
    )


def _row(amendment: Amendment, withdrawn: bool) -> tuple[object, ...]:
    rows, before, after = map(amendment.data.get, ("rows", "before", "after"))
    made = (
        str(amendment.author or ""),
        timezone.localtime(amendment.created).isoformat(" ", "seconds"),
    )
    return str(amendment), amendment.parcel, rows, amendment.reason, *made, before, after, withdrawn


@require_POST
@roll_view
def selection(request: HttpRequest, roll: Roll) -> HttpResponseBase:
    """A factor on the parcels that the address selects, or acceptance of their values."""
    form, filters = SelectionForm(request.POST), QueryForm(roll, request.GET)
    kind: Kind = "accept" if "accept" in request.POST else "factor"
    if form.is_valid() and filters.is_valid():
        with refusals(form), roll.entries() as ledger:
            rows, amount = (
                ledger.rows[matching(ledger, filters.query)],
                form.cleaned_data["amount"] or 0,
            )
            if len(rows) != form.cleaned_data["seen"]:
                raise AppraisalError(
                    "The selection has changed since you saw it. Find the parcels again."
                )
            said = (
                formatting.pluralize(len(rows), "parcel")
                + f" ({filters.describe() or 'the whole roll'})"
            )
            amendment = drafted(
                request, roll, kind, form, data={"amount": amount, "selection": said}
            )
            amendment.hold(override(kind, ledger.entries(rows, ["parcel", "model_value"]), amount))
            return _apply(request, amendment, len(rows))
    return rolls.queue(request, roll, form)


@roll_view
def detail(request: HttpRequest, roll: Roll, amendment_id: int) -> HttpResponseBase:
    amendment = get_object_or_404(
        (roll.amendments.all() | roll.made.all()).distinct(), pk=amendment_id
    )
    if amendment.sequence is None and (job := amendment.job):
        return _unapplied(request, amendment, job)
    form = ReasonForm(request.POST or None)
    if form.is_valid() and not amendment.withdraws_id:
        with refusals(form):
            withdrawal = drafted(
                request, roll, Amendment.Kind.WITHDRAWAL, form, withdraws=amendment
            )
            withdrawal.parcel = amendment.parcel
            return _apply(request, withdrawal, amendment.data["rows"])
    effects = read_table(amendment.effects) if amendment.effects else None
    if (sort := sort_asked(request, ("parcel", "before", "after"), "")) and effects:
        effects = effects.take(order_of(effects[sort.removeprefix("-")], sort))
    if effects and wanted_whole(request, "effects"):
        return csv_of_blocks([effects], file_name(roll, f"change {amendment.sequence}", "csv"))
    pages = Paginator(range(0 if effects is None else len(effects)), _PAGE_SIZE)
    found = pages.get_page(request.GET.get("page"))
    return roll_page(
        request,
        roll,
        "amendment",
        amendment=amendment,
        sort=sort,
        form=form,
        found=found,
        effects=effects.slice(found.start_index() - 1, _PAGE_SIZE).to_pylist() if effects else [],
        withdrawal=roll.amendments.filter(withdraws=amendment).first(),
    )


def _unapplied(request: HttpRequest, amendment: Amendment, job: Job) -> HttpResponse:
    if "discard" in request.POST and not job.active:
        amendment.delete()
        return redirect("changes", amendment.project_id, amendment.roll_id)
    if job.question and (answer := request.POST.get("answer")) in dict(job.question["choices"]):
        amendment.data.setdefault("options", {})[job.question["option"]] = answer
        with transaction.atomic():
            amendment.save(update_fields=["data"])
            queue.retry(job)
            record(amendment.project, Topic.VALUES, f'Answered "{answer}" about {amendment}')
        return redirect(amendment)
    return waiting(request, "values", str(amendment), job, template="values/amending")


@roll_view
def original(request: HttpRequest, roll: Roll, amendment_id: int) -> HttpResponseBase:
    amendment = get_object_or_404(roll.amendments.exclude(original=""), pk=amendment_id)
    return attachment(opened(amendment.original), amendment.data["name"])
