"""Who may use each route, written from the manual and not from the product's own table."""

import re
from dataclasses import dataclass, field

from models_app.access.rules import route_paths
from models_app.modeling.services import run_suggestions
from tests.support.full_project import uploaded_file

ANONYMOUS = "anonymous"
OUTSIDER = "outsider"  # has every role, but in another project
SUPERUSER = "superuser"
# Each group starts with its least privileged user.
ADMINISTRATORS = ("administrator", SUPERUSER)
MODELERS = ("modeler", *ADMINISTRATORS)
EDITORS = ("reviewer", *MODELERS)
MEMBERS = ("read-only", *EDITORS)
SIGNED_IN = (OUTSIDER, *MEMBERS)
EVERYONE = (ANONYMOUS, *SIGNED_IN)
_PARCEL = "id=0000001"
PASSWORD = "a made-up phrase"


@dataclass
class RouteCase:
    """A request, who may make it, and what it should then do."""

    route: str
    method: str
    allowed_users: tuple
    data: dict = field(default_factory=dict)
    ids: dict = field(default_factory=dict)  # URL arguments that differ from the defaults
    query: str = ""
    writes: bool = False  # whether it changes the database
    status: tuple = (200, 302)


def _gets(users, names, **options):
    return [RouteCase(name, "GET", users, **options) for name in names.split()]


def _read_only_post(route, data=None, **options):
    return RouteCase(route, "POST", MEMBERS, data or {}, **options)


def _writing_post(route, users, data=None, **options):
    return RouteCase(route, "POST", users, data or {}, writes=True, **options)


def default_url_arguments(records):
    """Return a value for each URL parameter, from the records of `build_full_project`."""
    names = ("project", "run", "roll", "decision", "amendment", "output", "layout", "revaluation")
    return {f"{name}_id": getattr(records, name).pk for name in names} | {
        "dataset_id": records.sales.pk,
        "user_id": records.newcomer.pk,
        "job_id": records.queued_roll.job_id,
        "class_id": records.project.classes.first().pk,
        "row": 3,
        "layout": "values",
        "kind": "ratio-study",
        "suffix": "html",
        "token": records.link,
    }


def case_url(case, defaults, **ids):
    ids = defaults | case.ids | ids
    filled = re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(ids.get(m[1], 1)), route_paths()[case.route])
    return f"{filled}?{case.query}"


def route_cases(records):
    """Return a case for every route and method."""
    return [
        *_accounts(records),
        *_reading(records),
        *_modeling(records),
        *_reviewing(records),
        *_administering(records),
    ]


def _accounts(records):
    new = {"new_password1": "another made-up one", "new_password2": "another made-up one"}
    return [
        *_gets(EVERYONE, "sign_in password_link"),
        RouteCase("health", "GET", EVERYONE, status=(200, 503)),
        RouteCase("sign_in", "POST", EVERYONE, {"username": "nobody", "password": "wrong"}),
        _writing_post("password_link", EVERYONE, new),
        *(RouteCase("setup", method, EVERYONE, status=(403,)) for method in ("GET", "POST")),
        RouteCase("sso", "POST", EVERYONE, status=(404,)),  # single sign-on is off
        RouteCase("sso_return", "GET", EVERYONE, status=(404,)),
        *_gets(SIGNED_IN, "home jobs new_project password tokens api:projects api:openapi-json"),
        RouteCase("api:api-root", "GET", SIGNED_IN, status=(404,)),
        RouteCase("sign_out", "POST", SIGNED_IN),
        _writing_post("password", SIGNED_IN, new | {"old_password": PASSWORD}),
        _writing_post("new_project", SIGNED_IN, {"name": "Another town"}),
        _writing_post("new_sample", SIGNED_IN),
        _writing_post("tokens", SIGNED_IN, {"name": "Nightly"}),
        _writing_post("revoke_token", SIGNED_IN),
        *_gets([SUPERUSER], "users user office_trail office_trail_csv"),
        _writing_post("users", [SUPERUSER], {"username": "clerk"}),
        *(
            _writing_post("user", [SUPERUSER], {"action": action})
            for action in ("deactivate", "promote")
        ),
    ]


