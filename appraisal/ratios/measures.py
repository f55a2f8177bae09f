from appraisal.ratios.estimates import estimate_ratios as measure  # noqa: F401  # BRIDGE
__all__ = ["measure"]  # BRIDGE
