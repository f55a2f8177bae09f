"""A project's members and roles, and deleting a project."""

import pytest

from models_app.access.permissions import DENIAL_MESSAGES, Permission
from models_app.models import AuditEvent, Job, Project

SIGNATURE = {"revision": 0, "knowing": "on"}


@pytest.fixture
def reader(office):
    return office.add_colleague("reader")


@pytest.fixture
def roll(office):
    return office.make_roll(office.make_run("area"), office.add_dataset(kind="parcels"))


def test_the_creator_of_a_project_is_its_administrator_and_only_member(office, reader):
    reader.post("/projects/new/", {"name": "Mine"})
    project = Project.objects.get(name="Mine")
    assert project.memberships.get(user=reader.user).roles == {"administrator"}
    assert office.get(project.get_absolute_url()).status_code == 404


def test_the_last_administrator_cannot_step_down(office):
    page = office.post("members/", {"user": office.user.pk})
    assert page.context["form"].non_field_errors()
    assert office.project.memberships.get().administrator


def test_an_administrator_can_leave_after_appointing_another(office, reader):
    office.post("members/", {"user": reader.user.pk, "roles": "administrator"})
    page = office.post("members/", {"user": office.user.pk, "remove": ""})
    assert page.redirect_chain == [("/", 302)]
    assert office.project.memberships.get(administrator=True).user == reader.user
    assert office.get().status_code == 404


@pytest.mark.parametrize(
    ("headers", "content_type"), [({}, "text/html"), ({"HX-Request": "true"}, "text/plain")]
)
def test_a_denial_says_who_may_and_names_the_users_role(reader, headers, content_type):
    response = reader.client.post(reader.url + "settings/", {"name": "Theirs"}, headers=headers)
    assert response.status_code == 403
    assert response["Content-Type"].startswith(content_type)
    assert DENIAL_MESSAGES[Permission.ADMINISTER] in response.text
    assert "read-only" in response.text


def test_an_administrator_must_take_the_reviewer_role_to_sign(office, roll):
    office.project.memberships.update(reviewer=False)
    url = f"values/{roll.pk}/sign-off/"
    assert office.post(url, SIGNATURE).status_code == 403
    office.post(url + "reviewer/")
    assert AuditEvent.objects.first().changes == [
        ["Roles", "administrator", "administrator, reviewer"]
    ]
    office.post(url, SIGNATURE)
    roll.refresh_from_db()
    assert roll.signed


@pytest.mark.parametrize("signer_is_author", [True, False])
def test_the_sign_off_page_says_whether_the_signer_made_the_roll(office, roll, signer_is_author):
    signer = office if signer_is_author else office.add_colleague("reviewer", "reviewer")
    page = signer.post(f"values/{roll.pk}/sign-off/", SIGNATURE)
    assert f"Signed by {signer.user}" in page.text
    assert ("also made" in page.text) == signer_is_author


def test_deleting_a_project_cancels_its_jobs(office):
    run = office.submit_run("area")
    office.post("delete/")
    assert Job.objects.get(pk=run.job_id).status == Job.Status.CANCELLED


def test_a_deleted_project_is_hidden_and_only_its_administrator_may_restore_it(office, reader):
    assert f"{office.url}restore/" in office.post("delete/").text
    assert office.get().status_code == 404
    assert office.get("/api/projects").json() == []
    assert office.project.name not in reader.get("/").text


def test_a_restored_project_has_its_members_and_files(office, reader):
    url = f"data/{office.add_dataset().pk}/original/"
    content = office.get(url).getvalue()
    office.post("delete/")
    office.post("restore/")
    assert reader.get(url).getvalue() == content


def test_each_user_has_one_sample_county(office, reader):
    for user in (office, reader, office):
        assert user.post("/projects/sample/").status_code == 200
    assert Project.objects.filter(is_sample=True).count() == 2
