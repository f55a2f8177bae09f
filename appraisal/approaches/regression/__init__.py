"""Additive, multiplicative and hybrid regression models."""
