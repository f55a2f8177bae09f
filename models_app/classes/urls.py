"""URLs for defining classes and choosing their approaches."""

from django.urls import path

from models_app.classes import views

project_patterns = [
    path("classes/", views.index, name="classes"),
    path("classes/new/", views.add, name="new_class"),
    path("classes/<int:class_id>/", views.edit, name="edit_class"),
]

class_patterns = [path("approach/", views.approach, name="approach")]
