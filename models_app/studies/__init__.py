"""The Ratios step: ratio studies and reports."""
