"""Pages for jobs, and the health check."""
