"""The address of Value everything."""

from django.urls import path

from models_app.automatic import views

project_patterns = [path("value-everything/", views.value_everything, name="value_everything")]
