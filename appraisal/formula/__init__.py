"""The expression language, and the terms made from it."""
