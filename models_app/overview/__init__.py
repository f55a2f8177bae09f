"""A project's home page: where each property class stands."""
