"""The evidence for a parcel's value, and the appeal packet that prints it."""

import re
import string
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string

from appraisal import formatting
from appraisal.charts import build_locator_map
from appraisal.dictionary import singular_unit
from appraisal.errors import AppraisalError
from appraisal.evidence import (
    MAX_GRID_SALES,
    RollParcel,
    adjust_typical_sale,
    build_adjustment_grid,
    entry_coordinates,
    find_equity_comparables,
)
from appraisal.geo import is_in_degrees
from appraisal.roll import IdKind, LedgerEntry, OpenRoll, filter_queue
from models_app.core.pages import current_user, parse_int
from models_app.modeling.models import Run
from models_app.rolls.forms.review import QueueFilterForm
from models_app.rolls.models.comparable_choice import ComparableChoice
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.history import parcel_histories
from models_app.rolls.services.model_sales import choose_comparables, load_model_sales
from models_app.rolls.views.base import render_roll_tab, roll_view
from models_app.rolls.views.parcels import (
    columns_behind_value,
    describe_record,
    get_parcel_or_404,
    main_building,
    parcel_context,
)

MAX_PACKETS = 200
_Choices: TypeAlias = dict[tuple[int, str], ComparableChoice]  # by run id and parcel id


def _choice_key(roll: Roll, entry: LedgerEntry) -> str:
    """Return what a parcel's comparables are saved under. A row number is of one file only."""
    by_row = roll.plan.id_kind is IdKind.ROW
    return f"{entry.parcel} of file {roll.dataset_id}" if by_row else entry.parcel


def _id_among_sales(roll: Roll, run: Run, parcel: RollParcel) -> str | None:
    """Return the id that the parcel's own sales have. With no parcel id, its address may tell."""
    if roll.plan.has_parcel_id or run.dataset_id == roll.dataset_id:
        return parcel.entry.parcel
    by_address = load_model_sales(run).parcel_at(parcel.address(roll.dictionary))
    return by_address or (None if roll.plan.id_kind is IdKind.ROW else parcel.entry.parcel)


def _load_choices(roll: Roll, parcels: list[RollParcel]) -> _Choices:
    ids = [_choice_key(roll, parcel.entry) for parcel in parcels]
    choices = ComparableChoice.objects.filter(run__in=roll.plan.models, parcel__in=ids)
    return {(choice.run_id, choice.parcel): choice for choice in choices.select_related("author")}


def _evidence_context(
    roll: Roll, open_roll: OpenRoll, parcel: RollParcel, choices: _Choices
) -> dict[str, Any]:
    """Return the comparable sales, the equity comparables and their map, for a valued parcel."""
    entry = parcel.entry
    run = roll.run_for(entry)
    if not (run and parcel.model_result and entry.model_value):
        return {}
    subject = parcel.model_result.table
    location = entry_coordinates(entry)
    choice = choices.get((run.pk, _choice_key(roll, entry)))
    chosen = choice.rows if choice else ()
    sold_as = _id_among_sales(roll, run, parcel)
    grid = build_adjustment_grid(load_model_sales(run), subject, sold_as, location, chosen)
    equity = None
    if entry.value and entry.by_buildings <= 0:  # it has one building
        equity = find_equity_comparables(open_roll, entry, subject, roll.dictionary)
    dictionary = roll.model_dictionaries[run.pk]
    size_unit = dictionary[equity.size_column].unit if equity and equity.size_column else None
    peers = list(zip(string.ascii_uppercase, equity.comparables if equity else (), strict=False))
    pins = {str(n): (c.sale.east, c.sale.north) for n, c in enumerate(grid.comparables, 1)}
    pins |= {letter: (peer.east, peer.north) for letter, peer in peers}
    return {
        "grid": grid,
        "choice": choice,
        "sales_run": run,
        "dictionary": dictionary,
        "equity": equity,
        "size_unit": singular_unit(size_unit),
        "peers": peers,
        "locator": build_locator_map(pins),
        "unit": "mi" if is_in_degrees(*location) else "units",
    }


@roll_view
def evidence(request: HttpRequest, roll: Roll, row: int | None = None) -> HttpResponse:
    """Render the evidence on a parcel's page, after saving any change to its comparables."""
    with roll.open() as open_roll:
        parcel = get_parcel_or_404(request, open_roll, row)
        context: dict[str, Any] = {"roll": roll, "entry": parcel.entry, "editable": True}
        context["max_comparables"] = MAX_GRID_SALES
        run = roll.run_for(parcel.entry)
        if request.method == "POST" and run:
            try:
                rows = _posted_comparables(request.POST, run, _id_among_sales(roll, run, parcel))
                choose_comparables(
                    run, _choice_key(roll, parcel.entry), rows, current_user(request)
                )
            except AppraisalError as error:
                context["error"] = str(error)
        context |= _evidence_context(roll, open_roll, parcel, _load_choices(roll, [parcel]))
        return render(request, "rolls/_evidence.html", context)


