"""The pages of the Models step."""
