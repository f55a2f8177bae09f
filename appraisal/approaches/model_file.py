"""A calibrated model as one JSON file."""

import json

import numpy as np
import pydantic_core

from appraisal import versions
from appraisal.approaches.forms import form_named
from appraisal.approaches.model_checks import check_model
from appraisal.approaches.protocol import Model
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, to_data
from appraisal.specification import check_extent

FORMAT = "appraisal-workbench model"
MAX_BYTES = 500 * 2**20
_NOT_A_MODEL = "The file is not a model, or is damaged. Make one with: appraisal fit --out MODEL"
_DAMAGE = (ValueError, LookupError, ArithmeticError, TypeError, AttributeError, RecursionError)


def dump_model(model: Model) -> bytes:
    content = {"format": FORMAT, **versions.MODEL.stamp, **to_data(model)}
    check_size(len(written := pydantic_core.to_json(content)))
    return written


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise AppraisalError(
            f"A model file can be at most {MAX_BYTES // 2**20} MB. Use fewer groups or levels."
        )


def load_model(content: bytes) -> Model:
    check_size(len(content))
    try:
        data = pydantic_core.from_json(content.decode(json.detect_encoding(content)))
        if data.pop("format") != FORMAT:
            raise AppraisalError(_NOT_A_MODEL)
        data = versions.MODEL.opened(data)
        check_extent(data["specification"])
        with np.errstate(all="ignore"):
            model = from_data(
                form_named(data["specification"]["form"]).model, data, keep_order=True
            )
            check_model(model, data)
    except _DAMAGE as error:
        raise AppraisalError(_NOT_A_MODEL) from error
    return model
