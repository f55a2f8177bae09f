"""URLs for ratio studies and reports."""

from django.urls import path

from models_app.studies.views import ratios, reports, runs, standard

project_patterns = [
    path("ratios/", ratios.summary, name="ratios"),
    path("ratios/groups/", ratios.groups, name="ratio_groups"),
    path("ratios/places/", ratios.time_and_place, name="ratio_places"),
    path("ratios/change/", ratios.before_and_after, name="ratio_change"),
    path("ratios/like/", ratios.like_properties, name="ratio_like"),
    path("ratios/chasing/", ratios.chasing, name="ratio_chasing"),
    path("ratios/representation/", ratios.representativeness, name="ratio_representation"),
    path("ratios/sales/", ratios.sales, name="ratio_sales"),
    path("ratios/sales.csv", ratios.sales_csv, name="ratio_sales_csv"),
    path("runs/<int:run_id>/untrimmed/", runs.untrimmed_cod, name="untrimmed_cod"),
    path("ratios/standard/", standard.edit, name="ratio_standard"),
    path("ratios/reports/", reports.index, name="reports"),
    path("ratios/reports/<slug:kind>.<slug:suffix>", reports.document, name="report"),
]
