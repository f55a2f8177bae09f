"""Read users' files. `files.read_table` chooses the reader for each format."""
