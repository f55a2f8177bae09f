from appraisal.approaches.least_squares import LeastSquaresSolution as Solution  # isort: skip  # BRIDGE
from appraisal.approaches.least_squares import apply_constraints as within_limits  # isort: skip  # BRIDGE

__all__ = ["Solution", "within_limits"]  # BRIDGE
