"""Warnings about a roll's models, for the people who review and sign it."""

from appraisal.approaches.cross_validation import held_out_cod_warnings
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.notes import location_warnings
from appraisal.approaches.protocol import ValuationModel
from appraisal.approaches.results import CalibrationResults


def describe_model_weaknesses(model: ValuationModel, results: CalibrationResults) -> list[str]:
    """Return a warning for an implausible held-out COD, and one for a model with no location."""
    warnings = list(held_out_cod_warnings(results.cross_validated))
    if isinstance(model, MarketModel):
        warnings += location_warnings(model)
    return warnings
