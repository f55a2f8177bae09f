"""Models for datasets and decisions."""
