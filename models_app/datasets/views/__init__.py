"""The Data pages."""
