"""A page asks the database no more often in a busy project than in a new one."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from models_app.access.rules import route_paths
from models_app.models import Run
from tests.support import expected_access as table
from tests.support.full_project import build_full_project, uploaded_file
from tests.support.market import town


def queries(office, addresses):
    counts = {}
    for address in addresses:
        with CaptureQueriesContext(connection) as asked:
            office.client.get(address).getvalue()
        counts[address] = len(asked)
    return counts


def addresses_in(it):
    it.builder, it.suggested = {}, []
    for ask in table.route_cases(it):
        if ask.method == "GET" and ask.route != "health":
            ids = table.default_url_arguments(it) | ask.ids
            path = re.sub(
                r"<(?:\w+:)?(\w+)>", lambda m, ids=ids: str(ids[m[1]]), route_paths()[ask.route]
            )
            yield f"{path}?{ask.query}"


def add_what_furnishing_lacks(other, it, n):
    """The first of a kind may cost a page one more query. A second must not."""
    roll = f"values/{it.roll.pk}/"
    other.post(f"{roll}rows/3/", {"action": "value", "amount": 9_000 + n, "reason": "Fire"})
    other.post(f"{roll}compare/", {"earlier": it.signed.pk})
    other.post("export/model/", {"kind": "sql", "part": 0})
    other.run_jobs()


def add_one_of_everything(office, it, n):
    """Each by someone else, so that no author has been fetched already."""
    other = office.add_colleague(f"colleague{n}", "modeler", "reviewer")
    frame = town(120 * n).drop(columns="true")
    other.add_dataset(frame, latitude="lat", longitude="lon")
    parcels = other.add_dataset(frame, "parcels")
    other.post("screening/", {"rule": "prices", "shown": "prices", "least": 9 + n, "reason": "Low"})
    run = other.make_run("living_area", **{"from": it.run.pk})
    Run.objects.filter(pk=run.pk).update(teaching="Another model")
    other.make_roll(run, parcels)
    roll = f"values/{it.roll.pk}/"
    other.post(
        f"{roll}changes/", {"file": uploaded_file(f"pid,lot\n0000001,{n}\n"), "reason": "Survey"}
    )
    other.post("export/layouts/new/", it.layout_fields | {"name": f"County {n}"})
    other.post("export/", {"layout": it.layout.pk})
    add_what_furnishing_lacks(other, it, n)
    other.start_project(f"Town {n}")


def test_queries_do_not_grow_with_rows_runs_rolls_amendments_decisions_or_members(office):
    it = build_full_project(office)
    office.post(f"jobs/{it.revaluation.job_id}/cancel/")
    office.user.is_superuser = True
    office.user.save()
    addresses = list(addresses_in(it))
    add_what_furnishing_lacks(office, it, 1)
    few = queries(office, addresses)
    add_one_of_everything(office, it, 2)
    many = queries(office, addresses)
    assert it.project.rolls.exclude(number=None).count() >= 3 and it.roll.amendments.count() == 4
    assert {page: (few[page], n) for page, n in many.items() if n > few[page]} == {}
