"""What every feature uses: projects, users, the audit trail, and helpers for views and forms."""
