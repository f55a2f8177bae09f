"""Files for the CAMA system."""
