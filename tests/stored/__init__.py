"""What earlier releases stored, a folder for each generation. All of its data is made up."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).parent
SEAL = "released.txt"
FORMS = ("additive", "multiplicative", "hybrid", "market")


def generations():
    """Return the folders v1, v2 and so on, oldest first."""
    return sorted(FOLDER.glob("v[0-9]*"), key=lambda folder: int(folder.name[1:]))


def checksums(generation):
    files = sorted(path for path in generation.iterdir() if path.name != SEAL)
    return "".join(f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.name}\n" for f in files)
