from appraisal.formula.cell_reader import substring_column as cut  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.formula.functions import substring_slice as span_of  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE

__all__ = ["cut", "span_of"]  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
