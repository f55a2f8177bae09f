"""A calibrated model as one JSON file."""

import json

from appraisal.calibration.forms import form_named
from appraisal.calibration.interface import Model
from appraisal.errors import AppraisalError
from appraisal.serial import from_data, to_data

FORMAT = "appraisal-workbench model"
FORMAT_VERSION = 1
_NOT_A_MODEL = "The file is not a model, or is damaged. Make one with: appraisal fit --out MODEL"


def dump_model(model: Model) -> bytes:
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, **to_data(model)}
    return json.dumps(content, separators=(",", ":")).encode()


def load_model(content: bytes) -> Model:
    try:
        data = json.loads(content)
        if data.pop("format") != FORMAT:
            raise AppraisalError(_NOT_A_MODEL)
        if data.pop("format_version") > FORMAT_VERSION:
            raise AppraisalError("This model was made by a newer release. Upgrade to use it.")
        return from_data(form_named(data["specification"]["form"]).model, data)
    except (ValueError, LookupError, OSError, TypeError, AttributeError, RecursionError) as error:
        raise AppraisalError(_NOT_A_MODEL) from error
