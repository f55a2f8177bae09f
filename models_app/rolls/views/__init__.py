"""The pages of a roll and its parcels."""
