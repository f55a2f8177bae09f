"""Warnings about a roll's models, for the people who review and sign it."""

from appraisal.approaches.cross_validation import verdict
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.protocol import Model
from appraisal.approaches.results import Results


def describe_model_weaknesses(model: Model, results: Results) -> list[str]:
    """Return a warning for an implausible held-out COD, and one for a model with no location."""
    warnings = list(verdict(results.cross_validated))
    if isinstance(model, MarketModel) and not model.surface:
        spec = model.specification
        has_price_levels = any(table.variable.role == "price level" for table in model.tables)
        has_unusable_coordinates = (spec.latitude or spec.x) and not model.areas
        if not has_price_levels and not has_unusable_coordinates:
            warnings.append(
                "The model knows nothing of location. On the sales file's page under Data, say "
                "which columns hold coordinates or a neighborhood, and then build the model again."
            )
    return warnings
