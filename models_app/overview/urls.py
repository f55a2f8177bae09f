"""The URL of a project's table of classes."""

from django.urls import path

from models_app.overview import views

project_patterns = [path("overview/", views.overview, name="overview")]
