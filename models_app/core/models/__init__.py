"""Projects, users, memberships and audit events."""
