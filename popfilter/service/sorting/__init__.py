"""IMAP accounts: logging in, which folder is which bucket, previews and the clean-up."""
