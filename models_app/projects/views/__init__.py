"""Pages for projects, their members and their history."""
