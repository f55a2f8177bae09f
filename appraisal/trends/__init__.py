"""The market's movement over time, and prices adjusted for it."""
