"""Each IMAP mailbox's folders, as the sorter last saw them."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import astuple

from popfilter.store import imap_messages
from popfilter.store.sql import Sql, rows, value, values, with_table

DISTRUSTED = -1  # a UIDVALIDITY that no server gives


class TrackedFolder(Struct):
    id: int
    name: str
    bucket_id: int | None = None  # None when it is not watched
    uidvalidity: int | None = None  # None before the first look
    uidnext: int = 1
    count: int = 0
    modseq: int = 0
    newest: int = 0  # the latest arrival that was seen in it


_COLUMNS = ", ".join(TrackedFolder.__struct_fields__)


async def of_mailbox(sql: Sql, mailbox: str) -> dict[str, TrackedFolder]:
    query = f"SELECT {_COLUMNS} FROM imap_folders WHERE mailbox = ?"
    return {folder.name: folder for folder in await values(sql, TrackedFolder, query, [mailbox])}


async def add(sql: Sql, mailbox: str, name: str) -> TrackedFolder:
    query = "INSERT INTO imap_folders (mailbox, name) VALUES (?, ?) RETURNING id"
    return TrackedFolder(await value(sql, query, [mailbox, name]), name)


async def save(sql: Sql, folders: Iterable[TrackedFolder]) -> None:
    await with_table(
        sql,
        f"""WITH new ({_COLUMNS}) AS ({{table}}) UPDATE imap_folders
        SET (bucket_id, uidvalidity, uidnext, count, modseq, newest)
            = (new.bucket_id, new.uidvalidity, new.uidnext, new.count, new.modseq, new.newest)
        FROM new WHERE new.id = imap_folders.id""",
        [astuple(folder) for folder in folders],
    )


async def named_buckets(sql: Sql, mailbox: str) -> dict[str, int]:
    query = "SELECT lower(name), bucket_id FROM imap_buckets WHERE mailbox = ?"
    return dict(await rows(sql, query, [mailbox]))


async def name_buckets(sql: Sql, mailbox: str, named: dict[str, int]) -> None:
    await rows(sql, "DELETE FROM imap_buckets WHERE mailbox = ?", [mailbox])
    table = [(mailbox, *pair) for pair in named.items()]
    await with_table(sql, "INSERT INTO imap_buckets {table}", table)


async def mailboxes(sql: Sql) -> set[str]:
    return {row[0] for row in await rows(sql, "SELECT DISTINCT mailbox FROM imap_folders")}


async def forget(sql: Sql, gone: Collection[str]) -> None:
    for table in ("imap_folders", "imap_buckets"):
        statement = f"DELETE FROM {table} WHERE mailbox IN ({{table}})"
        await with_table(sql, statement, [(mailbox,) for mailbox in gone])


async def distrust(sql: Sql) -> None:
    """For a backup or a snapshot, which knows nothing of the moves that were made after it.

    The next pass matches every folder up again, and takes nothing for new or for a correction.
    """
    query = "UPDATE imap_folders SET uidvalidity = ? WHERE uidvalidity IS NOT NULL"
    await rows(sql, query, [DISTRUSTED])
    await rows(sql, "UPDATE imap_messages SET target_id = NULL WHERE target_id AND NOT in_flight")
    await rows(sql, "UPDATE imap_messages SET task = NULL WHERE task = 'judge'")
    await imap_messages.settle_all_labels(sql)
