"""The steps of Value everything. `valuation` runs them in order."""
