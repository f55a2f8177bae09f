"""Regression diagnostics: tests of a run's residuals, findings, and what to try next."""
