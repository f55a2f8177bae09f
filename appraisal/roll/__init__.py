"""The assessment roll: its plan, its ledger of values, the office's rules, and amendments."""
