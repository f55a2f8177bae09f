from .changes import SpecificationChange as SpecificationChange
from .comparison import (
    CodDifference as CodDifference,
    align_coefficients as align_coefficients,
    compare_held_out_cod as compare_held_out_cod,
    diff_specifications as diff_specifications,
    fits_are_comparable as fits_are_comparable,
    nested_f_test as nested_f_test,
)
from .context import DiagnosticContext as DiagnosticContext
from .finding import ModelFinding as ModelFinding
from .findings import diagnose_model as diagnose_model
from .model_review import review as review
from .residuals import (
    coefficient_stability as coefficient_stability,
    influential_sales as influential_sales,
    outlying_sales as outlying_sales,
    predictor_axis as predictor_axis,
    predictor_names as predictor_names,
    sale_coordinates as sale_coordinates,
    spatial_autocorrelation as spatial_autocorrelation,
)
from .suggestions import (
    ModelSuggestion as ModelSuggestion,
    suggest_next_models as suggest_next_models,
)
