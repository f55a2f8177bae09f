"""URLs for jobs and the health check."""

from django.urls import path

from models_app.jobs.views import health, jobs

project_patterns = [
    path("jobs/<int:job_id>/", jobs.progress, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel"),
    path("jobs/<int:job_id>/retry/", jobs.retry, name="retry"),
]

urlpatterns = [
    path("health/", health.health, name="health"),
    path("jobs/", jobs.listing, name="jobs"),
]
