"""The builder and the results page of each family of model forms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse

from appraisal.approaches import get_functional_form
from models_app.modeling.forms.builder import BuilderForm
from models_app.modeling.forms.market import MarketForm
from models_app.modeling.models import Run
from models_app.modeling.views.market import market_results_context
from models_app.modeling.views.market_builder import render_market_builder
from models_app.modeling.views.regression import (
    regression_results_context,
    render_regression_builder,
)


@dataclass(frozen=True)
class ModelPages:
    """What the shared views need in order to build and show one family's models."""

    builder_url_name: str
    builder_form: type[BuilderForm | MarketForm]
    render_builder: Callable[[HttpRequest, Any, Run | None], HttpResponse]
    results_template: str
    results_context: Callable[[HttpRequest, Run], dict[str, Any]]


_PAGES_BY_FAMILY = {
    "regression": ModelPages(
        "build", BuilderForm, render_regression_builder, "modeling/run", regression_results_context
    ),
    "market": ModelPages(
        "build_market", MarketForm, render_market_builder, "market/run", market_results_context
    ),
}


def get_model_pages(form_name: str) -> ModelPages:
    """Return the pages for a specification's `form`."""
    return _PAGES_BY_FAMILY[get_functional_form(form_name).family]
