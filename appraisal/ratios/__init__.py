"""Ratio studies: appraised values compared with sale prices, by the IAAO's statistics."""
