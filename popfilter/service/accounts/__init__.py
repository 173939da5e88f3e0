"""Accounts and their state, providers, OAuth and stored secrets."""
