"""URLs for the audit, screening, time adjustment and exploration."""

from django.urls import path

from models_app.samples.views import audit, exclusion, explore, screening, trends

class_patterns = [
    path("audit/", audit.audit, name="audit"),
    path("audit/column/", audit.column_detail, name="column"),
    path("screening/", screening.screening, name="screening"),
    path("screening/rule/", screening.rule_form, name="rule_form"),
    path("screening/accept/", screening.accept_suggestions, name="accept"),
    path("screening/<int:decision_id>/", screening.excluded, name="left_out"),
    path("screening/rows.csv", screening.download_rows, name="screened_rows"),
    path("decisions/<int:decision_id>/", screening.change_decision, name="reverse"),
    path("time/", trends.time_adjustment, name="time"),
    path("explore/", explore.scatter, name="explore"),
    path("explore/distribution/", explore.distribution, name="distribution"),
    path("explore/groups/", explore.groups, name="groups"),
    path("explore/map/", explore.sales_map, name="map"),
    path("explore/correlations/", explore.correlations, name="correlations"),
    path("explore/selection/", exclusion.select, name="selection"),
    path("explore/exclude/", exclusion.exclude, name="exclude"),
]
