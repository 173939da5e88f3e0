"""The JSON API, for scripts and monitors."""
