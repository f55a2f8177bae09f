"""Authorization. `rules` says what each route needs, and `middleware` enforces it."""
