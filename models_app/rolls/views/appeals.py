"""The evidence for a value, and the packet that prints it."""

import re
import string
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from appraisal import formatting
from appraisal.charts.locator import locate
from appraisal.evidence.comparables import MOST, from_a_typical_sale, grid_for
from appraisal.evidence.equity import like_parcels, place_of
from appraisal.evidence.parcel import Parcel
from appraisal.geo.degrees import in_degrees
from appraisal.roll.review import matching
from appraisal.roll.valuation import OpenRoll
from models_app.core.errors import ConflictError
from models_app.core.pages import author, number
from models_app.modeling.models import Run
from models_app.rolls.forms.review import QueryForm
from models_app.rolls.models.amendment import histories_of
from models_app.rolls.models.comparable_choice import ComparableChoice, choose_comparables
from models_app.rolls.models.roll import Roll, sales_of
from models_app.rolls.views.base import roll_page, roll_view
from models_app.rolls.views.parcels import about, parcel_at

MAX_PACKETS = 200
Choices: TypeAlias = dict[tuple[int, str], ComparableChoice]  # by run and parcel


def _choices(roll: Roll, parcels: list[Parcel]) -> Choices:
    labels = [parcel.entry["parcel"] for parcel in parcels]
    found = ComparableChoice.objects.filter(run__in=roll.plan.models, parcel__in=labels)
    return {(each.run_id, each.parcel): each for each in found.select_related("author")}


def _evidence(roll: Roll, book: OpenRoll, parcel: Parcel, choices: Choices) -> dict[str, Any]:
    entry = parcel.entry
    if not (parcel.part and parcel.seen and entry["model_value"]):
        return {}
    run, subject, place = roll.runs[parcel.part.model], parcel.seen.table, place_of(entry)
    choice = choices.get((run.pk, entry["parcel"]))
    grid = grid_for(sales_of(run), subject, entry["parcel"], place, choice.rows if choice else ())
    equity = (
        like_parcels(book, entry, subject)
        if entry["value"] and entry["by_buildings"] <= 0
        else None
    )
    peers = list(zip(string.ascii_uppercase, equity.peers if equity else (), strict=False))
    pins: list[tuple[str, Any]] = [
        *((str(at), each.sale) for at, each in enumerate(grid.comparables, 1)),
        *peers,
    ]
    return {
        "grid": grid,
        "choice": choice,
        "equity": equity,
        "peers": peers,
        "locator": locate({label: (each.east, each.north) for label, each in pins}),
        "unit": "mi" if in_degrees(*place) else "units",
    }


@roll_view
def evidence(request: HttpRequest, roll: Roll, row: int) -> HttpResponse:
    with roll.open() as book:
        parcel = parcel_at(book, row)
        error = _choose(request, roll, parcel) if request.method == "POST" else ""
        context = {
            "roll": roll,
            "entry": parcel.entry,
            "error": error,
            "swapping": True,
            "most": MOST,
        }
        context |= _evidence(roll, book, parcel, _choices(roll, [parcel]))
        return render(request, "values/_evidence.html", context)


def _choose(request: HttpRequest, roll: Roll, parcel: Parcel) -> str:
    """Keeps the appraiser's comparables. Returns why not, if it cannot."""
    if not parcel.part:
        return ""
    run, given, label = roll.runs[parcel.part.model], request.POST, parcel.entry["parcel"]
    if "usual" in given:
        return _keep(request, run, label, [])
    rows = [number(each) for each in given.getlist("shown") if each != given.get("drop")]
    rows += [number(given.get("add"))] * ("add" in given)
    if wanted := given.get("parcel", "").strip() * ("add" not in given and "drop" not in given):
        if wanted == label:
            return "A parcel's own sale cannot be one of its comparables."
        if (latest := sales_of(run).latest_row(wanted)) is None:
            return f'Parcel "{wanted}" is not among the sales that {run.title} used.'
        rows.append(latest)
    if not 1 <= len(rows := list(dict.fromkeys(rows))) <= MOST:
        return f"The grid holds from 1 to {MOST} sales."
    return _keep(request, run, label, rows)


def _keep(request: HttpRequest, run: Run, parcel: str, rows: list[int]) -> str:
    try:
        choose_comparables(run, parcel, rows, author(request))
    except ConflictError as error:
        return str(error)
    return ""


def _print(request: HttpRequest, roll: Roll, book: OpenRoll, parcels: list[Parcel]) -> HttpResponse:
    book, choices = replace(book, in_bulk=len(parcels) > 1), _choices(roll, parcels)
    packets = []
    for parcel, history in zip(
        parcels, histories_of(roll, [p.entry for p in parcels]), strict=True
    ):
        context = about(roll, parcel) | _evidence(roll, book, parcel, choices)
        seen = parcel.seen
        # A market model's ladder already runs from a typical property.
        if "grid" in context and seen and seen.appraisal.model.specification.form != "market":
            context["typical"] = from_a_typical_sale(sales_of(context["run"]), seen.table)
        context |= {"roll": roll, "history": history, "facts": parcel.cells(parcel.used_columns)}
        packets.append(render_to_string("values/_packet.html", context))
    return render(request, "values/packets.html", {"roll": roll, "packets": packets})


@roll_view
def packet(request: HttpRequest, roll: Roll, row: int) -> HttpResponse:
    with roll.open() as book:
        parcel = parcel_at(book, row)
        if parcel.entry["shared"] and parcel.entry["value"] is None:  # it may be in another row
            parcel = parcel_at(
                book, book.ledger.rows_to_show(pa.array([parcel.entry["parcel"]]))[0]
            )
        return _print(request, roll, book, [parcel])


@roll_view
def packets(request: HttpRequest, roll: Roll) -> HttpResponse:
    """For a list of parcel ids, or for the selection in the address."""
    typed = request.POST.get("parcels", "")
    wanted = list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[\r\n,;\t]", typed)))))
    with roll.open() as book:
        ledger, error = book.ledger, ""
        rows = np.empty(0, np.int64)
        if wanted:
            rows = ledger.rows_to_show(pa.array(wanted))
            found = set(ledger.entries(rows, ["parcel"])["parcel"].to_pylist())
            if missing := [each for each in wanted if each not in found]:
                error = f"Not in {roll}: {formatting.comma_list(missing, 12)}."
        elif "selected" in request.GET:
            rows = ledger.rows[matching(ledger, QueryForm(roll, request.GET).query)]
        if len(rows) > MAX_PACKETS:
            error = f"That is {len(rows):,} parcels. Print at most {MAX_PACKETS} at a time."
        if len(rows) and not error:
            return _print(request, roll, book, Parcel.each_at(book, rows))
    return roll_page(request, roll, "appeals", typed=typed, error=error, most=MAX_PACKETS)
