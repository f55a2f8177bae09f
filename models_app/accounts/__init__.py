"""User accounts: signing in, passwords, single sign-on and API tokens."""
