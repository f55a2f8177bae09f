"""Building, running and comparing models."""
