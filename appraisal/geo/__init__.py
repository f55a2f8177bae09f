"""Geometry for parcels: coordinates, nearest-neighbor search and market areas."""
