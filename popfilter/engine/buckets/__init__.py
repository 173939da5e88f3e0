"""Which bucket of a kind."""
