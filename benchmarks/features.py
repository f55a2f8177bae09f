"""Every feature, through each interface that has it. A name in braces is a record that it needs."""

import io
from functools import partial

from django.core.files import File

from appraisal.approaches.forms import calibrate
from appraisal.approaches.model_file import load_model
from appraisal.diagnostics.model_review import review
from appraisal.ratios.table_study import ratio_study
from appraisal.reports.group_blocks import grouping_blocks
from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.valuation.values import value
from benchmarks.places import MODELS, ROLES, specification
from tests.support.full_project import layout_form_data

_PLACED = {name: name for name in ("neighborhood", "latitude", "longitude", "prior_value")}
_RATIO = "ratio sales.csv --value prior_value --price sale_price --date sale_date"
COMMANDS = {
    "inspect sales": "inspect sales.csv",
    "inspect parcels": "inspect parcels.csv",
    "inspect xlsx": "inspect {workbook}",
    **{f"fit {m}": f"fit sales.csv --spec {m}.toml --out {m}.json" for m in MODELS},
    "fit levels, diagnosed": "fit sales.csv --spec levels.toml --diagnostics",
    **{f"value {m}": f"value {{{m}_file}} parcels.csv --out values.csv" for m in MODELS},
    "ratio": _RATIO,
    "ratio by neighborhood": f"{_RATIO} --by neighborhood --report study.html",
    "revalue": "revalue {project} --roll {plain_roll} --data-dir {office} --parcels parcels.csv",
    "backup": "backup office.zip --data-dir {office}",
    "restore": "restore {backup} --data-dir {scratch}",
    "sample": "sample {scratch} --parcels {parcel_count}",
}


def _read(folder, name="sales.csv"):
    return read_table(folder / name)


def _fit(model, folder):
    return calibrate(_read(folder), specification(model))


LIBRARY = {
    "read": lambda folder: profile_table(_read(folder)),
    **{f"calibrate {model}": partial(_fit, model) for model in MODELS},
    "review": lambda folder: review(_fit("plain", folder), _read(folder)),
    "value": lambda folder: value(
        load_model((folder / "plain.json").read_bytes()), _read(folder, "parcels.csv")
    ),
    "ratio by neighborhood": lambda folder: grouping_blocks(
        ratio_study(_read(folder), "prior_value", "sale_price"), "levels:neighborhood"
    ),
}


def _upload(kind, name, roles, office):
    with (office.folder / name).open("rb") as file:
        office.job("", {"kind": kind, "file": File(file, name)})
    dataset = office.project.datasets.first()
    if roles:
        office.fetch(dataset.get_absolute_url(), roles)
    return dataset.pk


def _run(model, office):
    settings = ROLES | MODELS[model] | {"constant": "on", "action": "run"}
    terms = {f"{index}-expression": term for index, term in enumerate(settings.pop("terms"))}
    office.job("models/new/", settings | terms | {"term": list(range(len(terms)))})
    return office.project.runs.latest("id").pk


def _market(office):
    office.job("models/market/", {"action": "best"})
    return office.project.runs.latest("id").pk


def _roll(model, office):
    plan = {"run": office[model], "dataset": office["parcels"], "land": "share", "share": 25}
    office.job("values/", plan)
    return office.project.rolls.latest("id").pk


def _changes(office):
    lines = "".join(
        f"{parcel},{1_000 + index % 900}\n" for index, parcel in enumerate(office.ids(10_000))
    )
    file = File(io.BytesIO(f"parcel_id,living_area\n{lines}".encode()), "permits.csv")
    office.job("values/{plain_roll}/changes/", {"reason": "Permits", "file": file})


def _export(kind, office):
    fields = layout_form_data(office.fetch("export/layouts/new/?roll={plain_roll}"))
    office.project.layouts.all().delete()
    office.fetch(
        "export/layouts/new/?roll={plain_roll}", fields | {"format": kind, "action": "save"}
    )
    office.job("export/?roll={plain_roll}", {"layout": office.project.layouts.get().pk})


def _append(office):
    again = _upload("sales", office["more_sales"], None, office)
    office.restart_the_clock()
    office.job("data/append/", {"chosen": "", "file": [office["sales"], again], "go": ""})


def _job(address, **form):
    return lambda office: office.job(address, form)


