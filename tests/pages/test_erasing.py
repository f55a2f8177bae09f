"""Erasing a deleted project."""

import io

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.utils import timezone

from models_app.core.stored_files import attached_files, list_project_files
from models_app.models import Project, Token
from tests.support.full_project import build_full_project


def erase(*arguments):
    return call_command("erase_project", *arguments, stdout=io.StringIO())


def models_with_rows_for(project):
    return {
        relation.related_model.__name__
        for relation in Project._meta.get_fields(include_hidden=True)
        if relation.one_to_many and relation.related_model.objects.filter(project=project).exists()
    }


def test_erasing_leaves_only_the_audit_trail_and_touches_no_other_project(office):
    records = build_full_project(office)
    project = records.project
    office.post(f"values/{records.signed.pk}/correction/")
    Token(user=office.user, name="Nightly", project=project).issue()
    office.post("delete/")
    office.start_project("Next door")
    other_files = {file.name for file in office.add_dataset().files()}
    event_count = project.audit_events.count()

    erase(project.pk, project.name, "--even-if-signed")

    assert models_with_rows_for(project) == {"AuditEvent"}
    assert project.audit_events.count() == event_count + 1
    assert list_project_files(project) == []
    assert attached_files() == other_files
    assert all(map(default_storage.exists, other_files))
    assert project.name not in erase()
    assert office.post(f"{project.get_absolute_url()}restore/").status_code == 404


def test_a_project_that_is_not_deleted_cannot_be_erased(office):
    with pytest.raises(CommandError, match="Delete it first"):
        erase(office.project.pk, office.project.name, "--even-if-signed")


@pytest.mark.parametrize("name", [[], ["Next door"]])
def test_erasing_needs_the_projects_exact_name(office, name):
    office.post("delete/")
    with pytest.raises(CommandError, match="exact name"):
        erase(office.project.pk, *name)


def test_a_signed_roll_is_listed_and_stops_the_erasure(office):
    office.make_roll(office.make_run("area"), office.add_dataset(kind="parcels"))
    office.project.rolls.update(signed=timezone.now())
    office.post("delete/")
    assert "(1 signed)" in erase()
    with pytest.raises(CommandError, match="--even-if-signed"):
        erase(office.project.pk, office.project.name)
    assert all(map(default_storage.exists, attached_files()))


def test_an_interrupted_erasure_is_listed_and_can_be_finished(office, monkeypatch):
    project = office.add_dataset().project
    office.post("delete/")
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", lambda name: None)
        erase(project.pk, project.name)
    assert project.name in erase()
    erase(project.pk, project.name)
    assert list_project_files(project) == []
    assert project.name not in erase()