def _reading(records):
    row = {"dataset": records.sales.pk, "rows": "2"}
    return [
        *_gets(
            MEMBERS,
            """data edit_project members trail trail_csv append join dataset read_settings
            dictionary_file reading original audit screening left_out screened_rows time explore
            distribution groups map correlations models build build_market run next_steps
            diagnostics stability run_specification run_model run_sales lesson ratios ratio_groups
            ratio_places ratio_change ratio_like ratio_chasing ratio_representation ratio_sales
            untrimmed_cod roll_ratios
            ratio_sales_csv ratio_standard reports report values roll roll_areas changes amendment
            amendment_file compare_rolls packets sign_off output output_file
            export download new_layout layout export_model batch job api:project api:run api:roll
            api:parcels api:values api:revaluation api:output_file api:dictionary
            row_parcel row_evidence row_packet""",
            status=(200,),
        ),
        *_gets(MEMBERS, "overview classes new_class edit_class approach", status=(200,)),
        *_gets(MEMBERS, "parcel evidence packet", query=_PARCEL, status=(200,)),
        RouteCase("value_everything", "GET", MEMBERS),
        RouteCase("column", "GET", MEMBERS, query="name=lot"),
        *_gets(
            MEMBERS,
            "market_tables market_workbook market_location",
            ids={"run_id": records.market.pk},
        ),
        _read_only_post("dictionary_draft", {"id": "pid", "price": "price", "open": "lot"}),
        _read_only_post("rule_form", {"rule": "prices"}),
        _read_only_post("selection", row),
        _read_only_post("term", {"add": "lot"}),
        _read_only_post("sales_in_use", {"price": "price"}),
        _read_only_post("what_if", {"cell living_area": "900"}, query=_PARCEL),
        _read_only_post("row_what_if", {"cell living_area": "900"}),
        _read_only_post("packets", {"parcels": "0000001"}),
        _read_only_post("api:value", {"parcel": "0000001"}),
        _read_only_post("time", {"method": "rate", "rate": "1"}),
        _read_only_post("build", records.builder | {"action": "download"}),
        _read_only_post("build_market"),
        _read_only_post("layout", records.layout_fields | {"action": "download"}),
        _read_only_post("new_layout", records.layout_fields | {"action": "more"}),
        _read_only_post("reports", {"make": "ratio-study.open", "initial-purpose": "Stale"}),
    ]


