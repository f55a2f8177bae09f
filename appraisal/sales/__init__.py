"""Which sales a model uses: roles, screening and the sample."""
