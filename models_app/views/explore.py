"""The Explore step."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from appraisal.charts.exploration import relationship_figure
from appraisal.errors import AppraisalError
from appraisal.sales.exploration import price_against
from appraisal.sales.identity import parcel_labels
from appraisal.sales.selection import select_sales
from appraisal.tables.names import best_named, suggests
from models_app.models import Dataset, Project
from models_app.models.dataset import confirmed
from models_app.views.page import number, page


def explore(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    datasets = confirmed(project_id, Dataset.Kind.SALES)
    dataset = datasets.filter(pk=number(request.GET.get("dataset"))).first() or datasets.first()
    if dataset is None:
        return page(request, project, "explore", "empty/no_sales")
    roles, columns = dataset.roles, dataset.characteristics
    numbers = [c.name for c in columns if c.type == "number"] or [roles.price]
    name = request.GET.get("column") or best_named(numbers, "living area") or numbers[0]
    as_levels = request.GET.get("as", "levels" if suggests(name, "code") else "") == "levels"
    found: dict[str, Any] = {}
    with dataset.table() as table:
        try:
            found["sales"] = sales = select_sales(table, dataset.sale_roles())
            parcels = parcel_labels(sales.table, roles.id_expressions)
            found["relationship"] = price_against(sales, parcels, name, as_levels)
            found["figure"] = relationship_figure(found["relationship"])
        except AppraisalError as error:
            found["error"] = str(error)
    chosen = {"dataset": dataset, "datasets": datasets, "columns": columns, "name": name}
    return page(request, project, "explore", "explore/index", **chosen, **found)
