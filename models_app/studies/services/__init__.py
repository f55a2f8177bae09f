"""Loads stored data for ratio studies and reports."""
