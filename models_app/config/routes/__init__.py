"""The addresses of a project's later steps."""
