"""Who may use each route, written from the manual and not from the product's own table."""

import re
from dataclasses import dataclass, field

from models_app.access.routes import routes
from tests.support.furnished import upload

STRANGER, OUTSIDER, READER, REVIEWER, MODELLER, ADMINISTRATOR, OFFICE = EVERYONE = (
    "stranger",
    "outsider",
    "read-only",
    "reviewer",
    "modeller",
    "administrator",
    "office",
)
SIGNED_IN, MEMBERS, WORKERS, MODELLERS, ADMINISTRATORS = (EVERYONE[at:] for at in range(1, 6))
PHRASE = "a made-up phrase"


@dataclass
class Ask:
    route: str
    method: str
    who: tuple
    data: dict = field(default_factory=dict)
    ids: dict = field(default_factory=dict)  # where the usual records will not do
    query: str = ""
    changes: bool = False
    status: tuple = (200, 302)


def gets(who, names, **more):
    return [Ask(name, "GET", who, **more) for name in names.split()]


def tries(route, data=None, **more):
    return Ask(route, "POST", MEMBERS, data or {}, **more)


def changes(route, who, data=None, **more):
    return Ask(route, "POST", who, data or {}, changes=True, **more)


def usual_ids(it):
    records = {"dataset": it.sales, "user": it.newcomer, "job": it.queued_roll.job}
    for name in [
        "project",
        "run",
        "roll",
        "decision",
        "amendment",
        "output",
        "layout",
        "revaluation",
    ]:
        records[name] = getattr(it, name)
    words = {"row": 3, "layout": "values", "kind": "ratio-study", "suffix": "html"}
    return {f"{name}_id": each.pk for name, each in records.items()} | words | {"token": it.link}


def address(ask, usual, **ids):
    ids = usual | ask.ids | ids
    filled = re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(ids.get(m[1], 1)), routes()[ask.route])
    return f"{filled}?{ask.query}"


def expected(it):
    return [*_accounts(it), *_reading(it), *_modelling(it), *_reviewing(it), *_administering(it)]


def _accounts(it):
    new = {"new_password1": "another made-up one", "new_password2": "another made-up one"}
    return [
        *gets(EVERYONE, "sign_in password_link"),
        Ask("health", "GET", EVERYONE, status=(200, 503)),
        Ask("sign_in", "POST", EVERYONE, {"username": "nobody", "password": "wrong"}),
        changes("password_link", EVERYONE, new),
        *(Ask("setup", method, EVERYONE, status=(403,)) for method in ("GET", "POST")),
        Ask("sso", "POST", EVERYONE, status=(404,)),  # it is off
        Ask("sso_return", "GET", EVERYONE, status=(404,)),
        *gets(SIGNED_IN, "home jobs new_project password tokens api:projects api:openapi-json"),
        Ask("api:api-root", "GET", SIGNED_IN, status=(404,)),
        Ask("sign_out", "POST", SIGNED_IN),
        changes("password", SIGNED_IN, new | {"old_password": PHRASE}),
        changes("new_project", SIGNED_IN, {"name": "Another town"}),
        changes("new_sample", SIGNED_IN),
        changes("tokens", SIGNED_IN, {"name": "Nightly"}),
        changes("revoke_token", SIGNED_IN),
        *gets([OFFICE], "users user office_trail office_trail_csv"),
        changes("users", [OFFICE], {"username": "clerk"}),
        *(changes("user", [OFFICE], {"action": each}) for each in ("deactivate", "promote")),
    ]


def _reading(it):
    row = {"dataset": it.sales.pk, "rows": "2"}
    return [
        *gets(
            MEMBERS,
            """data edit_project members trail trail_csv append join dataset read_settings
            validity_codes reading original audit screening left_out screened_rows time explore
            distribution groups map correlations models build build_market run next_steps
            diagnostics stability run_specification run_model run_sales lesson ratios ratio_groups
            ratio_places ratio_change ratio_like ratio_chasing ratio_representation ratio_sales
            ratio_sales_csv ratio_standard reports report values roll roll_areas changes amendment
            amendment_file compare_rolls packets sign_off parcel evidence packet output output_file
            export download new_layout layout export_model batch job api:project api:run api:roll
            api:parcels api:values api:revaluation api:output_file""",
            status=(200,),
        ),
        Ask("column", "GET", MEMBERS, query="name=lot"),
        *gets(
            MEMBERS, "market_tables market_workbook market_location", ids={"run_id": it.market.pk}
        ),
        tries("rule_form", {"rule": "prices"}),
        tries("selection", row),
        tries("term", {"add": "lot"}),
        tries("sales_in_use", {"price": "price"}),
        tries("what_if", {"cell living_area": "900"}),
        tries("packets", {"parcels": "0000001"}),
        tries("api:value", {"parcel": "0000001"}),
        tries("time", {"method": "rate", "rate": "1"}),
        tries("build", it.builder | {"action": "download"}),
        tries("build_market"),
        tries("layout", it.layout_fields | {"action": "download"}),
        tries("new_layout", it.layout_fields | {"action": "more"}),
        tries("reports", {"make": "ratio-study.open", "initial-purpose": "Stale"}),
    ]


