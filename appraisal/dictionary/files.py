"""Read and write a data dictionary as a TOML file."""

import tomli_w

from appraisal import versions
from appraisal.dictionary.definitions import DataDictionary
from appraisal.errors import AppraisalError
from appraisal.serialization import from_toml, to_data
from appraisal.tables.encoding import decode_text

MAX_DICTIONARY_BYTES = 8 * 2**20


def dump_dictionary(dictionary: DataDictionary) -> str:
    data = to_data(dictionary, without_defaults=True)
    for column, definition in zip(data.get("columns", ()), dictionary.columns, strict=True):
        column["meaning"] = definition.meaning.value  # even the default, so that it can be edited
    return tomli_w.dumps(versions.DICTIONARY.stamp | data)


def read_dictionary(content: bytes) -> DataDictionary:
    """Read a dictionary from the content of a TOML file."""
    if len(content) > MAX_DICTIONARY_BYTES:
        raise AppraisalError("The file is over 8 MB, so it is not a data dictionary.")
    return from_toml(DataDictionary, decode_text(content), "The dictionary")
