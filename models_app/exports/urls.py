"""URLs for exports."""

from django.urls import path

from models_app.exports import views

project_patterns = [
    path("export/", views.export_values, name="export"),
    path("export/<int:roll_id>/<str:layout>.csv", views.download_values, name="download"),
    path("export/layouts/new/", views.edit_layout, name="new_layout"),
    path("export/layouts/<int:layout_id>/", views.edit_layout, name="layout"),
    path("export/model/", views.export_model, name="export_model"),
    path("export/batch/", views.list_revaluations, name="batch"),
]
