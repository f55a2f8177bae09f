"""Read, type and write users' files."""
