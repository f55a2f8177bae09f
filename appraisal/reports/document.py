from appraisal.reports.blocks import ReportTable as Tabular  # noqa: F401  # BRIDGE
__all__ = ["Tabular"]  # BRIDGE
