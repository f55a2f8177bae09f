"""A parcel's page: its value, its record, a what-if, and the forms that amend it."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from appraisal.dictionary import Meaning, label_level
from appraisal.errors import AppraisalError
from appraisal.evidence import RollParcel, entries_sharing_id, label_line_items, value_what_if
from appraisal.roll import (
    CHANGE_SOURCES,
    PAST_LAST_ROW,
    BuildingRule,
    IdKind,
    LedgerEntry,
    OpenRoll,
    OverrideKind,
    make_overrides,
)
from appraisal.valuation import ValueStatus
from models_app.core.forms import errors_to_form
from models_app.core.pages import current_user, parse_int
from models_app.rolls.forms.review import AmendmentForm, OverrideForm
from models_app.rolls.models.output import latest_comparison
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file
from models_app.rolls.services.amendments import prepare_amendment
from models_app.rolls.services.history import parcel_histories
from models_app.rolls.services.model_sales import load_model_sales
from models_app.rolls.views.base import render_roll_tab, roll_view

_MAX_BUILDING_COLUMNS = 3
_MAX_CARDS = 100


def get_parcel_or_404(request: HttpRequest, roll: OpenRoll, row: int | None) -> RollParcel:
    """Return the building that the address names: by default, the parcel's main one."""
    parcel_id = None
    if row is None:
        parcel_id = request.GET.get("id", "")
        row = parse_int(request.GET.get("building")) or roll.ledger.find_main_row(parcel_id)
    parcel = RollParcel.load(roll, min(row, PAST_LAST_ROW)) if row else None
    if parcel is None or parcel_id not in (None, parcel.entry.parcel):
        raise Http404
    return parcel


def main_building(roll: OpenRoll, building: RollParcel) -> RollParcel:
    """Return the row that holds the building's value, which may be its own."""
    entry = building.entry
    if entry.shared and entry.value is None and entry.status is ValueStatus.OK:
        main_row = roll.ledger.find_main_row(entry.parcel)
        return (RollParcel.load(roll, main_row) if main_row else None) or building
    return building


def _cards_of_parcel(roll: OpenRoll, entry: LedgerEntry) -> list[LedgerEntry]:
    """Return the entries of the parcel's cards, if it has several."""
    ledger, names = roll.ledger, roll.plan.id_columns[:-1]
    own = ledger.entries(np.array([entry.row]), names)
    matches = [pc.equal(ledger.column(name), own[name][0]).fill_null(False) for name in names]
    rows = ledger.rows[np.logical_and.reduce(matches)][:_MAX_CARDS]
    return LedgerEntry.from_table(ledger.entries(rows)) if len(rows) > 1 else []


def _describe_buildings(roll: OpenRoll, parcel: RollParcel) -> dict[str, Any]:
    """Return the context for a parcel's buildings, with the columns in which they differ."""
    has_cards = roll.plan.rules.building_rule is BuildingRule.EACH_CARD
    entries = (_cards_of_parcel if has_cards else entries_sharing_id)(roll, parcel.entry)
    buildings = RollParcel.load_many(roll, np.array([e.row for e in entries])) if entries else []
    names = parcel.used_columns if buildings else []
    cells = [building.cells(names) for building in buildings]
    differing = [name for name in names if len({row.get(name) for row in cells}) > 1]
    columns = differing[:_MAX_BUILDING_COLUMNS]
    return {
        "building_columns": columns,
        "buildings": [
            (building.entry, [(name, row.get(name, "")) for name in columns])
            for building, row in zip(buildings, cells, strict=True)
        ],
    }


def columns_behind_value(roll: Roll, parcel: RollParcel) -> list[str]:
    """Return the columns that the value rests on. A stated one reads no characteristic."""
    stated = parcel.property_class.stated if parcel.property_class else None
    if stated is None:
        return parcel.used_columns
    class_column = roll.plan.dictionary.find(Meaning.PROPERTY_CLASS)
    names = (class_column, stated.value, stated.land, stated.improvements)
    return [name for name in parcel.used_columns if name in names]


def parcel_context(roll: Roll, parcel: RollParcel) -> dict[str, Any]:
    """Return the context that a parcel's page and its packet share."""
    run = roll.run_for(parcel.entry)
    dictionary = roll.model_dictionaries[run.pk] if run else roll.dictionary
    return {
        "parcel": parcel,
        "address": "" if roll.plan.id_kind is IdKind.ADDRESS else parcel.address(roll.dictionary),
        "dictionary": dictionary,
        "model_items": label_line_items(parcel.model_items, dictionary),
        "entry": parcel.entry,
        "run": run,
        "roll_class": roll.classes[parcel.entry.part] if parcel.property_class else None,
        "rules": roll.plan.class_rules[parcel.entry.part],
        "estimate": parcel.model_result.estimate if run and parcel.model_result else None,
    }


