"""Forms for ratio studies and reports."""
