from appraisal.approaches.sales_used import SalesBasis as Basis  # isort: skip  # BRIDGE
from appraisal.approaches.sales_used import build_sales_basis as basis_of  # isort: skip  # BRIDGE

__all__ = ["Basis", "basis_of"]  # BRIDGE