# From the request that starts each to its end. Those that make a record give its id.
JOBS = {
    "sales": partial(_upload, "sales", "sales.csv", ROLES | _PLACED),
    "parcels": partial(_upload, "parcels", "parcels.csv", {"id": "parcel_id"} | _PLACED),
    "xlsx": lambda office: _upload("sales", office["workbook"], None, office),
    "append": _append,
    "join": lambda office: office.job(
        "data/join/", {"main": office["sales"], "other": office["parcels"]}
    ),
    **{model: partial(_run, model) for model in MODELS},
    "market": _market,
    **{f"{m}_roll": partial(_roll, m) for m in ("plain", "levels", "groups", "market")},
    "file of changes": _changes,
    "compare rolls": lambda office: office.job(
        "values/{levels_roll}/compare/", {"earlier": office["plain_roll"]}
    ),
    "verify": _job("values/{plain_roll}/verify/", check=1),
    **{f"export {kind}": partial(_export, kind) for kind in ("delimited", "parquet")},
    **{
        f"export {model} as {kind}": _job(f"export/model/?roll={{{model}_roll}}", kind=kind, part=0)
        for model in ("plain", "levels", "groups")
        for kind in ("rates", "sql", "workbook")
    },
}

_OF_THE_SAMPLE = """
    data/{sales}/ data/{parcels}/ data/join/ audit/ audit/?of=parcels audit/column/?name=quality
    audit/column/?name=neighborhood screening/ screening/rows.csv time/ explore/
    explore/?color=neighborhood explore/distribution/ explore/groups/?column=neighborhood
    explore/map/ explore/correlations/ models/ models/new/ models/market/ values/ history/
    runs/{market}/tables/ runs/{market}/tables.xlsx runs/{market}/location/
    runs/{plain}/stability/ runs/{plain}/sales.csv
"""
_OF_A_RUN = """
    runs/{M}/ runs/{M}/next/ runs/{M}/diagnostics/ models/new/?from={M}
    ratios/reports/mass-appraisal.html?run={M}
"""
_OF_A_ROLL = "values/{M_roll}/ values/{M_roll}/rows/7/ values/{M_roll}/rows/7/evidence/"
_OF_THE_PLAIN_ROLL = """
    values/{plain_roll}/?search=777 values/{plain_roll}/?sort=-change values/{plain_roll}/areas/
    values/{plain_roll}/rows/7/packet/ values/{plain_roll}/sign-off/ export/?roll={plain_roll}
    export/{plain_roll}/values.csv
"""
_OF_A_STUDY = """
    ? groups/?by=levels:neighborhood& places/? change/? like/? chasing/? representation/? sales/?
    sales.csv? reports/? reports/ratio-study.html?by=levels:neighborhood&
    reports/ratio-study.xlsx?by=levels:neighborhood&
"""
_MODELS = ("plain", "levels", "groups", "market")
_ADDRESSES = [
    *_OF_THE_SAMPLE.split(),
    *(
        address.replace("{M", "{" + m)
        for m in _MODELS
        for address in (_OF_A_RUN + _OF_A_ROLL).split()
    ),
    *_OF_THE_PLAIN_ROLL.split(),
    *(f"ratios/{tab}roll={{plain_roll}}" for tab in _OF_A_STUDY.split()),
]
_API = "/api/projects/{project}"
_API_ROLL = _API + "/rolls/{plain_roll}"


def _get(address):
    return lambda office: office.fetch(address)


PAGES = {address: _get(address) for address in _ADDRESSES} | {
    "what-if": lambda office: office.fetch(
        "values/{plain_roll}/rows/7/what-if/", {"cell baths": "3"}
    ),
    "200 packets": lambda office: office.fetch(
        "values/{plain_roll}/packets/", {"parcels": "\n".join(office.ids(200))}
    ),
}
API = {
    "project": _get(_API),
    "run {levels}": _get(_API + "/runs/{levels}"),
    "roll": _get(_API_ROLL),
    "parcels": _get(_API_ROLL + "/parcels?status=ok"),
    "values.csv": _get(_API_ROLL + "/values.csv"),
    "value": lambda office: office.fetch(
        _API_ROLL + "/value", {"parcel": office.ids(1)[0]}, content_type="application/json"
    ),
}
