"""Members, accounts, tokens and deleted projects."""

import datetime as dt
import html
import io
import time

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from models_app.core.errors import TooManyError
from models_app.models import Attempt, Entry, Job, Project, Token, User

PHRASE = "a made-up phrase"
NEW = {"new_password1": PHRASE, "new_password2": PHRASE}


@pytest.fixture
def chief(office):
    chief = office.colleague("chief")
    User.objects.filter(pk=chief.user.pk).update(is_superuser=True)
    return chief


def program(person, **limits):
    secret = person.post("/tokens/", {"name": "Nightly"} | limits).context["secret"]
    return Client(headers={"Authorization": f"Bearer {secret}"})


def sign_in(client, password=PHRASE, name="clerk", address="127.0.0.1"):
    return client.post("/sign-in/", {"username": name, "password": password}, REMOTE_ADDR=address)


def test_whoever_creates_a_project_administers_it_and_it_keeps_an_administrator(office):
    reader = office.colleague("reader")
    members = reader.post("/projects/new/", {"name": "Mine"}).request["PATH_INFO"] + "members/"
    assert office.get(members).status_code == 404
    assert "needs an administrator" in reader.post(members, {"user": reader.user.pk}).text
    reader.post(members, {"user": office.user.pk, "roles": "administrator", "add": ""})
    assert "Mine" not in reader.post(members, {"user": reader.user.pk, "remove": ""}).text
    assert "Mine" in office.get("/").text


def test_a_refusal_says_who_may_on_a_page_and_under_htmx(office):
    reader = office.colleague("reader")
    said = "Only an administrator of this project can do this. Your role: read-only."
    assert said in reader.post("settings/", {"name": "Theirs"}).text
    asked = reader.client.post(office.url + "settings/", headers={"HX-Request": "true"})
    assert asked.status_code == 403 and asked.text.startswith(said)


def test_an_office_of_one_takes_the_reviewer_role_and_the_roll_says_who_made_it(office):
    office.project.memberships.update(reviewer=False)
    roll = office.roll(office.run("area"), office.dataset(kind="parcels"))
    address, signature = f"values/{roll.pk}/sign-off/", {"revision": 0, "knowing": "on"}
    assert office.post(address, signature).status_code == 403
    office.post(address + "reviewer/")
    assert 'from "administrator" to "administrator, reviewer"' in str(Entry.objects.first())
    assert "The signer also made the roll." in office.post(address, signature).text
    second = office.roll(roll.run, roll.dataset)
    page = office.colleague("reviewer", "reviewer").post(f"values/{second.pk}/sign-off/", signature)
    assert "Signed by reviewer" in page.text and "also made" not in page.text


def test_a_new_user_chooses_a_password_by_a_link_that_works_once(chief):
    link = chief.post("/users/", {"username": "clerk"}).context["link"]
    assert "Someone has that username" in chief.post("/users/", {"username": "Clerk"}).text
    assert Client().post(link[:-2] + "x/", NEW).status_code == 403
    assert "Sign out" in Client().post(link, NEW, follow=True).text
    assert Client().post(link, NEW).status_code == 403
    assert sign_in(Client()).status_code == 302
    assert link.split("/")[-2] not in str(list(Entry.objects.values()))


def test_the_command_lets_a_locked_out_administrator_in_for_a_day(chief, settings):
    call_command("password_link", "chief", stdout=(said := io.StringIO()))
    link = said.getvalue().strip()
    assert Client().get(link).status_code == 200
    assert settings.PASSWORD_RESET_TIMEOUT == 24 * 3600
    Client().post(link, NEW)
    assert chief.client.get("/").status_code == 302  # the old password's sessions end
    with pytest.raises(CommandError, match="Office administrators: chief"):
        call_command("password_link", "nobody")


def test_a_deactivated_users_sessions_tokens_and_links_end_for_good(office, chief):
    api, address = program(office), f"/users/{office.user.pk}/"
    link = chief.post(address, {"action": "link"}).context["link"]
    for action in ("deactivate", "reactivate"):
        chief.post(address, {"action": action})
        assert api.get("/api/projects").status_code == 401
        assert Client().get(link).status_code == 403
    assert office.get("/").status_code == 302


@pytest.mark.parametrize("action", ["demote", "deactivate"])
def test_the_last_office_administrator_stays(office, chief, action):
    own = f"/users/{chief.user.pk}/"
    assert "is the last office administrator" in chief.post(own, {"action": action}).text
    chief.post(f"/users/{office.user.pk}/", {"action": "promote"})
    chief.post(own, {"action": action})
    assert list(User.objects.filter(is_superuser=True, is_active=True)) == [office.user]


