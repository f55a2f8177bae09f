"""Erasing a deleted project."""

import io

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command

from models_app.core.stored_files import attached_files
from models_app.management.erasure import files_of
from models_app.models import Project, Token
from tests.support.furnished import furnish


def erase(*words):
    call_command("erase_project", *words, stdout=(said := io.StringIO()))
    return said.getvalue()


def test_a_deleted_project_is_erased_but_for_its_trail_and_no_other_is_touched(office):
    it, address = furnish(office), office.url
    project, named = it.project, (it.project.pk, it.project.name)
    office.post(f"values/{it.signed.pk}/correction/")
    Token(user=office.user, name="Nightly", project=project).issue()
    office.start_project("Next door")
    other = office.dataset()
    with pytest.raises(CommandError, match="Delete it first"):
        erase(*named, "--even-if-signed")
    office.post(f"{address}delete/")
    assert "(1 signed)" in erase()
    for words, refusal in (
        (named[:1], "exact name"),
        ((project.pk, "Next door"), "exact name"),
        (named, "has a signed roll"),
    ):
        with pytest.raises(CommandError, match=refusal):
            erase(*words)
    assert all(map(default_storage.exists, attached_files()))
    entries = project.trail.count()

    assert erase(*named, "--even-if-signed").startswith("Erased Made-up town")
    left = {
        each.related_model.__name__
        for each in Project._meta.get_fields(include_hidden=True)
        if each.one_to_many and each.related_model.objects.filter(project=project).exists()
    }
    assert (left, files_of(project), project.trail.count()) == ({"Entry"}, [], entries + 1)
    assert set(files_of(other.project)) >= attached_files() == {f.name for f in other.files()}
    assert "Made-up town" not in erase()
    assert office.post(f"{address}restore/").status_code == 404


def test_an_erasure_that_was_cut_short_is_listed_and_can_be_ended(office, monkeypatch):
    project = office.dataset().project
    office.post("delete/")
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", lambda name: None)
        erase(project.pk, project.name)
    assert project.name in erase()
    erase(project.pk, project.name)
    assert (files_of(project), erase()) == ([], "No deleted project is left.\n")
