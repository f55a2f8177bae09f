"""The root URL configuration. Each feature lists its own URLs."""

from django.urls import include, path

from models_app.accounts import urls as accounts
from models_app.api.routes import api
from models_app.automatic import urls as automatic
from models_app.classes import urls as classes
from models_app.datasets import urls as datasets
from models_app.exports import urls as exports
from models_app.jobs import urls as jobs
from models_app.modeling import urls as modeling
from models_app.overview import urls as overview
from models_app.projects import urls as projects
from models_app.rolls import urls as rolls
from models_app.samples import urls as samples
from models_app.studies import urls as studies

_PROJECT_FEATURES = (
    overview,
    classes,
    jobs,
    projects,
    datasets,
    samples,
    modeling,
    rolls,
    studies,
    exports,
    automatic,
)
_project_patterns = [
    route for urls in _PROJECT_FEATURES for route in getattr(urls, "project_patterns", [])
]
# Each of these has two addresses. The one without a class means the project's first.
_class_patterns = [
    route for urls in _PROJECT_FEATURES for route in getattr(urls, "class_patterns", [])
]

urlpatterns = [
    *accounts.urlpatterns,
    *jobs.urlpatterns,
    *projects.urlpatterns,
    *modeling.urlpatterns,
    path("projects/<int:project_id>/", include(_project_patterns + _class_patterns)),
    path("projects/<int:project_id>/classes/<int:class_id>/", include(_class_patterns)),
    path("api/", api.urls),
]
