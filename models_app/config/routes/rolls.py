"""The Values and Export steps."""

from django.urls import path

from models_app.views import rolls

urlpatterns = [
    path("values/", rolls.values, name="values"),
    path("values/<int:roll_id>/", rolls.detail, name="roll"),
    path("values/<int:roll_id>/rows/<int:row>/", rolls.parcel, name="parcel"),
    path("export/", rolls.export, name="export"),
    path("export/<int:roll_id>/<str:layout>.csv", rolls.download, name="download"),
]
