"""From an office's files to one table: append, join, edit and audit."""
