"""Ratio studies."""
