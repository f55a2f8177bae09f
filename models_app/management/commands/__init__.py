"""The commands of `appraisal manage`."""
