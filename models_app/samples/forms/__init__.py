"""Forms that record a decision about the sample."""
