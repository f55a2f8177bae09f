"""URLs for ratio studies and reports."""

from django.urls import path

from models_app.studies.views import classes, ratios, reports, runs, standard

project_patterns = [
    path("runs/<int:run_id>/untrimmed/", runs.untrimmed_cod, name="untrimmed_cod"),
    path("values/<int:roll_id>/ratios/", classes.roll_ratios, name="roll_ratios"),
]
class_patterns = [
    path("ratios/", ratios.summary, name="ratios"),
    path("ratios/groups/", ratios.groups, name="ratio_groups"),
    path("ratios/places/", ratios.time_and_place, name="ratio_places"),
    path("ratios/change/", ratios.before_and_after, name="ratio_change"),
    path("ratios/like/", ratios.like_properties, name="ratio_like"),
    path("ratios/chasing/", ratios.chasing, name="ratio_chasing"),
    path("ratios/representation/", ratios.representativeness, name="ratio_representation"),
    path("ratios/sales/", ratios.sales, name="ratio_sales"),
    path("ratios/sales.csv", ratios.sales_csv, name="ratio_sales_csv"),
    path("ratios/standard/", standard.edit, name="ratio_standard"),
    path("ratios/reports/", reports.index, name="reports"),
    path("ratios/reports/<slug:kind>.<slug:suffix>", reports.document, name="report"),
]
