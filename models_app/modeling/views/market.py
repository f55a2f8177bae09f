"""A market model's tables, and its maps of location and market areas."""

from functools import partial
from itertools import count
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from appraisal.approaches.market.controls import term_of
from appraisal.approaches.market.description import area_figures
from appraisal.approaches.market.display_tables import printed, printed_grid, sheets
from appraisal.approaches.market.model import MarketModel
from appraisal.charts import market as charts
from appraisal.formula.syntax import columns_in, parse
from appraisal.preparation.edits import Areas, source_columns
from appraisal.tables.names import name_key
from appraisal.tables.writers.xlsx import write_xlsx
from models_app.core.downloads import written
from models_app.core.pages import author, number, page
from models_app.datasets.models.decision import decide
from models_app.modeling.forms.market import DIRECTIONS, LOCATIONS
from models_app.modeling.models import Run, finished
from models_app.samples.services import OpenSample
from models_app.samples.views.base import sample_view

_CHIEF_TABLES = 6


def _market_run(project_id: int, run_id: int) -> tuple[Run, MarketModel]:
    run = get_object_or_404(finished(project_id), pk=run_id)
    if not isinstance(run.model, MarketModel):
        raise Http404
    return run, run.model


def overview(run: Run) -> dict[str, Any]:
    """What a market model's results page has that a regression's lacks."""
    model, figures = run.model, run.results.market
    assert isinstance(model, MarketModel) and figures
    numbers = {table.variable.title: at for at, table in enumerate(model.tables)}
    drivers = [
        (each, numbers.get(each.name), 100 * each.swing / figures.drivers[0].swing)
        for each in figures.drivers
    ]
    chief = [(at, printed(model, model.tables[at])) for _, at, _ in drivers if at is not None]
    chief.sort(key=lambda pair: pair[1].role != "time")
    held, other = run.results.cross_validated, figures.with_comparables
    spec = run.specification
    nodes = [*model.nodes(), *(parse(text) for text in (spec.price, spec.date) if text)]
    read = source_columns([name for node in nodes for name in columns_in(node)], spec.edits)
    used = set(map(name_key, read))
    return {
        "unused": [c.name for c in run.dataset.profile.columns if name_key(c.name) not in used],
        "drivers": drivers,
        "chief": [(at, table, charts.table_figure(table)) for at, table in chief[:_CHIEF_TABLES]],
        "location": model.areas and charts.location_map(run.sales()),
        "made_of": LOCATIONS[run.specification.location],
        "variants": {
            key: name for key, name in LOCATIONS.items() if key != run.specification.location
        },
        "cost": held and other and held.ratios.cod - other.ratios.cod,
    }


def tables(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run, model = _market_run(project_id, run_id)
    titles = [table.variable.title for table in model.tables]
    titles += [table.title(model.tables) for table in model.two_ways]
    chosen = min(number(request.GET.get("table")), len(titles) - 1)
    found: dict[str, Any]
    if chosen < len(model.tables):
        table = printed(model, model.tables[chosen])
        found = {"table": table, "figure": charts.table_figure(table)}
        found |= {
            "controlled": term_of(model, chosen) is not None,
            "ordered": bool(model.tables[chosen].variable.knots),
        }
    else:
        grid = printed_grid(model, model.two_ways[chosen - len(model.tables)])
        found = {"grid": grid, "figure": charts.grid_figure(grid)}
    found |= {"titles": list(enumerate(titles)), "chosen": chosen, "directions": DIRECTIONS}
    return page(
        request, run.project, "models", "market/tables", run=run, results=run.results, **found
    )


def workbook(request: HttpRequest, project_id: int, run_id: int) -> HttpResponseBase:
    run, model = _market_run(project_id, run_id)
    return written(partial(write_xlsx, sheets(model)), f"model-{run.number}-tables.xlsx")


def location(request: HttpRequest, project_id: int, run_id: int) -> HttpResponse:
    run, model = _market_run(project_id, run_id)
    found = {}
    if model.areas:
        sales = run.sales()
        found = {
            "location": charts.location_map(sales),
            "on_map": charts.areas_map(sales),
            "areas": area_figures(sales),
        }
    return page(
        request, run.project, "models", "market/location", run=run, results=run.results, **found
    )


@require_POST
@sample_view("models")
def adopt_areas(request: HttpRequest, sample: OpenSample, run_id: int) -> HttpResponse:
    run, model = _market_run(sample.project.pk, run_id)
    if model.areas is None:
        raise Http404
    edits = sample.definition.edits
    name = next((e.column for e in edits if isinstance(e, Areas) and e.areas == model.areas), None)
    if name is None:
        names = (f"Market area {n}".removesuffix(" 1") for n in count(1))
        name = next(name for name in names if not sample.edited.find(name))
        edit = Areas(column=name, areas=model.areas, reason=f"Suggested by {run.title}")
        decide(sample.project, edit, author(request))
    messages.success(
        request,
        f'Any model can now use the column "{name}". Parcels get it from their coordinates.',
    )
    return redirect("market_location", sample.project.pk, run_id)
