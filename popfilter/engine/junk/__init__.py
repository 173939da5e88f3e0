"""Junk or ham."""
