"""Settings, URLs and middleware."""
