"""URLs for jobs and the health check."""

from django.urls import path

from models_app.jobs.views import jobs

project_patterns = [
    path("jobs/<int:job_id>/", jobs.job_progress, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel"),
    path("jobs/<int:job_id>/retry/", jobs.retry, name="retry"),
]

urlpatterns = [
    path("health/", jobs.health_check, name="health"),
    path("jobs/", jobs.job_list, name="jobs"),
]
