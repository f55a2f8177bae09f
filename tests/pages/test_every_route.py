"""Every route and method, as every kind of person, with real records behind the ids."""

import json
import os
import re
from dataclasses import replace

import hypothesis
import pytest
import schemathesis
from django.core.cache import caches
from django.core.files.storage import FileSystemStorage
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import path
from hypothesis import HealthCheck, Phase, given, strategies as st

from models_app.access.middleware import Gate
from models_app.access.routes import routes
from models_app.config import urls
from models_app.models import Dataset, Entry, Project, Token, User
from tests.support import expected_access as table
from tests.support.expected_access import EVERYONE, MEMBERS, OFFICE, OUTSIDER, STRANGER, Ask
from tests.support.furnished import furnish, taken_back
from tests.support.office import Office

LET_IN = 299
pytestmark = pytest.mark.django_db
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic(), pytest.MonkeyPatch.context() as patch:
        for module in ("celery_tasks", "perform"):
            patch.setattr(f"models_app.workers.{module}.close_old_connections", lambda: None)
        patch.setattr(FileSystemStorage, "delete", lambda *_: None)  # it cannot be rolled back
        world, admit = World(Office(Client())), Gate.process_view

        def stop_short(*arguments):
            return admit(*arguments) or (None if world.view_runs else HttpResponse(status=LET_IN))

        patch.setattr(Gate, "process_view", stop_short)
        yield world
        transaction.set_rollback(True)


class World:
    def __init__(self, office):
        self.it = it = furnish(office)
        self.asks, self.ids = table.expected(it), table.usual_ids(it)
        self.client, self.view_runs = Client(), True
        self.elsewhere = Project.objects.create(name="Elsewhere")
        self.people = {who: self._person(who) for who in EVERYONE[1:]}

    def _person(self, who):
        user = User.objects.create_user(who, password=table.PHRASE, is_superuser=who == OFFICE)
        roles = {role: role == who for role in ("administrator", "modeller", "reviewer")}
        if who == OUTSIDER:
            self.elsewhere.memberships.create(user=user, **dict.fromkeys(roles, True))
        for project in (self.it.project, self.it.deleted) if who in MEMBERS[:-1] else ():
            project.memberships.create(user=user, **roles)
        (client := Client()).force_login(user)
        secret = (token := Token(user=user, name="Walk")).issue()
        return client.cookies["appraisal_session"].value, token.pk, secret

    def address(self, ask, **ids):
        return table.address(ask, self.ids, **ids)

    def send(self, ask, who, by_token=False, htmx=False, **ids):
        session, token_id, secret = self.people.get(who, ("", 1, ""))
        self.client.cookies.clear()
        self.client.cookies["appraisal_session"] = "" if by_token else session
        headers = {"Authorization": f"Bearer {secret}"} if by_token else {}
        headers |= {"HX-Request": "true"} if htmx else {}
        address = self.address(ask, **{"token_id": token_id} | ids)
        if ask.method != "POST":
            return self.client.generic(ask.method, address, headers=headers)
        for each in ask.data.values():
            hasattr(each, "seek") and each.seek(0)
        as_json = {"content_type": "application/json"} if ask.route == "api:value" else {}
        return self.client.post(address, ask.data, headers=headers, **as_json)


def outcome(world, ask, who, **how):
    """The status, whether anything changed, and whether the trail grew."""
    with taken_back() as writes:
        before = Entry.objects.count()
        response = world.send(ask, who, **how)
        recorded = Entry.objects.count() > before
    signing_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
    return "sign in" if signing_in else response.status_code, bool(writes), recorded


def refusal_for(ask, who):
    if who == STRANGER:
        return 401 if ask.route.startswith("api:") else "sign in"
    in_a_project = "project_id" in routes()[ask.route]
    return 404 if (who == OUTSIDER and in_a_project) or ask.route == "restore_project" else 403


def test_every_route_is_in_the_table(world):
    assert {ask.route for ask in world.asks} == set(routes())
    assert len(set(routes().values())) == len(routes())


