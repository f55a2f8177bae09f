"""Every route and method, as every kind of user, with real records behind the ids."""

import json
import os
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import hypothesis
import pytest
import schemathesis
from django.core.cache import cache
from django.core.files.storage import FileSystemStorage
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import path
from hypothesis import HealthCheck, Phase, given, strategies as st

from models_app.access.middleware import AccessMiddleware
from models_app.access.rules import route_paths
from models_app.config import urls
from models_app.models import AuditEvent, Dataset, Project, Token, User
from tests.support.expected_access import (
    ANONYMOUS,
    EVERYONE,
    MEMBERS,
    OUTSIDER,
    PASSWORD,
    SIGNED_IN,
    SUPERUSER,
    RouteCase,
    case_url,
    default_url_arguments,
    route_cases,
)
from tests.support.full_project import build_full_project, rolled_back, uploaded_file
from tests.support.office import OfficeClient

pytestmark = pytest.mark.django_db
AUTHORIZED = 299  # the status when the middleware allows a request, but the view is skipped
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Credentials(NamedTuple):
    session: str = ""
    token_id: int = 1
    token_secret: str = ""


class Effect(NamedTuple):
    status: int | str
    wrote: bool = False
    audited: bool = False


class RouteTester:
    """A full project, a user of each kind, and a client that can act as any of them."""

    def __init__(self):
        self.records = build_full_project(OfficeClient(Client()))
        self.cases = route_cases(self.records)
        self.ids = default_url_arguments(self.records)
        self.client = Client()
        self.skip_views = False
        self.other_project = Project.objects.create(name="Elsewhere")
        self.credentials = {name: self._create_user(name) for name in SIGNED_IN}
        self.credentials[ANONYMOUS] = Credentials()

    def _create_user(self, name):
        user = User.objects.create_user(name, password=PASSWORD, is_superuser=name == SUPERUSER)
        roles = {role: role == name for role in ("administrator", "modeler", "reviewer")}
        if name == OUTSIDER:
            self.other_project.memberships.create(user=user, **dict.fromkeys(roles, True))
        elif name in MEMBERS and name != SUPERUSER:
            for project in (self.records.project, self.records.deleted):
                project.memberships.create(user=user, **roles)
        client = Client()
        client.force_login(user)
        token = Token(user=user, name="Every route")
        secret = token.issue()
        return Credentials(client.cookies["appraisal_session"].value, token.pk, secret)

    def client_for(self, user):
        self.client.cookies.clear()
        self.client.cookies["appraisal_session"] = self.credentials[user].session
        return self.client

    def send(self, case, user, by_token=False, htmx=False, **ids):
        credentials = self.credentials[user]
        client = self.client_for(ANONYMOUS if by_token else user)
        headers = {"Authorization": f"Bearer {credentials.token_secret}"} if by_token else {}
        if htmx:
            headers["HX-Request"] = "true"
        url = case_url(case, self.ids, **{"token_id": credentials.token_id} | ids)
        if case.method != "POST":
            return client.generic(case.method, url, headers=headers)
        for value in case.data.values():
            if hasattr(value, "seek"):
                value.seek(0)
        is_json = case.route in ("api:value", "api:acknowledge")
        as_json = {"content_type": "application/json"} if is_json else {}
        return client.post(url, case.data, headers=headers, **as_json)

    def try_request(self, case, user, **options):
        """Send a request, roll it back, and return its Effect."""
        with rolled_back() as writes:
            event_count = AuditEvent.objects.count()
            response = self.send(case, user, **options)
            audited = AuditEvent.objects.count() > event_count
        to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
        return Effect("sign in" if to_sign_in else response.status_code, bool(writes), audited)


