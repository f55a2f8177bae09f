"""A made-up county with known rates, and a lesson on it."""
