"""Functions that each propose screens on one subject. `sales.suggestions` tries them in turn."""
