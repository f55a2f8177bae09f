"""Orphan files are deleted, but only if the database is the one that the folder belongs to."""

import datetime as dt
import os

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from models_app.core.stored_files import delete_orphan_files
from models_app.models import Dataset, Project


def days_ago(days):
    return timezone.now() - dt.timedelta(days)


def store_file(folder, age):
    """Store a file that is `age` days old, and return its name."""
    name = default_storage.save(f"{folder}/file", ContentFile(b"x"))
    os.utime(default_storage.path(name), (days_ago(age).timestamp(),) * 2)
    return name


@pytest.fixture
def folder(db, settings, tmp_path):
    """The folder of a project that is a month old, with six files that are a week old."""
    settings.MEDIA_ROOT = tmp_path
    project = Project.objects.create(name="Made-up town")
    Project.objects.update(created=days_ago(30))
    folder = f"project-{project.pk}"
    for _ in range(3):
        Dataset.objects.create(
            project=project, original=store_file(folder, 7), parquet=store_file(folder, 7)
        )
    return folder


def test_only_old_files_that_nothing_names_are_removed(folder):
    orphan = store_file(folder, 10)
    as_key = store_file(folder, 10)
    as_value = store_file(folder, 10)
    Dataset.objects.update(recipe={as_key: 1, "files": {"7": ["sales.csv", as_value]}})
    Dataset.objects.create(project=Project.objects.get(), original=store_file(folder, 0))
    store_file(folder, 0.5)
    others = [store_file("scratch", 10), store_file("project-999", 10)]
    assert delete_orphan_files() == [orphan]
    assert len(default_storage.listdir(folder)[1]) == 10
    assert all(map(default_storage.exists, others))


def test_a_database_with_none_of_the_files_removes_nothing(folder):
    Dataset.objects.all().delete()
    assert delete_orphan_files() == []


def test_another_office_that_has_since_filled_the_folder_removes_nothing(folder):
    store_file(folder, 40)
    assert delete_orphan_files() == []


def test_a_database_that_names_a_missing_file_removes_nothing(folder):
    store_file(folder, 10)
    Dataset.objects.create(project=Project.objects.get(), original=f"{folder}/elsewhere")
    assert delete_orphan_files() == []


def test_an_earlier_copy_of_the_database_leaves_the_later_files(folder):
    store_file(folder, 3)
    assert delete_orphan_files() == []
