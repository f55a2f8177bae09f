"""Install on first use, then serve. `test` runs the tests; other arguments go to `appraisal`."""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / "python"


def install(lock: Path) -> None:
    """Install a lock file's packages and this project into .venv, unless they are up to date."""
    inputs = lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()
    stamp = VENV / f"{lock.name}.installed"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing into .venv. This happens once, and takes a minute.", file=sys.stderr)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    uv = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(VENV)]
    for arguments in (
        ["pip", "install", "--quiet", "--disable-pip-version-check", "uv>=0.8"],
        [*uv, "--requirement", str(lock)],
        [*uv, "--no-deps", "--editable", str(ROOT)],
    ):
        if subprocess.run([PYTHON, "-m", *arguments], stdout=sys.stderr).returncode:
            sys.exit("The installation failed; the reason is above. Run this again to retry.")
    stamp.write_text(digest)


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Appraisal Workbench needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install(ROOT / "requirements-dev.lock")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        install(ROOT / "requirements.lock")
        if not arguments or arguments[0].startswith(("--port", "--data-dir")):
            arguments = ["serve", *arguments]
        command = [str(SCRIPTS / "appraisal"), *arguments]
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows sends Ctrl-C to the command too
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
