"""URLs for ratio studies and reports."""

from django.urls import path

from models_app.studies.views import ratio_sales, ratios, reports, standard

project_patterns = [
    path("ratios/", ratios.summary, name="ratios"),
    path("ratios/groups/", ratios.groups, name="ratio_groups"),
    path("ratios/places/", ratios.places, name="ratio_places"),
    path("ratios/change/", ratios.change, name="ratio_change"),
    path("ratios/like/", ratios.like, name="ratio_like"),
    path("ratios/chasing/", ratios.chasing, name="ratio_chasing"),
    path("ratios/representation/", ratios.representation, name="ratio_representation"),
    path("ratios/sales/", ratio_sales.sales, name="ratio_sales"),
    path("ratios/sales.csv", ratio_sales.download, name="ratio_sales_csv"),
    path("ratios/standard/", standard.edit, name="ratio_standard"),
    path("ratios/reports/", reports.reports, name="reports"),
    path("ratios/reports/<slug:kind>.<slug:suffix>", reports.document, name="report"),
]
