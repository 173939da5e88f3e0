"""Identifying, tagging and recording a message."""
