"""Tokens and features."""
