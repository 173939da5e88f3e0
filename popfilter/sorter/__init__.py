"""Watches IMAP accounts: decides what is new, what moved and what to move."""
