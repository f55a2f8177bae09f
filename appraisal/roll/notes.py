"""Warnings about a roll's models, for the people who review and sign it."""

from appraisal.approaches.cross_validation import held_out_cod_warnings
from appraisal.approaches.forms import get_functional_form
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.results import CalibrationResults


def describe_model_weaknesses(model: ValuationModel, results: CalibrationResults) -> list[str]:
    """Return a warning for an implausible held-out COD, and any that the model's form adds."""
    form = get_functional_form(model.specification.form)
    return [*held_out_cod_warnings(results.cross_validated), *form.model_warnings(model)]
