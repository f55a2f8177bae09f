"""Files for a CAMA system: a roll's values, and its models as rate tables, SQL or formulas."""