def _modelling(it):
    market, spare = {"run_id": it.market.pk}, {"dataset_id": it.spare.pk}
    fix = it.run.suggestions()[0].change.label
    column = {
        "compute-name_": "big",
        "compute-expression": "lot > 9000",
        "compute-reason": "Wanted",
    }
    asks = {
        "data": {"kind": "sales", "file": upload("pid,price\n1,2\n")},
        "append": {"chosen": 1, "file": [it.sales.pk, it.spare.pk]},
        "join": {"main": it.sales.pk, "other": it.spare.pk},
        "dataset": {"id": "pid", "price": "price"},
        "reading": {"header_row": 1},
        "audit": column,
        "screening": {"rule": "prices", "shown": "prices", "least": 99, "reason": "Low"},
        "accept": {"each": it.suggested},
        "reverse": {},
        "time": {"method": "rate", "rate": "1", "adopt": ""},
        "exclude": {"dataset": it.sales.pk, "rows": "2", "reason": "Odd"},
        "build": it.builder,
        "build_market": {"action": "best"},
        "follow": {"change": fix},
        "exclude_influential": {"row": 2, "reason": "Odd"},
        "values": {"run": it.run.pk, "dataset": it.parcels.pk},
        "cancel": {},
    }
    recode = {"recode": "", "level Ranch": "Split", "recode-reason": "Alike"}
    return [
        *(changes(route, MODELLERS, data) for route, data in asks.items()),
        changes("column", MODELLERS, recode, query="name=style"),
        changes("build_market", MODELLERS, {"action": ["download", "best"]}),
        changes("rebuild", MODELLERS, ids={"dataset_id": it.joined.pk}),
        changes("remove_dataset", MODELLERS, ids=spare),
        changes("market_control", MODELLERS, {"table": 2, "drop": ""}, ids=market),
        changes("adopt_areas", MODELLERS, ids=market),
        changes("discard_run", MODELLERS, ids={"run_id": it.stopped_run.pk}),
        changes("retry", MODELLERS, ids={"job_id": it.stopped_run.job_id}),
        changes("discard_roll", MODELLERS, ids={"roll_id": it.queued_roll.pk}),
        changes("api:revalue", MODELLERS, {"roll": it.roll.number}, status=(202,)),
    ]


def _reviewing(it):
    asks = {
        "changes": {"file": upload("pid,lot\n0000001,5\n"), "reason": "Survey"},
        "amendment": {"reason": "Mistaken"},
        "parcel": {"action": "value", "amount": "9000", "reason": "Fire"},
        "roll_selection": {"amount": "0.9", "seen": 120, "reason": "Flood"},
        "evidence": {"shown": [5, 6]},
        "compare_rolls": {"earlier": it.signed.pk},
        "verify": {},
        "export": {"layout": it.layout.pk},
        "export_model": {"kind": "sql", "part": 0},
        "new_layout": it.layout_fields,
        "layout": it.layout_fields,
        "reports": {"purpose": "The yearly study"},
    }
    return [
        *(changes(route, WORKERS, data) for route, data in asks.items()),
        changes("layout", WORKERS, {"action": "delete"}),
        changes("correction", WORKERS, ids={"roll_id": it.signed.pk}),
        Ask("cancel", "POST", WORKERS, ids={"job_id": it.output.job_id}),
        changes("sign_off", [REVIEWER], {"revision": 1, "knowing": "on"}),
    ]


def _administering(it):
    ranges = {"property_class": "residential", "edition": "2013", "level": 40, "confidence": 90}
    return [
        changes("edit_project", ADMINISTRATORS, {"name": "Renamed"}),
        changes("ratio_standard", ADMINISTRATORS, ranges | {"fewest": 9}),
        changes("members", ADMINISTRATORS, {"user": it.newcomer.pk, "add": ""}),
        changes("become_reviewer", ADMINISTRATORS),
        changes("archive_project", ADMINISTRATORS),
        changes("delete_project", ADMINISTRATORS),
        changes("restore_project", ADMINISTRATORS, ids={"project_id": it.deleted.pk}),
    ]
