"""Speaks IMAP to the mail server."""
