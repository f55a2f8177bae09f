"""Charts, built as the plain dictionaries that Plotly draws."""
