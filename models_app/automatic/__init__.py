"""Value everything: one job that goes from uploaded files to a draft roll."""
