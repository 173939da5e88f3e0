"""The people whom the user has written to. Their mail is not called junk."""

import re

from msgspec import Struct

from popfilter.addresses import canonical
from popfilter.config import Config
from popfilter.mail.headers import addresses
from popfilter.service.home import Home
from popfilter.store import correspondents
from popfilter.store.sql import Sql

_LONGEST_ADDRESS = 254  # RFC 5321, section 4.5.3.1.3
_TAG = re.compile(r"\+[^@]*")


class SentAddresses(Struct):
    """What the headers of some sent messages hold."""

    own: set[str] = set()
    written_to: set[str] = set()

    def read(self, header: bytes) -> None:
        header = header.replace(b"\r\n", b"\n").partition(b"\n\n")[0]
        self.own |= _addresses(header, "from", "sender")
        self.written_to |= _addresses(header, "to", "cc", "bcc")

    async def save(self, home: Home) -> None:
        """Saving an address twice changes nothing."""
        if self.own or self.written_to:
            async with home.teaching() as sql:
                await correspondents.add(sql, self.own, own=True)
                await correspondents.add(sql, self.written_to, own=False)


def _addresses(header: bytes, *fields: str) -> set[str]:
    found = (address for field in fields for _, address in addresses(header, field))
    return {canonical(it) for it in found if "@" in it and len(it) <= _LONGEST_ADDRESS}


async def current(sql: Sql, config: Config) -> frozenset[str]:
    """Without the user's own addresses, since junk so often claims to come from those."""
    own = await correspondents.read(sql, own=True)
    for account in config.accounts.values():
        user = canonical(account.user).removeprefix("recent:")
        # A bare login at pop.example.com is most likely that name at example.com.
        own.append(user if "@" in user else f"{user}@{canonical(account.host).partition('.')[2]}")
    mailboxes = set(map(_mailbox, own))
    written_to = await correspondents.read(sql, own=False)
    return frozenset(address for address in written_to if _mailbox(address) not in mailboxes)


async def count(home: Home) -> int:
    async with home.database.reading() as sql:
        return len(await current(sql, home.settings.current))


def _mailbox(address: str) -> str:
    """Mail to ann+shop@example.com goes to ann@example.com."""
    return _TAG.sub("", address) if "+" in address else address
