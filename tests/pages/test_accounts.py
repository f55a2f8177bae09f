"""Managing users, password links and API tokens."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from models_app.models import AuditEvent, Token, User

PASSWORD = "a made-up phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.fixture
def chief(office):
    """An office administrator."""
    chief = office.add_colleague("chief")
    User.objects.filter(pk=chief.user.pk).update(is_superuser=True)
    return chief


@pytest.fixture
def link(chief):
    """The password link of a new user named clerk."""
    return chief.post("/users/", {"username": "clerk"}).context["link"]


def token_client(user, **options):
    secret = user.post("/tokens/", {"name": "Nightly"} | options).context["secret"]
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_password_link_sets_the_password_and_signs_in(link):
    user = Client().post(link, NEW_PASSWORD, follow=True).wsgi_request.user
    assert user.get_username() == "clerk"
    assert user.check_password(PASSWORD)


def test_a_password_link_works_once(link):
    Client().post(link, NEW_PASSWORD)
    assert Client().post(link, NEW_PASSWORD).status_code == 403


def test_an_altered_password_link_does_not_work(link):
    assert Client().post(link[:-2] + "x/", NEW_PASSWORD).status_code == 403


def test_a_password_link_lasts_a_day(settings):
    assert settings.PASSWORD_RESET_TIMEOUT == 24 * 3600


def test_a_password_link_stays_out_of_the_audit_trail(link):
    Client().post(link, NEW_PASSWORD)
    assert link.split("/")[-2] not in str(list(AuditEvent.objects.values()))


def test_a_username_that_differs_only_in_case_is_taken(chief):
    form = chief.post("/users/", {"username": "Chief"}).context["form"]
    assert form.has_error("username", "unique")


def test_the_commands_link_resets_a_password_and_ends_the_old_sessions(chief):
    link = call_command("password_link", "chief", stdout=io.StringIO())
    assert Client().get(link).status_code == 200
    Client().post(link, NEW_PASSWORD)
    assert chief.client.get("/").status_code == 302
    assert AuditEvent.objects.filter(via="appraisal manage").count() == 1


def test_the_command_lists_the_administrators_if_the_user_is_unknown(chief):
    with pytest.raises(CommandError, match="chief"):
        call_command("password_link", "nobody")


def test_a_deactivated_users_sessions_tokens_and_links_end_for_good(office, chief):
    api = token_client(office)
    url = f"/users/{office.user.pk}/"
    link = chief.post(url, {"action": "link"}).context["link"]
    for action in ("deactivate", "reactivate"):
        chief.post(url, {"action": action})
        assert api.get("/api/projects").status_code == 401
        assert Client().get(link).status_code == 403
    assert office.get("/").status_code == 302


@pytest.mark.parametrize("action", ["demote", "deactivate"])
def test_the_last_office_administrator_must_appoint_another_to_leave(office, chief, action):
    administrators = User.objects.filter(is_superuser=True, is_active=True)
    page = chief.post(f"/users/{chief.user.pk}/", {"action": action})
    assert [message.level_tag for message in page.context["messages"]] == ["error"]
    assert administrators.get() == chief.user
    chief.post(f"/users/{office.user.pk}/", {"action": "promote"})
    chief.post(f"/users/{chief.user.pk}/", {"action": action})
    assert administrators.get() == office.user


def test_a_token_can_be_limited_to_one_project(office):
    first = office.project
    office.start_project("Second town")
    api = token_client(office, project=first.pk)
    assert [project["id"] for project in api.get("/api/projects").json()] == [first.pk]
    assert api.get(f"/api/projects/{office.project.pk}").status_code == 404
    # It may write there. The view refuses only because the project has no roll yet.
    assert api.post(f"/api/projects/{first.pk}/revaluations", {"layout": ""}).status_code == 422


def test_a_read_only_token_cannot_write(office):
    api = token_client(office, read_only="on")
    assert api.get("/api/projects").status_code == 200
    assert api.post(f"/api/projects/{office.project.pk}/revaluations").status_code == 403


def test_a_token_stops_working_when_it_expires(office):
    api = token_client(office, days=30)
    assert api.get("/api/projects").status_code == 200
    assert (Token.objects.get().expires - timezone.now()).days == 29
    Token.objects.update(expires=timezone.now())
    assert api.get("/api/projects").status_code == 401


def test_an_office_administrator_can_revoke_anyones_token(office, chief):
    api = token_client(office)
    chief.post(f"/tokens/{Token.objects.get().pk}/revoke/")
    assert api.get("/api/projects").status_code == 401
