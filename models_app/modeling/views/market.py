"""The pages of a market model's results: its tables, location factor and market areas."""

from functools import partial
from itertools import count
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.approaches import (
    MarketModel,
    TableRole,
    display_table,
    display_two_way_table,
    find_table_term,
    summarize_market_areas,
    workbook_sheets,
)
from appraisal.charts import location_map, market_areas_map, table_figure, two_way_figure
from appraisal.formula import columns_in, parse_syntax
from appraisal.preparation import MarketAreaColumn, source_columns
from appraisal.tables import name_key, write_xlsx
from models_app.core.downloads import generated_download
from models_app.core.pages import current_user, parse_int, render_class_page
from models_app.modeling.forms.market import DIRECTION_CHOICES, LOCATION_CHOICES
from models_app.modeling.models import Run, finished_runs
from models_app.samples.services import ProjectSample
from models_app.samples.views.base import sample_view

_MAX_OVERVIEW_TABLES = 6


def get_market_run_or_404(project_id: int, run_id: int) -> tuple[Run, MarketModel]:
    run = get_object_or_404(finished_runs(project_id), pk=run_id)
    if not isinstance(run.model, MarketModel):
        raise Http404
    return run, run.model


def market_results_context(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Return the template context that is particular to a market model's results page."""
    model, figures, dictionary = run.model, run.results.market, run.dataset.dictionary
    assert isinstance(model, MarketModel) and figures
    indices = {table.variable.title: index for index, table in enumerate(model.tables)}
    drivers = [
        (driver, model.label_driver(driver.name, dictionary), indices.get(driver.name))
        for driver in figures.drivers
    ]
    ranked = [index for _, _, index in drivers if index is not None]
    ranked.sort(key=lambda i: model.tables[i].variable.role is not TableRole.TIME)  # time is first
    labeled = model.labeled(dictionary)
    main_tables = [display_table(labeled, labeled.tables[i]) for i in ranked[:_MAX_OVERVIEW_TABLES]]
    overview = run.cached("overview", lambda: _overview(run))  # it must hold no label
    return overview | {
        "model": model,
        "drivers": drivers,
        "main_tables": [(table, table_figure(table)) for table in main_tables],
        "unused_labels": [dictionary.label(name) for name in overview["unused_columns"]],
    }


def _overview(run: Run) -> dict[str, Any]:
    model, figures, spec = run.model, run.results.market, run.specification
    assert isinstance(model, MarketModel) and figures
    nodes = [*model.nodes(), *(parse_syntax(text) for text in (spec.price, spec.date) if text)]
    names = [name for node in nodes for name in columns_in(node)]
    used = set(map(name_key, source_columns(names, spec.edits)))
    columns = run.dataset.profile.columns
    cod_increase = None
    if run.results.cross_validated and figures.with_comparables:
        cod_increase = run.results.cross_validated.ratios.cod - figures.with_comparables.ratios.cod
    other_locations = dict(LOCATION_CHOICES)
    location_label = other_locations.pop(spec.location)
    return {
        "unused_columns": [column.name for column in columns if name_key(column.name) not in used],
        "location_map": model.areas and location_map(run.sales()),
        "location_label": location_label,
        "other_locations": other_locations,
        "cod_increase": cod_increase,
    }


def tables(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Show one table. Its number counts the one-way tables, and then the two-way tables."""
    run, model = get_market_run_or_404(project_id, run_id)
    dictionary = run.dataset.dictionary
    labeled = model.labeled(dictionary)
    titles = [table.variable.label(dictionary) for table in model.tables]
    titles += [
        f"{titles[pair.rows.table]} with {titles[pair.columns.table]}"
        for pair in model.two_way_tables
    ]
    selected = min(parse_int(request.GET.get("table")), len(titles) - 1)
    context = {"run": run, "results": run.results, "titles": titles, "selected": selected}
    if selected < len(model.tables):
        table = display_table(labeled, labeled.tables[selected])
        context["entries_to_type"] = display_table(model, model.tables[selected]).entries
        context |= {"table": table, "figure": table_figure(table)}
        context["can_change"] = find_table_term(model, selected) is not None
        context["directions"] = DIRECTION_CHOICES if model.tables[selected].variable.knots else {}
    else:
        grid = display_two_way_table(labeled, model.two_way_tables[selected - len(model.tables)])
        context |= {"grid": grid, "figure": two_way_figure(grid)}
    return render_class_page(request, run.property_class, "models", "market/tables", **context)


def workbook(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    """Download all the tables as a workbook."""
    run, model = get_market_run_or_404(project_id, run_id)
    write = partial(write_xlsx, workbook_sheets(model, run.dataset.dictionary))
    return generated_download(write, f"model-{run.number}-tables.xlsx")


def location(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    """Show the maps of the location factor and of the suggested market areas."""
    run, model = get_market_run_or_404(project_id, run_id)
    context: dict[str, Any] = {"run": run, "results": run.results}
    if model.areas:
        sales = run.sales()
        context["location_map"] = location_map(sales)
        context["areas_map"] = market_areas_map(sales)
        context["areas"] = summarize_market_areas(sales)
    return render_class_page(request, run.property_class, "models", "market/location", **context)


@require_POST
@sample_view("models")
def adopt_areas(request: HttpRequest, sample: ProjectSample, run_id: int) -> HttpResponse:
    """Add the run's market areas to the sample as a column, unless they are there already."""
    run, model = get_market_run_or_404(sample.project.pk, run_id)
    if model.areas is None:
        raise Http404
    area_edits = [edit for edit in sample.definition.edits if isinstance(edit, MarketAreaColumn)]
    name = next((edit.column for edit in area_edits if edit.areas == model.areas), None)
    if name is None:
        names = (f"Market area {n}" if n > 1 else "Market area" for n in count(1))
        name = next(name for name in names if not sample.edited_table.find(name))
        edit = MarketAreaColumn(column=name, areas=model.areas, reason=f"Suggested by {run.title}")
        sample.decide(edit, current_user(request))
    message = f'Any model can now use the column "{name}". Parcels get it from their coordinates.'
    messages.success(request, message)
    return redirect("market_location", sample.project.pk, run_id)
