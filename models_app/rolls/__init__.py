"""The Values step: making, reviewing, amending and signing rolls."""
