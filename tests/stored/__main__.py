"""Store a made-up office and its files for later releases to open: python -m tests.stored

It rewrites the latest generation until --release seals that. After that it starts the next.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import django
from django.test.utils import setup_test_environment

from tests.stored import FOLDER, SEAL, checksums, generations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true", help="seal the latest generation")
    releasing = parser.parse_args().release
    existing = generations()
    sealed = [folder for folder in existing if (folder / SEAL).exists()]
    target = FOLDER / f"v{len(sealed) + 1}"
    if releasing:
        if target not in existing:
            parser.error("every generation is sealed already")
        (target / SEAL).write_bytes(checksums(target).encode())
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    setup_test_environment()
    from tests.stored.office import write_generation

    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        write_generation(output, Path(scratch, "office"))
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(output, target)
    print(f"Wrote {target}")


main()