def _posted_comparables(data: QueryDict, run: Run, parcel_id: str | None) -> list[int]:
    """Return the rows of the sales that the appraiser wants, or none for the usual sales."""
    # An edit can move the parcel to another class, in whose sales file these rows are other sales.
    if parse_int(data.get("run"), run.pk) != run.pk:
        raise AppraisalError(f"This parcel is now valued by {run.title}. Choose its sales again.")
    if "usual" in data:
        return []
    rows = [parse_int(row) for row in data.getlist("shown") if row != data.get("drop")]
    typed_id = data.get("parcel", "").strip()
    if "add" in data:
        rows.append(parse_int(data.get("add")))
    elif typed_id and "drop" not in data:
        if typed_id == parcel_id:
            raise AppraisalError("A parcel's own sale cannot be one of its comparables.")
        latest_sale = load_model_sales(run).latest_row(typed_id)
        if latest_sale is None:
            raise AppraisalError(f'Parcel "{typed_id}" is not among the sales of {run.title}.')
        rows.append(latest_sale)
    rows = list(dict.fromkeys(rows))
    if not 1 <= len(rows) <= MAX_GRID_SALES:
        raise AppraisalError(f"The grid holds from 1 to {MAX_GRID_SALES} sales.")
    return rows


def _render_packets(
    request: HttpRequest, roll: Roll, open_roll: OpenRoll, parcels: list[RollParcel]
) -> HttpResponse:
    open_roll = replace(open_roll, in_bulk=len(parcels) > 1)
    choices = _load_choices(roll, parcels)
    histories = parcel_histories(roll, [parcel.entry for parcel in parcels])
    packets = []
    for parcel, history in zip(parcels, histories, strict=True):
        context = parcel_context(roll, parcel) | _evidence_context(roll, open_roll, parcel, choices)
        record = describe_record(roll, parcel, {})
        facts = [record[name] for name in columns_behind_value(roll, parcel)]
        context |= {"roll": roll, "history": history, "facts": facts}
        run = context["run"]
        if "grid" in context and parcel.model_result and not run.form.starts_from_typical:
            subject = parcel.model_result.table
            context["typical"] = adjust_typical_sale(load_model_sales(run), subject)
            # A log model's own rates start from a typical sale, and would only repeat those steps.
            spec = run.specification
            repeats = spec.response.is_log and spec.constant and spec.form != "hybrid"
            context["show_rates"] = not repeats
        packets.append(render_to_string("rolls/_packet.html", context))
    return render(request, "rolls/packets.html", {"roll": roll, "packets": packets})


@roll_view
def packet(request: HttpRequest, roll: Roll, row: int | None = None) -> HttpResponse:
    """Print one parcel's packet, from its main row if this row was merged into that."""
    with roll.open() as open_roll:
        parcel = main_building(open_roll, get_parcel_or_404(request, open_roll, row))
        return _render_packets(request, roll, open_roll, [parcel])


def _split_ids(typed: str, id_kind: IdKind) -> list[str]:
    separators = r"[\r\n\t]" if id_kind is IdKind.ADDRESS else r"[\r\n,;\t]"
    ids = list(filter(None, map(str.strip, re.split(separators, typed))))
    if id_kind is IdKind.ROW:
        ids = [f"Row {number}" if number.isdecimal() else number for number in ids]
    return list(dict.fromkeys(ids))


@roll_view
def packets(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Print packets for a typed list of parcel ids, or for the URL's filters."""
    typed = request.POST.get("parcels", "")
    ids = _split_ids(typed, roll.plan.id_kind)
    rows = np.empty(0, np.int64)
    error = ""
    with roll.open() as open_roll:
        ledger = open_roll.ledger
        if ids:
            rows = ledger.find_main_rows(pa.array(ids))
            in_roll = set(ledger.entries(rows, ["parcel"])["parcel"].to_pylist())
            if missing := [parcel_id for parcel_id in ids if parcel_id not in in_roll]:
                error = f"Not in {roll}: {formatting.comma_list(missing, 12)}."
        elif "selected" in request.GET:
            rows = ledger.rows[filter_queue(ledger, QueueFilterForm(roll, request.GET).filters)]
        if len(rows) > MAX_PACKETS:
            error = f"That is {len(rows):,} parcels. Print at most {MAX_PACKETS} at a time."
        if len(rows) and not error:
            return _render_packets(request, roll, open_roll, RollParcel.load_many(open_roll, rows))
    return render_roll_tab(request, roll, "appeals", typed=typed, error=error, limit=MAX_PACKETS)
