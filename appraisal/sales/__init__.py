"""Choosing and exploring sales."""