def test_guessing_is_stopped_without_locking_out_colleagues_or_the_owners_browser(db):
    for name in ("clerk", "colleague"):
        User.objects.create_user(name, password=PHRASE)
    own, guesser = Client(), Client()
    sign_in(own)
    own.post("/sign-out/")
    assert [sign_in(guesser, "wrong").status_code for _ in range(6)] == [200] * 5 + [429]
    refused = sign_in(guesser)
    assert "Wait 15 minutes" in refused.text and 800 < int(refused["Retry-After"]) <= 900
    assert sign_in(Client(), name="colleague").status_code == sign_in(own).status_code == 302
    for at in range(15):
        sign_in(guesser, "wrong", address=f"192.0.2.{at}")
    assert sign_in(guesser, address="192.0.2.99").status_code == 429
    Attempt.objects.update(at=timezone.now() - dt.timedelta(minutes=16))
    assert sign_in(guesser).status_code == 302
    assert Entry.objects.filter(what="Failed to sign in as clerk").count() == 20
    sign_in(Client(), name=PHRASE)
    assert PHRASE not in str([*Entry.objects.values(), *Attempt.objects.values()])


def test_a_token_can_be_narrowed_can_expire_and_can_be_revoked_by_the_office(office, chief):
    first = office.project
    office.start_project("Second town")
    narrow, reading = program(office, project=first.pk, days=30), program(office, read_only="on")
    assert [each["id"] for each in narrow.get("/api/projects").json()] == [first.pk]
    assert narrow.get(f"/api/projects/{office.project.pk}").status_code == 404
    start = f"/api/projects/{first.pk}/revaluations"
    assert "no roll to follow" in narrow.post(start, {"layout": ""}).json()["detail"]
    assert reading.post(start).json() == {"detail": "This token is read-only."}
    Token.objects.filter(project=first).update(expires=timezone.now())
    assert narrow.get("/api/projects").status_code == 401
    assert reading.get("/api/projects").status_code == 200
    chief.post(f"/tokens/{Token.objects.get(read_only=True).pk}/revoke/")
    assert reading.get("/api/projects").status_code == 401


def test_a_deleted_project_is_out_of_reach_until_it_is_restored_whole(office):
    reader, dataset = office.colleague("reader"), office.dataset()
    content = office.get(f"data/{dataset.pk}/original/").getvalue()
    run = office.submit("area")
    assert "1 deleted project" in office.post("delete/").text
    assert Job.objects.get(pk=run.job_id).status == "cancelled"
    assert office.get().status_code == 404 and office.get("/api/projects").json() == []
    assert "Made-up town" not in reader.get("/").text
    office.post("restore/")
    assert reader.get(f"data/{dataset.pk}/original/").getvalue() == content


def test_each_person_has_a_sample_county_of_their_own(office):
    for person in (office, office.colleague("reader"), office):
        assert person.post("/projects/sample/").status_code == 200
    assert Project.objects.filter(is_sample=True).count() == 2


def test_requests_are_limited_for_each_user_token_and_address(office, settings, monkeypatch):
    api, colleague = program(office), office.colleague("reader")
    settings.REQUESTS_A_MINUTE = settings.STRANGERS_REQUESTS_A_MINUTE = 2
    later = (time.time() // 60 + 1) * 60 + 15
    monkeypatch.setattr(time, "time", lambda: later)
    for client in (office.client, api, Client(), colleague.client):
        answers = [client.get("/api/projects") for _ in range(3)]
        assert [each.status_code == 429 for each in answers] == [False, False, True]
        assert answers[-1]["Retry-After"] == "45"
    assert Client().get("/health/").status_code != 429
    later += 45
    assert office.get().status_code == 200


def test_a_job_over_the_limit_is_refused_in_words_and_leaves_nothing(office, monkeypatch):
    def refuse(*_):
        raise TooManyError("Too many jobs.")

    data = office.builder_data("area")
    monkeypatch.setattr("models_app.jobs.queue.submit", refuse)
    page = office.post("models/new/", data)
    assert (page.status_code, page["Retry-After"]) == (429, "60")
    assert "Too many jobs." in page.text and not office.project.runs.exists()


def test_a_body_over_the_limit_is_refused_and_nothing_private_is_cached(office):
    large = "x" * 3 * 2**20
    assert "2.5 MB" in html.unescape(office.post("settings/", {"name": large}).text)
    as_json = office.client.post("/api/projects", {"a": large}, content_type="application/json")
    assert as_json.status_code == 413
    assert office.get()["Cache-Control"] == "private, no-cache"
    assert (
        office.get(f"data/{office.dataset().pk}/original/")["Cache-Control"] == "private, no-store"
    )
    assert "no-store" in office.get("/tokens/")["Cache-Control"]
