"""The work of starting and running a revaluation."""
