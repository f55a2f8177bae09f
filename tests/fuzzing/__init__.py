"""Spoilt input for each reader. Only an AppraisalError may come out."""
