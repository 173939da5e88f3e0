"""An IMAP account's folders, as its page shows them."""

from msgspec import Struct

from popfilter.config import Account
from popfilter.models import Bucket
from popfilter.remote.imap.folders import INBOX
from popfilter.service.home import Home
from popfilter.store import buckets, imap_folders, imap_messages


class WatchedFolder(Struct, frozen=True):
    name: str
    bucket: Bucket | None
    count: int


async def watched_folders(home: Home, account: Account) -> list[WatchedFolder]:
    """The inbox comes first."""
    async with home.database.reading() as sql:
        current = await buckets.current(sql)
        found = [
            WatchedFolder(
                name, current.get(it.bucket_id), await imap_messages.count_in(sql, [it.id])
            )
            for name, it in (await imap_folders.of_mailbox(sql, account.mailbox)).items()
            if it.bucket_id
        ]
    return sorted(found, key=lambda it: (it.name != INBOX, it.name.casefold()))
