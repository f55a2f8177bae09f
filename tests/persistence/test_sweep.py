import datetime as dt
import os

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from models_app.core.stored_files import sweep
from models_app.models import Dataset, Project


def days_ago(days):
    return timezone.now() - dt.timedelta(days)


def stored(folder, age):
    name = default_storage.save(f"{folder}/file", ContentFile(b"x"))
    os.utime(default_storage.path(name), (days_ago(age).timestamp(),) * 2)
    return name


@pytest.fixture
def folder(db, settings, tmp_path):
    """Of a project that is a month old, with six files that are a week old."""
    settings.MEDIA_ROOT = tmp_path
    project = Project.objects.create(name="Made-up town")
    Project.objects.update(created=days_ago(30))
    folder = f"project-{project.pk}"
    for _ in range(3):
        Dataset.objects.create(
            project=project, original=stored(folder, 7), parquet=stored(folder, 7)
        )
    return folder


def test_only_old_files_that_nothing_names_are_removed(folder):
    stray, as_key, as_value = (stored(folder, 10) for _ in range(3))
    Dataset.objects.update(recipe={as_key: 1, "files": {"7": ["sales.csv", as_value]}})
    Dataset.objects.create(project=Project.objects.get(), original=stored(folder, 0))
    stored(folder, 0.5)
    others = [stored("scratch", 10), stored("project-999", 10)]
    assert sweep() == [stray]
    assert len(default_storage.listdir(folder)[1]) == 10
    assert all(map(default_storage.exists, others))


def test_a_database_with_none_of_the_files_removes_nothing(folder):
    Dataset.objects.all().delete()
    assert sweep() == []


def test_another_office_that_has_since_filled_the_folder_removes_nothing(folder):
    stored(folder, 40)
    assert sweep() == []


def test_a_database_that_names_a_missing_file_removes_nothing(folder):
    stored(folder, 10)
    Dataset.objects.create(project=Project.objects.get(), original=f"{folder}/elsewhere")
    assert sweep() == []


def test_an_earlier_copy_of_the_database_leaves_the_later_files(folder):
    stored(folder, 3)
    assert sweep() == []
