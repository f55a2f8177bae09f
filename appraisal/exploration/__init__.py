"""Looking at a sample of sales."""
