"""One parcel: its value, a what-if, an override, and the evidence for an appeal."""

from typing import Any

import numpy as np
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import Parcel, rows_of_parcel, what_if
from appraisal.roll.attribution import CAUSES
from appraisal.roll.overrides import Kind, override
from appraisal.roll.valuation import OpenRoll
from models_app.core.forms import refusals
from models_app.jobs.models.job import Job
from models_app.rolls.forms.review import OverrideForm, ReasonForm
from models_app.rolls.models.amendment import Amendment, histories_of, label_of
from models_app.rolls.models.roll import Roll, read_table, sales_of
from models_app.rolls.views.amendments import drafted
from models_app.rolls.views.base import roll_page, roll_view

_CELL, _WAS = "cell ", "was "


def parcel_at(book: OpenRoll, row: int) -> Parcel:
    if (parcel := Parcel.at(book, min(row, 2**62))) is None:
        raise Http404
    return parcel


def _typed(request: HttpRequest) -> dict[str, str]:
    """Only the cells that the user changed, so that another's edit meanwhile is not undone."""
    given = request.POST
    names = [key.removeprefix(_CELL) for key in given if key.startswith(_CELL)]
    cells = {name: str(given[_CELL + name]).strip()[:1_000] for name in names}
    return {name: cell for name, cell in cells.items() if cell != given.get(_WAS + name)}


@roll_view
def detail(request: HttpRequest, roll: Roll, row: int) -> HttpResponse:
    action = request.POST.get("action", "")
    editing = ReasonForm(request.POST if action == "edit" else None, prefix="edit")
    deciding = (ReasonForm if action == "accept" else OverrideForm)(
        request.POST if action in ("value", "accept") else None
    )
    with roll.open() as book:
        parcel = parcel_at(book, row)
        if (form := editing if action == "edit" else deciding).is_valid():
            with refusals(form):
                _amend(request, roll, book, parcel, action, form)
                return redirect("parcel", roll.project_id, roll.pk, row)
        cells, otherwise = parcel.cells(parcel.record.names), parcel.read_otherwise()
        typed, levels = _typed(request), _levels(roll, parcel)
        boxes = {
            name: {
                "name": name,
                "was": cell,
                "cell": typed.get(name, cell),
                "read": otherwise.get(name),
                "levels": levels.get(name),
            }
            for name, cell in cells.items()
            if name not in roll.plan.roles.id
        }
        return roll_page(
            request,
            roll,
            "parcel",
            **about(roll, parcel),
            history=histories_of(roll, [parcel.entry])[0],
            used=[boxes.pop(name) for name in parcel.used_columns],
            unused=list(boxes.values()),
            editing=editing,
            deciding=deciding if action != "accept" else OverrideForm(initial=request.POST.dict()),
            trouble=deciding.errors if action == "accept" else None,
            siblings=rows_of_parcel(book, parcel.entry),
            split=_split(roll, row),
        )


def about(roll: Roll, parcel: Parcel) -> dict[str, Any]:
    """What the page and the packet both show."""
    return {
        "parcel": parcel,
        "entry": parcel.entry,
        "run": parcel.part and roll.runs[parcel.part.model],
        "estimate": parcel.seen and parcel.seen.estimate,
    }


def _levels(roll: Roll, parcel: Parcel) -> dict[str, list[str]]:
    """To offer for each of the file's columns."""
    if not parcel.part:
        return {}
    found, aliases = sales_of(roll.runs[parcel.part.model]).levels, roll.plan.aliases
    return {parcel.record.find(aliases.get(name, name)) or "": each for name, each in found.items()}


def _split(roll: Roll, row: int) -> dict[str, Any] | None:
    comparison = roll.outputs.filter(kind=Job.Kind.COMPARE).exclude(file="").first()
    if comparison is None or comparison.stale:
        return None
    for found in read_table(comparison.file, row=row).to_pylist():
        causes = [(words, found[name]) for name, words in CAUSES.items()]
        return {"earlier": comparison.earlier, "before": found["before"], "causes": causes}
    return None


def _amend(
    request: HttpRequest, roll: Roll, book: OpenRoll, parcel: Parcel, action: str, form: ReasonForm
) -> None:
    entry, amount = parcel.entry, form.cleaned_data.get("amount", 0)
    amendment = drafted(request, roll, action, form, parcel=label_of(entry))
    amendment.data = {"row": entry["row"], "amount": amount}
    if action == Amendment.Kind.EDIT:
        amendment.data["cells"] = _typed(request)
    else:
        kind: Kind = "accept" if action == "accept" else "value"
        amendment.hold(override(kind, book.ledger.entries(np.array([entry["row"]])), amount))
    amendment.prepare().complete()
    messages.success(request, f"Saved: {amendment}.")


@require_POST
@roll_view
def trial(request: HttpRequest, roll: Roll, row: int) -> HttpResponse:
    """A what-if. Nothing is saved."""
    context: dict[str, Any] = {"roll": roll}
    with roll.open() as book:
        if (before := book.ledger.entry(min(row, 2**62))) is None:
            raise Http404
        try:
            if cells := _typed(request):
                tried = what_if(book, row, cells)
                moved = (tried.entry["value"] or np.nan) - (before["value"] or np.nan)
                context |= {"parcel": tried, "entry": tried.entry, "moved": moved}
        except AppraisalError as error:
            context["error"] = str(error)
        return render(request, "values/_trial.html", context)
