"""The manual's examples, run as they are printed."""

import json
import re
import shlex
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest_django.live_server_helper import LiveServer

import appraisal
from appraisal.exports.cama import standard_layouts
from models_app.cli.main import main
from models_app.models import Revaluation
from tests.support.compose import find_program
from tests.support.real_data import ROOT
from tests.support.tables import fit, houses

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language=""):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / page).read_text())
    return [text for kind, text in blocks if kind == language]


def words_of(command):
    return shlex.split(command.replace("\\\n", " "), comments=True)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The README's commands on files."""
    with chdir(folder := tmp_path_factory.mktemp("docs")):
        for line in examples("README.md")[1].splitlines():
            assert main(words_of(line.removeprefix("python run.py"))) == 0
        assert len(Path("demo/values.csv").read_text().splitlines()) == 1 + 15_000
        yield folder / "demo"


@pytest.mark.parametrize("code", examples("docs/library.md", "python"), ids=["value", "market"])
def test_the_python_examples_run(demo, code):
    exec(code, {})


def test_the_library_page_lists_every_public_name():
    page = (ROOT / "docs/library.md").read_text()
    assert all(f"`{getattr(appraisal, name).__name__}`" in page for name in appraisal.__all__)


def test_a_parcel_with_no_value_has_no_line_items():
    model = fit(houses(), "area", "category(nbhd)").model
    parcels = appraisal.read_table(b"pid,area,nbhd\n1,900,East,oops\n2,1000,West\n3,1100,East\n")
    for position, cause in ((0, "Row 2 is broken"), (1, '"West" has no sales'), (3, "no position")):
        with pytest.raises(appraisal.AppraisalError, match=cause):
            appraisal.explain(model, parcels, position)
    total = appraisal.explain(model, parcels, 2)["amount"].sum()
    assert total == appraisal.value(model, parcels)["value"][2]


def test_the_specification_examples_fit(demo):
    spec = appraisal.read_specification(
        "".join(examples("docs/specifications.md", "toml")).encode()
    )
    run = appraisal.calibrate(appraisal.read_table(demo / "made-up-sales.csv"), spec)
    assert run.results.summary.r2 > 0.7 and run.model.basis.time_index


@pytest.fixture
def server(db):
    """Within the test's own transaction: the trail cannot be emptied afterwards."""
    yield (server := LiveServer("127.0.0.1"))
    server.stop()


def test_the_examples_on_a_stored_project_run(demo, office, server, capsys):
    office.project.name = "Residential 2026"
    office.project.save()
    roles = {"id": "parcel_id", "price": "sale_price", "date": "sale_date", "neighborhood": ""}
    for kind in ("sales", "parcels"):
        Path(f"{kind}.csv").write_bytes(content := (demo / f"made-up-{kind}.csv").read_bytes())
        dataset = office.add_dataset(content, kind, **roles)
    roll = office.make_roll(office.make_run("living_area", "garage_spaces", **roles), dataset)

    changes = SimpleUploadedFile("changes.csv", examples("docs/rolls.md")[0].encode())
    office.post(f"values/{roll.pk}/changes/", {"reason": "Permits", "file": changes})
    office.run_jobs()
    roll.refresh_from_db()
    assert roll.totals.parcels == 15_000 - 1

    command, *calls = examples("docs/batch.md")
    token = office.post("/tokens/", {"name": "Manual"}).context["secret"]
    with roll.open() as open_roll:
        layout = standard_layouts(open_roll)["values"].as_dict() | {"name": "County CAMA"}
    office.project.layouts.create(name="County CAMA", data=layout, author=office.user)

    def call(text):
        text = text.replace("$TOKEN", token).replace("http://127.0.0.1:8000", server.url)
        words = [find_program("curl"), "--silent", "--noproxy", "*", *words_of(text)[1:]]
        return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)

    parcel, revaluation = map(call, calls)
    assert parcel["value"] == sum(item["amount"] for item in parcel["line_items"])
    assert Revaluation.objects.get().pk == revaluation["id"]
    assert main(words_of(command)[1:]) == 3  # so poor a model fails its ratio study
    assert "FAILS the ratio study" in capsys.readouterr().err


def test_every_option_that_the_manual_names_exists(capsys):
    text = "\n".join(page.read_text() for page in PAGES)
    lines = re.findall(r"(?m)(?:^|`)appraisal ([a-z]+) ([^`\n]*)", text)
    assert len(lines) > 15
    for command, rest in lines:
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        known = capsys.readouterr().out
        assert command == "manage" or all(o in known for o in re.findall(r"--[a-z-]+", rest)), rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor
