"""Save import settings as TOML, to use on next year's file, and read them back."""

import tomli_w

from appraisal.errors import AppraisalError
from appraisal.serialization import from_toml, to_data
from appraisal.tables.encoding import decode_text
from appraisal.tables.options import ReadOptions

MAX_SETTINGS_BYTES = 2**20


def read_settings(content: bytes) -> ReadOptions:
    if len(content) > MAX_SETTINGS_BYTES:
        raise AppraisalError("The file is over 1 MB, so it does not hold import settings.")
    return from_toml(ReadOptions, decode_text(content), "The settings file")


def dump_settings(options: ReadOptions) -> str:
    return tomli_w.dumps(to_data(options, without_defaults=True), indent=2)
