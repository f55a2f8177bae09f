"""Mass appraisal as a library: tables in, results out. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "AmbiguousError": "errors",
    "AppraisalError": "errors",
    "ReadOptions": "tables.options",
    "Specification": "specification",
    "calibrate": "approaches.forms",
    "dump_model": "approaches.model_file",
    "explain": "evidence.explanation",
    "load_model": "approaches.model_file",
    "ratio_study": "ratios.study",
    "read_specification": "specification",
    "read_table": "tables.readers.files",
    "review": "diagnostics.review",
    "value": "valuation.values",
}

if TYPE_CHECKING:
    from appraisal.approaches.forms import calibrate as calibrate
    from appraisal.approaches.model_file import dump_model as dump_model, load_model as load_model
    from appraisal.diagnostics.review import review as review
    from appraisal.errors import AmbiguousError as AmbiguousError, AppraisalError as AppraisalError
    from appraisal.evidence.explanation import explain as explain
    from appraisal.ratios.study import ratio_study as ratio_study
    from appraisal.specification import (
        Specification as Specification,
        read_specification as read_specification,
    )
    from appraisal.tables.options import ReadOptions as ReadOptions
    from appraisal.tables.readers.files import read_table as read_table
    from appraisal.valuation.values import value as value
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        """On first use, so that a command loads only what it needs."""
        if name not in _HOMES:
            raise AttributeError(f"module 'appraisal' has no attribute {name!r}")
        return getattr(import_module(f"appraisal.{_HOMES[name]}"), name)
