from appraisal.formula.evaluator import MIN_YEAR_BUILT as EARLIEST_YEAR  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.formula.evaluator import Evaluator as Scope  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE

__all__ = ["EARLIEST_YEAR", "Scope"]  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
