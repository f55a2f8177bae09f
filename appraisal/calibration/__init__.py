"""Fitting models to sales."""
