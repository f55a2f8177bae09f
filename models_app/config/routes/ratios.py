"""The Ratios step."""

from django.urls import path

from models_app.views import ratios

urlpatterns = [
    path("ratios/", ratios.ratios, name="ratios"),
]
