"""Write a calibrated model as one JSON file, and read it back."""

import json

import numpy as np
import pydantic_core

from appraisal import versions
from appraisal.approaches.forms import get_functional_form
from appraisal.approaches.model_checks import check_common_fields
from appraisal.approaches.protocol import ValuationModel
from appraisal.errors import AppraisalError
from appraisal.serialization import from_data, to_data
from appraisal.specification import check_expression_length

MAX_MODEL_BYTES = 500 * 2**20
_FORMAT = "appraisal-workbench model"
_NOT_A_MODEL = "The file is not a model, or is damaged. Make one with: appraisal fit --out MODEL"
_DAMAGE = (ValueError, LookupError, ArithmeticError, TypeError, AttributeError, RecursionError)


def dump_model(model: ValuationModel) -> bytes:
    """Return the content of the model's file."""
    content = pydantic_core.to_json({"format": _FORMAT, **versions.MODEL.stamp, **to_data(model)})
    _check_size(content)
    return content


def load_model(content: bytes, trusted: bool = False) -> ValuationModel:
    """Read a model file. Raise AppraisalError unless it is one that a fit could have produced.

    A `trusted` file is one that this program stored, and skips its form's slower checks.
    """
    _check_size(content)
    try:
        data = pydantic_core.from_json(content.decode(json.detect_encoding(content)))
        if data.pop("format") != _FORMAT:
            raise AppraisalError(_NOT_A_MODEL)
        data = versions.MODEL.check_and_unstamp(data)
        check_expression_length(data["specification"])
        form = get_functional_form(data["specification"]["form"])
        with np.errstate(all="ignore"):
            model = from_data(form.model_class, data, keep_order=True)
            check_common_fields(model, data)
            if form.check_loaded_model and not trusted:
                form.check_loaded_model(model)
        model.nodes()  # parsing refuses any expression that is not in the formula language
    except _DAMAGE as error:
        raise AppraisalError(_NOT_A_MODEL) from error
    return model


def _check_size(content: bytes) -> None:
    if len(content) > MAX_MODEL_BYTES:
        limit = f"{MAX_MODEL_BYTES // 2**20} MB"
        raise AppraisalError(f"A model file can be at most {limit}. Use fewer groups or levels.")
