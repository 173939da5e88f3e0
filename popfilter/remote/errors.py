"""What can go wrong with an account's server, by POP3 and by IMAP alike."""

from popfilter.models import FieldError


class AccountError(FieldError):
    """Its `setting` is the field of the account to look at first, or "password", or None."""


class ServerError(AccountError):
    """The connection cannot be made, or cannot go on. Another try may work."""