@pytest.mark.parametrize("who", EVERYONE)
def test_each_person_can_do_what_the_manual_says_and_every_change_is_recorded(world, who):
    """The least of those who may runs each view. For the rest, to be let in is enough."""
    wrong = []
    for ask in world.asks:
        for by_token in {False, ask.route.startswith("api:")}:
            world.view_runs = who not in ask.who[1:]
            status, changed, recorded = outcome(world, ask, who, by_token=by_token)
            if not world.view_runs:
                right = status == LET_IN
            elif who in ask.who:
                idle = ask.route == "cancel" and not ask.changes  # an UPDATE that matches no row
                right = status in ask.status and (idle or changed == ask.changes)
                right &= recorded or not changed
            else:
                right = (status, changed, recorded) == (refusal_for(ask, who), False, False)
            wrong += [] if right else [(ask.route, ask.method, status, changed, recorded)]
    world.view_runs = True
    assert wrong == []


def test_a_method_that_is_not_in_the_table_is_refused_even_to_the_office(world):
    listed = {(ask.route, ask.method) for ask in world.asks}
    for ask in {ask.route: ask for ask in world.asks}.values():
        for method in (each for each in METHODS if (ask.route, each) not in listed):
            found = outcome(world, replace(ask, method=method), OFFICE, htmx=True)
            assert found == (405, False, False), (ask.route, method)


urlpatterns = [*urls.urlpatterns, path("new/", lambda request: 1 / 0, name="new")]


def test_a_route_without_a_rule_is_closed(world, settings):
    settings.ROOT_URLCONF = __name__
    world.client.cookies["appraisal_session"] = world.people[OFFICE][0]
    assert world.client.get("/new/").status_code == 405


def test_a_project_out_of_reach_looks_like_one_that_does_not_exist(world):
    def shown(route, project_id):
        response = world.send(Ask(route, "GET", ()), OUTSIDER, project_id=project_id)
        return response.status_code, re.sub(r"\w{64}", "", response.text)

    for route in ("data", "api:project"):
        assert shown(route, world.it.project.pk) == shown(route, 999) == shown(route, 10**30)
    for route in ("home", "api:projects", "tokens"):
        assert "Elsewhere" in (text := shown(route, 0)[1]) and "Made-up town" not in text


def test_a_projects_records_cannot_be_reached_through_another_project(world):
    for ask in world.asks:
        if routes()[ask.route].count("_id>") > 1:
            found = outcome(world, ask, OUTSIDER, project_id=world.elsewhere.pk)
            # A page of an empty project may say that it is empty. Progress asks for a reload.
            assert found in [(404, False, False), (200, False, False)], ask.route
            response = world.send(ask, OUTSIDER, project_id=world.elsewhere.pk)
            assert response.status_code == 404 or (
                {template.name for template in response.templates}
                & {"empty/no_sales.html", "empty/no_rolls.html"}
                or response["HX-Refresh"]
            )


def test_ids_of_another_project_in_a_query_or_a_form_do_nothing(world):
    it, office = world.it, Office.__new__(Office)
    office.client, office.user = Client(), User.objects.get(username=OUTSIDER)
    office.client.force_login(office.user)
    office.start_project("Rival town")
    Dataset.objects.filter(pk=it.spare.pk).update(read_options={"header_row": 1})
    own = office.dataset()
    roll = office.roll(office.run("area"), parcels := office.dataset(kind="parcels"))
    for address in (
        f"data/{own.pk}/reading/",
        f"data/join/?main={it.spare.pk}&other={it.spare.pk}",
        f"data/append/?chosen=1&file={it.spare.pk}&file={own.pk}",
        f"models/new/?from={it.run.pk}",
        f"models/market/?from={it.market.pk}",
        f"values/?from={it.roll.pk}&run={it.run.pk}",
        f"export/?roll={it.roll.pk}",
        f"ratios/?values=roll:{it.roll.pk}",
        f"history/?project={it.project.pk}",
    ):
        text = office.client.get(office.url + address, follow=True).text
        assert not re.search("Made-up town|pools|Colonial|Roll 2", text), address
    for address in (
        f"screening/{it.decision.pk}/",
        f"export/layouts/{it.layout.pk}/",
        f"values/{roll.pk}/changes/{it.amendment.pk}/",
        f"values/{roll.pk}/changes/{it.amendment.pk}/original/",
    ):
        assert office.get(address).status_code == 404, address
    for address, data in (
        (f"data/{own.pk}/reading/", {"like": it.spare.pk, "header_row": "x"}),
        ("values/", {"run": it.run.pk, "dataset": parcels.pk}),
        ("values/", {"run": roll.run_id, "dataset": it.parcels.pk}),
        ("values/", {"run": roll.run_id, "dataset": parcels.pk, "land": it.run.pk}),
        (f"values/{roll.pk}/compare/", {"earlier": it.roll.pk}),
        ("export/", {"layout": it.layout.pk}),
        (f"export/layouts/{it.layout.pk}/", {"action": "delete"}),
        ("explore/exclude/", {"dataset": it.sales.pk, "rows": "2", "reason": "Odd"}),
        *((f"runs/{it.market.pk}/{end}/", {"drop": ""}) for end in ("follow", "control", "areas")),
        ("/tokens/", {"name": "Theirs", "project": it.project.pk}),
        (f"/tokens/{world.people[OFFICE][1]}/revoke/", {}),
    ):
        with taken_back() as writes:
            office.post(address, data)
        assert writes == [], address
    again = office.post(
        "", {"kind": "sales", "previous": it.sales.pk, "file": table.upload("a\n1")}
    )
    assert again.context["dataset"].previous is None
    assert office.submit("lot", **{"from": it.run.pk}).parent is None


