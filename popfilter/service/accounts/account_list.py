"""The accounts as the owner sees them: those that are configured, and any other that was used."""

import contextlib
from itertools import chain, count

from msgspec import Struct

from popfilter.config import Account, Config
from popfilter.models import PopfilterError
from popfilter.remote import tls
from popfilter.remote.pop3.dial import TLS_PORT
from popfilter.service.accounts.logins import Accounts
from popfilter.service.home import Home
from popfilter.store import accounts
from popfilter.store.accounts import FILTER, AccountStatus
from popfilter.store.sql import StoreError


class Entry(Struct, frozen=True):
    status: AccountStatus
    owned: bool = True
    names: tuple[str, ...] = ()  # in the configuration
    account: Account | None = None
    grant_problem: str | None = None

    @property
    def title(self) -> str:
        return self.names[0] if self.names else title(self.status.mailbox)

    @property
    def stranger(self) -> bool:
        """It has logged in, and the owner has never said that it is theirs."""
        return not self.owned and bool(self.status.delivered or self.status.fetched_at)

    @property
    def imap(self) -> bool:
        return self.status.mailbox.startswith("imap://")

    @property
    def failing(self) -> bool:
        error_at = self.status.error_at
        return error_at is not None and error_at >= (self.status.fetched_at or 0)


def title(mailbox: str) -> str:
    """What to call an account that has no name."""
    host, _, user = mailbox.removeprefix("imap://").rpartition(":")
    return "popfilter filter" if mailbox == FILTER else f"{user} at {host}"


async def read(home: Home) -> dict[str, Entry]:
    """By mailbox, configured ones first."""
    with contextlib.suppress(StoreError):  # on a full disk the list can still be shown
        await follow_configuration(home)
    config, logins = home.settings.current, Accounts(home.settings)
    async with home.database.reading() as sql:
        used = {it.mailbox: it for it in await accounts.statuses(sql)}
        mine = await accounts.owned(sql, config)
    entries: dict[str, Entry] = {}
    for name, account in config.accounts.items():
        mailbox = account.mailbox
        entries[mailbox] = Entry(
            used.get(mailbox, AccountStatus(mailbox)),
            names=(*entries[mailbox].names, name) if mailbox in entries else (name,),
            account=account,
            grant_problem=logins.grant_problem(account),
        )
    return entries | {m: Entry(it, m in mine) for m, it in used.items() if m not in entries}


async def acknowledge(home: Home, mailbox: str) -> None:
    """The owner says that this account is theirs."""
    async with home.teaching() as sql:
        await accounts.acknowledge(sql, mailbox)


async def follow_configuration(home: Home) -> None:
    """Takes up accounts that were edited in the file. It writes only if there are any."""
    async with home.database.reading() as sql:
        if await accounts.is_in_step(sql, home.settings.current):
            return
    async with home.teaching() as sql:
        await accounts.follow(sql, home.settings.current)


def named(config: Config, name: str) -> Account:
    if name not in config.accounts:
        raise PopfilterError("That account no longer exists; Settings lists the ones that do.")
    return config.accounts[name]


def with_user(config: Config, user: str, protocol: str) -> str:
    """The name of the account that logs in as this user, if there is one."""
    fitting = (
        name
        for name, it in config.accounts.items()
        if it.protocol == protocol and user.lower() in (it.user.lower(), name.lower())
    )
    return next(fitting, "")


def free_name(config: Config, wanted: str) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in config.accounts)


def is_encrypted(account: Account) -> bool:
    """Whether the connection to a POP3 server is sure to be."""
    peer = account.host.lower().replace("localhost", "127.0.0.1")
    return not tls.may_stay_clear(account, peer) or tls.from_the_start(
        account, account.port or 0, TLS_PORT
    )
