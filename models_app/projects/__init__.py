"""The list of projects, and each project's settings, members and history."""
