"""An office in one file: its database and its stored files, from and to any kind of store."""
