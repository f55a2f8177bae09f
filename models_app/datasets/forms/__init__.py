"""Forms for datasets."""
