"""Regression diagnostics: tests of a run's residuals, findings, and what to try next."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
