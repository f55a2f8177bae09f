"""The appraisal command."""
