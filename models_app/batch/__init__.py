"""Unattended revaluations, which the API and `appraisal revalue` both start."""
