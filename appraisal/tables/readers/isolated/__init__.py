"""Parsers of binary formats, which run in a subprocess. They import little, to start quickly."""
