"""A project's property classes: defining them, and choosing how each is valued."""
