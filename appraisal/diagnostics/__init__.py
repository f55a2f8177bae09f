"""An expert's reading of a run: tests of its residuals, findings, and what to try next."""
