"""URLs for the model builders and runs."""

from django.urls import path

from models_app.modeling.views import (
    builder,
    comparison,
    diagnostics,
    lesson,
    market,
    market_builder,
    runs,
)

class_patterns = [
    path("models/", comparison.compare, name="models"),
    path("models/new/", builder.build, name="build"),
    path("models/new/term/", builder.term, name="term"),
    path("models/new/sales/", builder.sales_in_use, name="sales_in_use"),
    path("models/market/", market_builder.build, name="build_market"),
]

project_patterns = [
    path("runs/<int:run_id>/control/", market_builder.change_model, name="market_control"),
    path("runs/<int:run_id>/tables/", market.tables, name="market_tables"),
    path("runs/<int:run_id>/tables.xlsx", market.workbook, name="market_workbook"),
    path("runs/<int:run_id>/location/", market.location, name="market_location"),
    path("runs/<int:run_id>/areas/", market.adopt_areas, name="adopt_areas"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("runs/<int:run_id>/next/", runs.next_steps, name="next_steps"),
    path("runs/<int:run_id>/follow/", builder.run_suggestion, name="follow"),
    path("runs/<int:run_id>/diagnostics/", diagnostics.diagnostics, name="diagnostics"),
    path("runs/<int:run_id>/stability/", diagnostics.stability_table, name="stability"),
    path("runs/<int:run_id>/exclude/", diagnostics.exclude, name="exclude_influential"),
    path("runs/<int:run_id>/discard/", runs.discard, name="discard_run"),
    path("runs/<int:run_id>/specification.toml", runs.specification, name="run_specification"),
    path("runs/<int:run_id>/model.json", runs.model_file, name="run_model"),
    path("runs/<int:run_id>/sales.csv", runs.sales, name="run_sales"),
    path("lesson/", lesson.lesson, name="lesson"),
]

urlpatterns = [path("projects/sample/", lesson.create_sample, name="new_sample")]
