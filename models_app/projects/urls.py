"""URLs for projects, their members and their history."""

from django.urls import path

from models_app.projects.views import history, projects

project_patterns = [
    path("settings/", projects.edit, name="edit_project"),
    path("archive/", projects.archive, name="archive_project"),
    path("delete/", projects.delete, name="delete_project"),
    path("restore/", projects.restore, name="restore_project"),
    path("members/", projects.members, name="members"),
    path("history/", history.history, name="trail"),
    path("history.csv", history.download, name="trail_csv"),
]

urlpatterns = [
    path("", projects.home, name="home"),
    path("projects/new/", projects.create, name="new_project"),
    path("history/", history.history, name="office_trail"),
    path("history.csv", history.download, name="office_trail_csv"),
]
