"""A calibrated model as one JSON file."""

import json

from appraisal import versions
from appraisal.calibration.forms import form_named
from appraisal.calibration.interface import Model
from appraisal.errors import AppraisalError
from appraisal.serial import from_data, to_data

FORMAT = "appraisal-workbench model"
_NOT_A_MODEL = "The file is not a model, or is damaged. Make one with: appraisal fit --out MODEL"


def dump_model(model: Model) -> bytes:
    content = {"format": FORMAT, **versions.MODEL.stamp, **to_data(model)}
    return json.dumps(content, separators=(",", ":")).encode()


def load_model(content: bytes) -> Model:
    try:
        data = json.loads(content)
        if data.pop("format") != FORMAT:
            raise AppraisalError(_NOT_A_MODEL)
        data = versions.MODEL.opened(data)
        return from_data(form_named(data["specification"]["form"]).model, data, keep_order=True)
    except (ValueError, LookupError, OSError, TypeError, AttributeError, RecursionError) as error:
        raise AppraisalError(_NOT_A_MODEL) from error
