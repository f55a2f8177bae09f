"""URLs for exports."""

from django.urls import path

from models_app.exports import views

project_patterns = [
    path("export/", views.index, name="export"),
    path("export/<int:roll_id>/<str:layout>.csv", views.download, name="download"),
    path("export/layouts/new/", views.layout, name="new_layout"),
    path("export/layouts/<int:layout_id>/", views.layout, name="layout"),
    path("export/model/", views.model, name="export_model"),
    path("export/batch/", views.batch, name="batch"),
]
