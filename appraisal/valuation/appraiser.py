from appraisal.valuation.estimator import ParcelEstimator as Appraisal  # BRIDGE

__all__ = ["Appraisal"]  # BRIDGE
