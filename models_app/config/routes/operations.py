"""Jobs, and the state of the machinery."""

from django.urls import path

from models_app.views import health, jobs

urlpatterns = [
    path("health/", health.health, name="health"),
    path("jobs/", jobs.listing, name="jobs"),
    path("projects/<int:project_id>/jobs/<int:job_id>/", jobs.progress, name="job"),
    path("projects/<int:project_id>/jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel"),
    path("projects/<int:project_id>/jobs/<int:job_id>/retry/", jobs.retry, name="retry"),
]