@roll_view
def detail(request: HttpRequest, roll: Roll, row: int | None = None) -> HttpResponse:
    """Show a parcel, and take an edit of its record, an override or an acceptance."""
    action = request.POST.get("action", "")
    forms = {
        "edit": AmendmentForm(request.POST if action == "edit" else None, prefix="edit"),
        "value": OverrideForm(request.POST if action == "value" else None),
        "accept": AmendmentForm(request.POST if action == "accept" else None),
    }
    if action == "accept":  # its button is in the override form, so keep what was typed there
        forms["value"].initial = request.POST.dict()
    with roll.open() as open_roll:
        building = get_parcel_or_404(request, open_roll, row)
        parcel, row = main_building(open_roll, building), building.entry.row
        if (form := forms.get(action)) and form.is_valid():
            with errors_to_form(form):
                amendment = form.build_amendment(roll, action, current_user(request))
                amount = form.cleaned_data.get("amount", 0)
                amendment.parcel = parcel.entry.label
                amendment.data = {"row": row, "amount": amount}
                if action == "edit":
                    amendment.data["cells"] = _changed_cells(request)
                else:
                    entries = open_roll.ledger.entries(np.array([parcel.entry.row]))
                    kind: OverrideKind = "accept" if action == "accept" else "value"
                    amendment.store_contents(make_overrides(kind, entries, amount))
                prepare_amendment(amendment).complete()
                messages.success(request, f"Saved: {amendment}.")
                return redirect(
                    roll.parcel_url(parcel.entry.parcel, row, building=parcel.entry.shared)
                )
        inputs = describe_record(roll, building, _changed_cells(request))
        context = parcel_context(roll, parcel) | {
            "forms": forms,
            "history": parcel_histories(roll, [parcel.entry])[0],
            "used_inputs": [inputs.pop(name) for name in columns_behind_value(roll, building)],
            "unused_inputs": list(inputs.values()),
            "building": building.entry,
            **_describe_buildings(open_roll, parcel),
            "comparison": _change_since_earlier_roll(roll, parcel.entry.row),
        }
        return render_roll_tab(request, roll, "parcel", **context)


def _changed_cells(request: HttpRequest) -> dict[str, str]:
    """Return only the cells that the user changed, so that someone else's edit is not undone."""
    data = request.POST
    names = [key.removeprefix("cell ") for key in data if key.startswith("cell ")]
    cells = {name: str(data[f"cell {name}"]).strip()[:1_000] for name in names}
    return {name: cell for name, cell in cells.items() if cell != data.get(f"was {name}")}


def describe_record(roll: Roll, parcel: RollParcel, changed: dict[str, str]) -> dict[str, Any]:
    """Describe each cell of the parcel's record, apart from its id, and the input for it."""
    levels = {}
    run = roll.run_for(parcel.entry)
    if run and parcel.model_result and parcel.model_result.estimator:
        file_names = parcel.model_result.estimator.file_names(parcel.record)
        for name, codes in load_model_sales(run).levels.items():
            levels[file_names.get(name)] = codes
    dictionary, notes = roll.dictionary, parcel.cell_notes()
    return {
        name: {
            "name": name,
            "label": dictionary.label_with_unit(name),
            "saved": cell,
            "with_level_label": label_level(name, cell, dictionary) if cell else "",
            "value": changed.get(name, cell),
            "note": notes.get(name),
            "levels": [(code, dictionary[name].level_label(code)) for code in levels.get(name, ())],
        }
        for name, cell in parcel.cells(parcel.record.names).items()
        if name not in roll.plan.roles.id
    }


def _change_since_earlier_roll(roll: Roll, row: int) -> dict[str, Any] | None:
    """Return the parcel's change by source, if the latest comparison is current and has it."""
    comparison = latest_comparison(roll)
    if comparison is None or comparison.stale:
        return None
    matches = read_table_file(comparison.file, row=row).to_pylist()
    if not matches:
        return None
    sources = [(label, matches[0][name]) for name, label in CHANGE_SOURCES.items()]
    return {"earlier": comparison.earlier, "before": matches[0]["before"], "sources": sources}


@require_POST
@roll_view
def preview_edit(request: HttpRequest, roll: Roll, row: int | None = None) -> HttpResponse:
    """Show what the value would be with the posted cells. Nothing is saved."""
    context: dict[str, Any] = {"roll": roll}
    with roll.open() as open_roll:
        before = get_parcel_or_404(request, open_roll, row).entry
        try:
            if cells := _changed_cells(request):
                after = value_what_if(open_roll, before.row, cells).entry
                difference = None
                if after.value is not None and before.value is not None:
                    difference = after.value - before.value
                context |= {"entry": after, "difference": difference}
        except AppraisalError as error:
            context["error"] = str(error)
        return render(request, "rolls/_what_if.html", context)
