"""What an upload's job does, as a process of its own."""

import sys
from pathlib import Path

from appraisal.tables.profile import profile_table
from appraisal.tables.readers.files import read_table
from appraisal.tables.storage import store_table

if __name__ == "__main__":
    profile_table(table := read_table(sys.argv[1]))
    with Path(sys.argv[2]).open("wb") as file:
        store_table(table, file)
