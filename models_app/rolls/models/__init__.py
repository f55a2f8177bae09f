"""Database records of rolls, their amendments and their outputs."""
