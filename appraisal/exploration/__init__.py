"""Exploratory analysis of a sample of sales."""
