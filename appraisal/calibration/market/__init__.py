"""The market model: printed tables, a time index, a location factor and comparable sales."""
