"""The POP3 client that faces the mail server."""
