"""The work of amending, defending and signing a roll."""