def _modeling(records):
    market = {"run_id": records.market.pk}
    spare = {"dataset_id": records.spare.pk}
    fix = run_suggestions(records.run)[0].change.label
    column = {
        "compute-name_": "big",
        "compute-expression": "lot > 9000",
        "compute-reason": "Wanted",
    }
    posts = {
        "data": {"kind": "sales", "file": uploaded_file("pid,price\n1,2\n")},
        "append": {"chosen": 1, "file": [records.sales.pk, records.spare.pk]},
        "join": {"main": records.sales.pk, "other": records.spare.pk},
        "dataset": {"id": "pid", "price": "price"},
        "reading": {"header_row": 1},
        "audit": column,
        "screening": {"rule": "prices", "shown": "prices", "least": 99, "reason": "Low"},
        "accept": {"suggested": records.suggested},
        "reverse": {},
        "time": {"method": "rate", "rate": "1", "adopt": ""},
        "exclude": {"dataset": records.sales.pk, "rows": "2", "reason": "Odd"},
        "build": records.builder,
        "build_market": {"action": "best"},
        "follow": {"change": fix},
        "exclude_influential": {"row": 2, "reason": "Odd"},
        "values": {"run": records.run.pk, "dataset": records.parcels.pk},
        "cancel": {},
        "new_class": {"name": "Large lots", "kind": "house", "where": "lot > 9000"},
        "edit_class": {"name": "Houses", "kind": "house"},
        "approach": {"approach": "run", "run": records.run.pk},
        "value_everything": {},
    }
    recode = {"recode": "", "level Ranch": "Split", "recode-reason": "Alike"}
    return [
        *(_writing_post(route, MODELERS, data) for route, data in posts.items()),
        RouteCase("classes", "POST", MODELERS),
        _writing_post("column", MODELERS, recode, query="name=style"),
        _writing_post("build_market", MODELERS, {"action": ["download", "best"]}),
        _writing_post(
            "rename_dataset", MODELERS, data={"name": "Both"}, ids={"dataset_id": records.joined.pk}
        ),
        _writing_post("rebuild", MODELERS, ids={"dataset_id": records.joined.pk}),
        _writing_post("remove_dataset", MODELERS, ids=spare),
        _writing_post("market_control", MODELERS, {"table": 2, "drop": ""}, ids=market),
        _writing_post("adopt_areas", MODELERS, ids=market),
        _writing_post("discard_run", MODELERS, ids={"run_id": records.stopped_run.pk}),
        _writing_post("retry", MODELERS, ids={"job_id": records.stopped_run.job_id}),
        _writing_post("discard_roll", MODELERS, ids={"roll_id": records.queued_roll.pk}),
        _writing_post("api:revalue", MODELERS, {"roll": records.roll.number}, status=(202,)),
    ]


def _reviewing(records):
    posts = {
        "changes": {"file": uploaded_file("pid,lot\n0000001,5\n"), "reason": "Survey"},
        "override_file": {"file": uploaded_file("pid,value\n0000001,5\n"), "reason": "Appeal"},
        "amendment": {"reason": "Mistaken"},
        "row_parcel": {"action": "value", "amount": "9000", "reason": "Fire"},
        "roll_selection": {"amount": "0.9", "seen": 120, "reason": "Flood"},
        "row_evidence": {"shown": [5, 6]},
        "compare_rolls": {"earlier": records.signed.pk},
        "verify": {},
        "export": {"layout": records.layout.pk},
        "export_model": {"kind": "sql", "part": 0},
        "new_layout": records.layout_fields,
        "layout": records.layout_fields,
        "reports": {"purpose": "The yearly study"},
    }
    return [
        *(_writing_post(route, EDITORS, data) for route, data in posts.items()),
        _writing_post("parcel", EDITORS, posts["row_parcel"], query=_PARCEL),
        _writing_post("evidence", EDITORS, posts["row_evidence"], query=_PARCEL),
        RouteCase("api:acknowledge", "POST", EDITORS, {"classes": ["All parcels"]}),
        _writing_post("layout", EDITORS, {"action": "delete"}),
        _writing_post("correction", EDITORS, ids={"roll_id": records.signed.pk}),
        *_gets(MEMBERS, "override_file", status=(200,)),
        RouteCase("apply_overrides", "POST", EDITORS),
        RouteCase("cancel", "POST", EDITORS, ids={"job_id": records.output.job_id}),
        _writing_post("sign_off", ["reviewer"], {"revision": 1, "knowing": "on"}),
    ]


def _administering(records):
    ranges = {"property_class": "residential", "edition": "2013", "level": 40, "confidence": 90}
    return [
        _writing_post("edit_project", ADMINISTRATORS, {"name": "Renamed"}),
        _writing_post("ratio_standard", ADMINISTRATORS, ranges | {"fewest": 9}),
        _writing_post("members", ADMINISTRATORS, {"user": records.newcomer.pk, "add": ""}),
        _writing_post("become_reviewer", ADMINISTRATORS),
        _writing_post("archive_project", ADMINISTRATORS),
        _writing_post("delete_project", ADMINISTRATORS),
        _writing_post("restore_project", ADMINISTRATORS, ids={"project_id": records.deleted.pk}),
    ]
