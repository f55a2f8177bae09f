"""The parts of the builder and of the results page that are particular to a regression."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from appraisal.approaches import critical_values
from appraisal.diagnostics import nested_f_test
from appraisal.dictionary import label_level
from appraisal.errors import AppraisalError
from appraisal.formula import BUILTINS, TERM_FUNCTIONS
from appraisal.valuation import forecast, has_lags
from models_app.core.pages import render_class_page
from models_app.modeling.forms.builder import BuilderForm
from models_app.modeling.models import Run, class_runs


def render_regression_builder(
    request: HttpRequest, form: BuilderForm, source: Run | None
) -> HttpResponse:
    form.check_rows()
    property_class = form.sample.property_class
    usages = [entry.usage for name, entry in BUILTINS.items() if entry.usage.startswith(f"{name}(")]
    context = {
        "form": form,
        "sample": form.sample,
        "source": source,
        "number": class_runs(property_class).count() + 1,
        "functions": [*usages, *TERM_FUNCTIONS.values()],
    }
    return render_class_page(request, property_class, "models", "modeling/builder", **context)


def regression_results_context(request: HttpRequest, run: Run) -> dict[str, Any]:
    """Return the equation and tables of the group in the URL, or else of the pooled model."""
    parent, results = run.parent, run.results
    dictionary, group_by = run.dataset.dictionary, run.specification.group_by or ""
    groups = results.grouping.groups if results.grouping else ()
    fitted_groups = {group.name: group for group in groups if group.summary}
    group = fitted_groups.get(request.GET["group"]) if "group" in request.GET else None
    context: dict[str, Any] = {
        "equation": run.model.equation(group.name if group else "", dictionary),
        "group": group,
        "group_label": group and label_level(group_by, group.name, dictionary),
        "coefficients": group.coefficients if group else results.coefficients,
        "factors": run.specification.form == "hybrid" or run.specification.response.is_log,
        "r2_change": parent and results.summary.r2 - parent.results.summary.r2,
        "critical": critical_values(results.anova),
        "change": parent and nested_f_test(parent.results, results),
    }
    if has_lags(run.model):
        try:
            with run.dataset.table() as table:
                context["forecast"] = forecast(run.model, table)
        except AppraisalError as error:
            context["no_forecast"] = str(error)
    return context
