"""Back up an office's database and stored files to one file, and restore them anywhere."""
