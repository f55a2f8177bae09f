"""Install on first use, then serve. `test` runs the tests; other words go to `appraisal`."""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"


def install(lock: Path) -> None:
    recipe = lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp, wanted = ENVIRONMENT / f"{lock.name}.installed", hashlib.sha256(recipe).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv. This happens once, and takes a minute.", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    uv = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(ENVIRONMENT)]
    for words in (
        ["pip", "install", "--quiet", "--disable-pip-version-check", "uv>=0.8"],
        [*uv, "--requirement", str(lock)],
        [*uv, "--no-deps", "--editable", str(ROOT)],
    ):
        if subprocess.run([PYTHON, "-m", *words], stdout=sys.stderr).returncode:
            sys.exit("The installation failed; the reason is above. Run this again to retry.")
    stamp.write_text(wanted)


def main(words: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Appraisal Workbench needs Python 3.11 or later.")
    if words[:1] == ["test"]:
        install(ROOT / "requirements-dev.lock")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *words[1:]]
    else:
        install(ROOT / "requirements.lock")
        serving = not words or words[0].startswith(("--port", "--data-dir"))
        command = [str(PROGRAMS / "appraisal"), *["serve"] * serving, *words]
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows sends Ctrl-C to the command too
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
