"""Import settings as TOML, to use on next year's file."""

import tomli_w

from appraisal.serial import from_toml, to_data
from appraisal.tables.options import ReadOptions
from appraisal.tables.text import decode


def read_settings(content: bytes) -> ReadOptions:
    return from_toml(ReadOptions, decode(content), "The settings file")


def settings_toml(options: ReadOptions) -> str:
    return tomli_w.dumps(to_data(options, without_defaults=True), indent=2)
