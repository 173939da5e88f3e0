"""The accounts as the owner sees them: those that are configured, and any other that was used."""

import re
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from popfilter.config import Account, Config
from popfilter.models import PopfilterError
from popfilter.service.accounts import status
from popfilter.service.accounts.status import AccountStatus
from popfilter.service.services import Services

_NAME = re.compile(r"[!-~]{1,100}")  # the mail client sends it after USER


class Entry(Struct, frozen=True):
    status: AccountStatus
    names: tuple[str, ...] = ()  # in the configuration
    account: Account | None = None
    grant_problem: str | None = None

    @property
    def title(self) -> str:
        if self.names:
            return self.names[0]
        host, _, user = self.status.mailbox.rpartition(":")
        return f"{user} at {host}"

    @property
    def stranger(self) -> bool:
        """It has fetched mail, and the owner has never said that it is theirs."""
        return bool(self.status.fetched_at) and not (self.names or self.status.known)

    @property
    def failing(self) -> bool:
        error_at = self.status.error_at
        return error_at is not None and error_at >= (self.status.fetched_at or 0)


async def read(services: Services) -> dict[str, Entry]:
    """By mailbox, configured ones first."""
    used = {it.mailbox: it for it in await status.accounts(services.home)}
    entries: dict[str, Entry] = {}
    for name, account in services.home.settings.current.accounts.items():
        mailbox = account.mailbox
        entries[mailbox] = Entry(
            used.get(mailbox, AccountStatus(mailbox)),
            (*entries[mailbox].names, name) if mailbox in entries else (name,),
            account,
            services.accounts.grant_problem(account),
        )
    return entries | {mailbox: Entry(it) for mailbox, it in used.items() if mailbox not in entries}


def named(config: Config, name: str) -> Account:
    if name not in config.accounts:
        raise PopfilterError("That account no longer exists; Settings lists the ones that do.")
    return config.accounts[name]


def checked(fields: Mapping[str, object]) -> Account:
    if not (fields.get("host") and fields.get("user")):
        raise PopfilterError("Give the name of the POP3 server, and your user name there.")
    if re.search(r"[\s/@]|^[^:]*:\d*$", str(fields["host"])):
        raise PopfilterError("Give the server's name alone, like pop.example.com.")
    try:
        return msgspec.convert(fields, Account)
    except msgspec.ValidationError:
        raise PopfilterError(
            "Keep each field to one line of up to 255 characters, and the port to 65535 or less."
        ) from None


def changes(
    config: Config, name: str, account: Account, old_name: str
) -> dict[tuple[str, ...], object]:
    """What to save so that `name` is this account. Defaults stay out of the file."""
    if not _NAME.fullmatch(name):
        raise PopfilterError(
            "Name the account with up to 100 unaccented letters, digits and signs, with no spaces."
        )
    if name != old_name and name in config.accounts:
        raise PopfilterError(f"There is already an account {name}; change it under Settings.")
    found: dict[tuple[str, ...], object] = {}
    if old_name != name and old_name in config.accounts:
        found["accounts", old_name] = None
    for field in msgspec.structs.fields(Account):
        value = getattr(account, field.name)
        found["accounts", name, field.name] = None if value == field.default else value
    return found
