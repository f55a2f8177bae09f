"""Applying a calibrated model to parcels."""
