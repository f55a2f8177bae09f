from appraisal.sales.exclusions import ManualScreen as Chosen  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.sales.screen_rules import CodesScreen as Codes  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.sales.screen_rules import ConditionScreen as Condition  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.sales.screen_rules import PriceScreen as Prices  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
from appraisal.sales.screening import Screen as Screen  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE

__all__ = ["Chosen", "Codes", "Condition", "Prices", "Screen"]  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE
