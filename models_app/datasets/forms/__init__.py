"""The forms of the Data pages."""
