"""What can go wrong with an account's server, by POP3 and by IMAP alike."""

from popfilter.models import PopfilterError


class AccountError(PopfilterError):
    """`plain` suits a form, since it names no key of the configuration.

    `setting` is the field of the account to look at first, or "password", or None if no field is
    at fault. `in_config` is a second sentence, for those who edit the file.
    """

    def __init__(self, plain: str, setting: str | None = None, in_config: str = "") -> None:
        super().__init__(f"{plain} {in_config}".rstrip())
        self.plain = plain
        self.setting = setting


class ServerError(AccountError):
    """The connection cannot be made, or cannot go on. Another try may work."""
