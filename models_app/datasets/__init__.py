"""Uploaded files, the tables combined from them, and the decisions on a sample."""
