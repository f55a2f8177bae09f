"""A small made-up office with one of everything that is stored."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from appraisal.exports.layout import ExportLayout, LayoutField
from appraisal.exports.model_export import ModelExportOptions
from appraisal.preparation.edits import LevelRecode
from appraisal.preparation.join import JoinPlan
from appraisal.sales.screen_rules import PriceScreen
from appraisal.serialization import to_data
from appraisal.specification import specification_from_dict
from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.settings_file import dump_settings
from appraisal.trends.adjustment import TimeAdjustment
from models_app.accounts.models import Token
from models_app.cli.main import main as command
from models_app.datasets.services.decisions import add_decision
from models_app.models import Dataset, Job, Output, Project, Roll, Run, SavedLayout, User
from tests.stored import FORMS
from tests.support.backups import export_checksums, make_backup, run_job_for, temporary_office
from tests.support.market import PLACE, TERMS, town
from tests.support.office import OfficeClient

_ROLES = {"id": "pid", "price": "price", "date": "sold"}
_SPECIFICATIONS = {
    "additive": {
        "terms": [
            "rate(living_area, by=condition)",
            "lot ^ 0.75",
            "age(built)",
            "grade",
            {"term": "category(style)", "fixed": {"Split-level": -2000}},
            "category(nbhd, merge=20)",
        ]
    },
    "multiplicative": {
        "terms": ["ln(living_area)", "ln(lot)", "curve(built, 1970)", "grade", "category(nbhd)"],
        "group_by": "style",
    },
    "hybrid": {"terms": ["living_area", "lot", "category(condition)", "category(nbhd)"]},
    "market": {"terms": list(TERMS), **PLACE},
}
# Neither is in the order in which PostgreSQL keeps keys.
_RECODE = LevelRecode(
    column="style", levels={"Split": "Split-level", "Colonial": "Two-storey, café"}
)
_LAYOUT = ExportLayout(
    name="Made-up county's layout",
    format="fixed",
    fields=(
        LayoutField(name="Parcel", source="id", width=10),
        LayoutField(name="Market value", source="value", width=12, fill="zeros"),
        LayoutField(name="Low", source="low", width=12),
    ),
)


def write_generation(folder, scratch):
    """Write the backup, model files and expected values to `folder`, working in `scratch`."""
    folder.mkdir()
    sales = town(240).drop(columns="true")
    parcels = town(60, seed=1).drop(columns=["true", "sold"])
    # So that the market model has a two-way table.
    sales["price"] = (sales.price * (sales.living_area / 1600) ** ((sales.grade - 5) / 8)).round()
    parcels.loc[3, "nbhd"] = "New"
    parcels.loc[4, "lot"] = None
    for name, frame in (("sales", sales), ("parcels", parcels)):
        frame.to_csv(folder / f"made-up-{name}.csv", index=False, lineterminator="\n")
    with temporary_office(scratch):
        call_command("migrate", verbosity=0)
        runs = _fill_project(OfficeClient(Client()), sales, parcels)
        Job.objects.update(machine="")
        (folder / "office.backup").write_bytes(make_backup())
        (folder / "exports.json").write_text(json.dumps(export_checksums(), indent=1) + "\n")
        for form, run in runs.items():
            (folder / f"{form}.toml").write_text(run.specification.as_toml(), "utf-8")
            (folder / f"{form}.json").write_bytes(run.model_file.read())
            files = [folder / name for name in (f"{form}.json", "made-up-parcels.csv")]
            assert not command(["value", *map(str, files), "--out", f"{folder}/{form}-values.csv"])
    (folder / "layout.toml").write_text(_LAYOUT.as_toml())
    (folder / "settings.toml").write_text(dump_settings(ReadOptions(types={"grade": "text"})))


def _fill_project(office, sales, parcels):
    Project.objects.update(name="Made-up town", jurisdiction="All of this data is made up")
    user = User.objects.order_by("id").first()
    ownership = {"project": office.project, "author": user}
    Token(user=user, name="Made-up token", expires=timezone.now()).issue()
    joined = _join_sales(office, sales, ownership)
    steps = {
        "edits": _RECODE,
        "screens": PriceScreen(minimum=120_000, reason="Made-up reason"),
        "time": TimeAdjustment(method="rate", rate=0.5),
    }
    for step in steps.values():
        add_decision(office.project, step, user)
    decisions = {key: [to_data(steps[key])] for key in ("edits", "screens")}
    runs = {}
    for form in FORMS:
        settings = {"name": f"Made-up {form} model", "form": form} | _ROLES | _SPECIFICATIONS[form]
        time = {} if form == "market" else {"time": to_data(steps["time"])}
        spec = specification_from_dict(settings | decisions | time).as_dict()
        runs[form] = run_job_for(
            Run(dataset=joined, specification_data=spec, **ownership), Job.Kind.CALIBRATE
        )
    population = office.add_dataset(
        parcels, "parcels", price="", date="", prior_value="price", **PLACE
    )
    earlier = office.make_roll(runs["market"], population)
    roll = office.make_roll(runs["additive"], population)
    _amend_and_sign(office, roll, parcels)
    SavedLayout.objects.create(name=_LAYOUT.name, data=_LAYOUT.as_dict(), **ownership)
    for kind, fields in (
        (Job.Kind.EXPORT, {"request": _LAYOUT.as_dict()}),
        (Job.Kind.MODEL_EXPORT, {"request": to_data(ModelExportOptions(kind="sql"))}),
        (Job.Kind.COMPARE, {"earlier": earlier}),
    ):
        run_job_for(
            Output(kind=kind, roll=roll, title=f"Made-up {kind}", **fields, **ownership), kind
        )
    return runs


def _join_sales(office, sales, ownership):
    first = office.add_dataset(sales.drop(columns="style"), **PLACE)
    second = office.upload(sales[["pid", "style"]], name="made-up-styles.csv")
    plan = to_data(JoinPlan((("pid", "pid"),)))
    joined = Dataset(kind="sales", name="Made-up sales", **ownership)
    joined.recipe = {"sources": [first.pk, second.pk], "join": plan, "other": "styles"}
    joined.set_dictionary(first.dictionary)
    joined.confirmed = timezone.now()
    return run_job_for(joined, Job.Kind.IMPORT)


def _amend_and_sign(office, roll, parcels):
    address = roll.get_absolute_url()
    reason = {"reason": "Made-up reason"}
    was = {"was living_area": str(parcels.living_area[0]), "edit-reason": reason["reason"]}
    office.post(f"{address}rows/2/", {"action": "edit", "cell living_area": "2500"} | was)
    office.post(f"{address}rows/5/", {"action": "value", "amount": "123456"} | reason)
    permits = SimpleUploadedFile("made-up-permits.csv", b"pid,lot\n0000004,9000\n0000007,5000\n")
    office.post(f"{address}changes/", {"file": permits} | reason)
    office.run_jobs()
    office.post(f"{address}sign-off/", {"revision": 3, "note": "Made-up note", "knowing": "on"})
    assert Roll.objects.exclude(signed=None).get().revision == 3
