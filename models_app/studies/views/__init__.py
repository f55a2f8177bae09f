"""Pages of ratio studies and reports."""
