"""Forms for planning and reviewing a roll."""
