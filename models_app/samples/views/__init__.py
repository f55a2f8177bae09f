"""The pages about the sample."""
