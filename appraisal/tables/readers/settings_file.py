"""Import settings as TOML, to use on next year's file."""

import tomli_w

from appraisal.errors import AppraisalError
from appraisal.serialization import from_toml, to_data
from appraisal.tables.options import ReadOptions
from appraisal.tables.text import decode

MAX_BYTES = 2**20


def read_settings(content: bytes) -> ReadOptions:
    if len(content) > MAX_BYTES:
        raise AppraisalError("The file is over 1 MB, so it does not hold import settings.")
    return from_toml(ReadOptions, decode(content), "The settings file")


def settings_toml(options: ReadOptions) -> str:
    return tomli_w.dumps(to_data(options, without_defaults=True), indent=2)
