"""A project's sample of sales: the audit, edits, screening, time adjustment and exploration."""
