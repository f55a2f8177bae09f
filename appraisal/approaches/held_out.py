from appraisal.approaches.cross_validation import calibration_from_held_out as judged  # isort: skip  # BRIDGE

__all__ = ["judged"]  # BRIDGE
