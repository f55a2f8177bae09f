"""The Django application: storage, jobs and pages. The statistics are in `appraisal`."""
