"""Approaches to value: the protocol that every model follows, and what the models share."""