@pytest.fixture(scope="module")
def tester(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic(), pytest.MonkeyPatch.context() as patch:
        for module in ("celery_tasks", "perform"):
            patch.setattr(f"models_app.workers.{module}.close_old_connections", lambda: None)
        patch.setattr(FileSystemStorage, "delete", lambda *_: None)  # it cannot be rolled back
        tester = RouteTester()
        authorize = AccessMiddleware.process_view

        def process_view(*arguments):
            response = authorize(*arguments)
            if response is None and tester.skip_views:
                return HttpResponse(status=AUTHORIZED)
            return response

        patch.setattr(AccessMiddleware, "process_view", process_view)
        yield tester
        transaction.set_rollback(True)


def denial_status(case, user):
    if user == ANONYMOUS:
        return 401 if case.route.startswith("api:") else "sign in"
    in_a_project = "project_id" in route_paths()[case.route]
    return 404 if (user == OUTSIDER and in_a_project) or case.route == "restore_project" else 403


def is_expected(effect, case, user):
    if user not in case.allowed_users:
        return effect == Effect(denial_status(case, user))
    if user != case.allowed_users[0]:
        return effect.status == AUTHORIZED
    updates_no_row = case.route == "cancel" and not case.writes
    return (
        effect.status in case.status
        and (updates_no_row or effect.wrote == case.writes)
        and (effect.audited or not effect.wrote)
    )


def test_every_route_has_a_case(tester):
    assert {case.route for case in tester.cases} == set(route_paths())
    assert len(set(route_paths().values())) == len(route_paths())


@pytest.mark.parametrize("user", EVERYONE)
def test_each_user_can_do_what_the_manual_says_and_every_change_is_audited(tester, user):
    """Only the least privileged user who is allowed runs each view, to save time."""
    failures = []
    for case in tester.cases:
        tester.skip_views = user in case.allowed_users[1:]
        for by_token in {False, case.route.startswith("api:")}:
            effect = tester.try_request(case, user, by_token=by_token)
            if not is_expected(effect, case, user):
                failures.append((case.route, case.method, effect))
    tester.skip_views = False
    assert failures == []


def test_an_unlisted_method_is_refused_even_to_a_superuser(tester):
    listed = {(case.route, case.method) for case in tester.cases}
    for case in {case.route: case for case in tester.cases}.values():
        for method in METHODS:
            if (case.route, method) not in listed:
                effect = tester.try_request(replace(case, method=method), SUPERUSER, htmx=True)
                assert effect == Effect(405), (case.route, method)


urlpatterns = [*urls.urlpatterns, path("new/", lambda request: 1 / 0, name="new")]


def test_a_route_without_a_rule_is_closed(tester, settings):
    settings.ROOT_URLCONF = __name__
    assert tester.client_for(SUPERUSER).get("/new/").status_code == 405


@pytest.mark.parametrize("route", ["data", "api:project"])
def test_another_users_project_looks_like_one_that_does_not_exist(tester, route):
    def get(project_id):
        response = tester.send(RouteCase(route, "GET", ()), OUTSIDER, project_id=project_id)
        return response.status_code, re.sub(r"\w{64}", "", response.text)  # without CSRF tokens

    assert get(tester.records.project.pk) == get(999) == get(10**30)


@pytest.mark.parametrize("route", ["home", "api:projects", "tokens"])
def test_lists_show_only_the_users_own_projects(tester, route):
    text = tester.send(RouteCase(route, "GET", ()), OUTSIDER).text
    assert tester.other_project.name in text
    assert tester.records.project.name not in text


def test_a_projects_records_cannot_be_reached_through_another_project(tester):
    project_id = tester.other_project.pk
    for case in tester.cases:
        if route_paths()[case.route].count("_id>") > 1:
            effect = tester.try_request(case, OUTSIDER, project_id=project_id)
            assert effect in [Effect(404), Effect(200)], case.route
            if effect.status == 200:
                # A page of an empty project may say that it is empty. Progress asks for a reload.
                response = tester.send(case, OUTSIDER, project_id=project_id)
                is_empty = any(str(used.name).startswith("empty/") for used in response.templates)
                assert is_empty or response["HX-Refresh"], case.route


def test_ids_of_another_project_in_a_query_or_a_form_do_nothing(tester):
    records = tester.records
    office = OfficeClient.__new__(OfficeClient)
    office.client = Client()
    office.user = User.objects.get(username=OUTSIDER)
    office.client.force_login(office.user)
    office.start_project("Rival town")
    Dataset.objects.filter(pk=records.spare.pk).update(read_options={"header_row": 1})
    sales = office.add_dataset()
    run = office.make_run("area")
    parcels = office.add_dataset(kind="parcels")
    roll = office.make_roll(run, parcels)
    for url in (
        f"data/{sales.pk}/reading/",
        f"data/join/?main={records.spare.pk}&other={records.spare.pk}",
        f"data/append/?chosen=1&file={records.spare.pk}&file={sales.pk}",
        f"models/new/?from={records.run.pk}",
        f"models/market/?from={records.market.pk}",
        f"values/?from={records.roll.pk}&run={records.run.pk}",
        f"export/?roll={records.roll.pk}",
        f"ratios/?values=roll:{records.roll.pk}",
        f"history/?project={records.project.pk}",
    ):
        text = office.client.get(office.url + url, follow=True).text
        assert not re.search("Made-up town|pools|Colonial|Roll 2", text), url
    for url in (
        f"screening/{records.decision.pk}/",
        f"export/layouts/{records.layout.pk}/",
        f"values/{roll.pk}/changes/{records.amendment.pk}/",
        f"values/{roll.pk}/changes/{records.amendment.pk}/original/",
    ):
        assert office.get(url).status_code == 404, url
    for url, data in (
        (f"data/{sales.pk}/reading/", {"like": records.spare.pk, "header_row": "x"}),
        ("values/", {"run": records.run.pk, "dataset": parcels.pk}),
        ("values/", {"run": run.pk, "dataset": records.parcels.pk}),
        ("values/", {"run": run.pk, "dataset": parcels.pk, "land": records.run.pk}),
        (f"values/{roll.pk}/compare/", {"earlier": records.roll.pk}),
        ("export/", {"layout": records.layout.pk}),
        (f"export/layouts/{records.layout.pk}/", {"action": "delete"}),
        ("explore/exclude/", {"dataset": records.sales.pk, "rows": "2", "reason": "Odd"}),
        (f"runs/{records.market.pk}/follow/", {"drop": ""}),
        (f"runs/{records.market.pk}/control/", {"drop": ""}),
        (f"runs/{records.market.pk}/areas/", {"drop": ""}),
        ("/tokens/", {"name": "Theirs", "project": records.project.pk}),
        (f"/tokens/{tester.credentials[SUPERUSER].token_id}/revoke/", {}),
    ):
        with rolled_back() as writes:
            office.post(url, data)
        assert writes == [], url
    office.post("", {"kind": "sales", "previous": records.sales.pk, "file": uploaded_file("a\n1")})
    assert office.project.datasets.latest("id").previous is None
    assert office.submit_run("lot", **{"from": records.run.pk}).parent is None


def test_nul_and_huge_numbers_in_forms_and_queries_are_never_a_server_error(tester):
    text = "9" * 20 + "\0" + "9" * 20  # a huge number, once its NUL is dropped
    names = "page from roll run user since words name column table term model by search part next"
    query = "&".join(f"{name}={text}".replace("\0", "%00") for name in names.split())
    unchanged = ("action", "file", "rule", "shown", "form-TOTAL_FORMS")
    for case in tester.cases:
        data = {name: value if name in unchanged else text for name, value in case.data.items()}
        assert tester.try_request(replace(case, data=data, query=query), SUPERUSER).status != 500


@pytest.mark.parametrize("text", ["9" * 40, "%00", "%ED%A0%80"])
def test_unstorable_text_and_huge_numbers_in_a_path_are_refused(tester, text):
    for route, name in (("row_parcel", "row"), ("run", "run_id"), ("api:values", "layout")):
        effect = tester.try_request(RouteCase(route, "GET", ()), SUPERUSER, **{name: text})
        assert effect.status in (400, 404, 422)


def test_a_lone_surrogate_is_dropped_from_a_form(tester):
    form = b'--b\r\nContent-Disposition: form-data; name="name"\r\n\r\nA+2AA-\r\n--b--\r\n'
    content_type = "multipart/form-data; boundary=b; charset=utf-7"
    response = tester.client_for(SUPERUSER).generic("POST", "/projects/new/", form, content_type)
    assert response.status_code == 302
    assert Project.objects.first().name == "A"


@pytest.mark.parametrize(
    "body",
    [
        {"parcel": "\ud800"},
        {"\ud800": 1},
        {"attributes": {"\ud800": "\udfff"}},
        {"attributes": {"lot": 10**400}},
    ],
)
def test_lone_surrogates_and_huge_numbers_in_json_are_refused(tester, body):
    url = case_url(RouteCase("api:value", "POST", ()), tester.ids)
    response = tester.client_for(SUPERUSER).post(url, json.dumps(body), "application/json")
    assert response.status_code == 422


def test_schemathesis_finds_no_server_error(tester):
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # it would end the test's transaction
    headers = {"Authorization": f"Bearer {tester.credentials[SUPERUSER].token_secret}"}
    application = get_wsgi_application()
    schema = schemathesis.openapi.from_wsgi("/api/openapi.json", application, headers=headers)
    statuses = Counter()
    try:
        for operation in schema.get_all_operations():
            fuzz(operation.ok(), tester.ids, headers, statuses)
    finally:
        for signal in (request_started, request_finished):
            signal.connect(close_old_connections)
    print(statuses)
    assert {200, 202, 404, 422} <= set(statuses)
    assert not {401, 429} & set(statuses)


def fuzz(operation, real_ids, headers, statuses):
    examples = int(os.environ.get("APPRAISAL_TEST_EXAMPLES", "5"))
    takes_input = operation.path_parameters or operation.query or operation.body
    modes = schemathesis.GenerationMode if takes_input else [schemathesis.GenerationMode.POSITIVE]

    @hypothesis.settings(
        max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in modes]), st.integers(0, 4))
    def attempt(case, chance):
        if chance < 4:  # mostly real ids, or little would get past the 404
            case.path_parameters |= {k: real_ids[k] for k in case.path_parameters if "_id" in k}
        cache.clear()  # the rate limit's counts
        with rolled_back():
            status = case.call(headers=headers).status_code
        statuses[status] += 1
        assert status < 500, case

    attempt()
