"""Forms for a project, its members and its history."""