def test_unstorable_text_and_huge_numbers_are_never_a_server_error(world):
    odd = "9" * 20 + "\0" + "9" * 20  # a huge number, once its NUL is dropped
    names = "page from roll run user since words name column table term model by search part next"
    query = "&".join(f"{name}={odd}".replace("\0", "%00") for name in names.split())
    for ask in world.asks:
        data = {
            k: v if k in ("action", "file", "rule", "shown", "form-TOTAL_FORMS") else odd
            for k, v in ask.data.items()
        }
        assert outcome(world, replace(ask, data=data, query=query), OFFICE)[0] != 500
    for route, name in (("parcel", "row"), ("run", "run_id"), ("api:values", "layout")):
        for part in ("9" * 40, "%00", "%ED%A0%80"):
            assert outcome(world, Ask(route, "GET", ()), OFFICE, **{name: part})[0] in (
                400,
                404,
                422,
            )


def test_lone_surrogates_are_never_a_server_error(world):
    world.client.cookies["appraisal_session"] = world.people[OFFICE][0]
    form = b'--b\r\nContent-Disposition: form-data; name="name"\r\n\r\nA+2AA-\r\n--b--\r\n'
    kind = "multipart/form-data; boundary=b; charset=utf-7"
    assert world.client.generic("POST", "/projects/new/", form, kind).status_code == 302
    assert Project.objects.first().name == "A"
    address = world.address(Ask("api:value", "POST", ()))
    for body in (
        {"parcel": "\ud800"},
        {"\ud800": 1},
        {"attributes": {"\ud800": "\udfff"}},
        {"attributes": {"lot": 10**400}},
    ):
        sent = world.client.post(address, json.dumps(body), content_type="application/json")
        assert sent.status_code == 422


def test_schemathesis_finds_no_server_error(world):
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # it would end the test's transaction
    headers = {"Authorization": f"Bearer {world.people[OFFICE][2]}"}
    schema = schemathesis.openapi.from_wsgi(
        "/api/openapi.json", get_wsgi_application(), headers=headers
    )
    statuses = []
    try:
        for found in schema.get_all_operations():
            fuzz(world, found.ok(), headers, statuses)
    finally:
        for signal in (request_started, request_finished):
            signal.connect(close_old_connections)
    print({status: statuses.count(status) for status in sorted(set(statuses))})
    assert {200, 202, 404, 422} <= set(statuses) and not {401, 429} & set(statuses)


def fuzz(world, operation, headers, statuses):
    examples = int(os.environ.get("APPRAISAL_TEST_EXAMPLES", "5"))
    modes = schemathesis.GenerationMode
    takes_input = operation.path_parameters or operation.query or operation.body
    kinds = [operation.as_strategy(mode) for mode in (modes if takes_input else [modes.POSITIVE])]

    @hypothesis.settings(
        max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(st.one_of(kinds), st.integers(0, 4))
    def attempt(case, chance):
        if chance < 4:  # mostly real ids, or little would get past the 404
            case.path_parameters |= {k: world.ids[k] for k in case.path_parameters if "_id" in k}
        caches["rates"].clear()
        with taken_back():
            statuses.append(status := case.call(headers=headers).status_code)
        assert status < 500, case

    attempt()
