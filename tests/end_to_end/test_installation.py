"""The product installed outside the checkout, and started from a fresh clone."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.browser import BrowserUser
from tests.support.real_data import ROOT
from tests.support.server import ServerProcess, user_environment

SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def run(*arguments, **options):
    subprocess.run(list(map(str, arguments)), check=True, env=user_environment(), **options)


def uv(*arguments):
    run(sys.executable, "-m", "uv", "--quiet", *arguments)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree as it stands."""
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("clone")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
        run("git", *arguments, cwd=folder)
    return folder


def test_a_wheel_works_and_a_git_url_installs_the_same_files(clone, browser, tmp_path):
    def installed():
        package = next(environment.rglob("site-packages/models_app"))
        return {path.relative_to(package) for path in package.rglob("*.*") if path.suffix != ".pyc"}

    uv("build", clone, "--out-dir", tmp_path)  # by way of the source distribution
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    install = ("pip", "install", "--python", environment, "-c", clone / "requirements.lock")
    uv(*install, next(tmp_path.glob("*.whl")))
    with ServerProcess(tmp_path, [environment / SCRIPTS / "appraisal", "serve"]) as server:
        appraiser = BrowserUser(browser, server).create_administrator()
        rows = appraiser.value_and_export_the_sample()
        assert (len(rows), rows[0]["parcel_id"], appraiser.errors) == (15_000, "0000010010", [])
    from_the_wheel = installed()
    uv(*install, "--reinstall-package", "appraisal-workbench", f"git+{clone.as_uri()}")
    assert installed() == from_the_wheel


def test_run_py_installs_and_serves_from_a_fresh_clone(clone, browser, tmp_path):
    bare_python = getattr(sys, "_base_executable", sys.executable)
    with ServerProcess(tmp_path, [bare_python, clone / "run.py"]) as server:
        appraiser = BrowserUser(browser, server).create_administrator()
        appraiser.press("Open the sample county")
        appraiser.expect_text("Open Model 1")
        assert appraiser.errors == []
    version = subprocess.run([bare_python, clone / "run.py", "--version"], capture_output=True)
    assert (version.stdout[:1].isdigit(), version.stderr) == (True, b"")
