"""Which accounts there are, whose they are, and how an edit carries their history along."""

import hashlib
from collections import defaultdict

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from popfilter.config import Config
from popfilter.store.database import Database
from popfilter.store.sql import Sql, StoreError, rows, values

FILTER = "filter"  # the account of the mail that `popfilter filter` tags

_NO_STATE = "fetched_at = NULL, fetched = 0, error_at = NULL, error = NULL"


class AccountStatus(Struct, frozen=True):
    mailbox: str
    delivered: bool = False
    fetched_at: float | None = None
    fetched: int = 0
    error_at: float | None = None
    error: str | None = None


async def statuses(sql: Sql) -> list[AccountStatus]:
    """Of every account that was used since it was last removed."""
    query = f"""SELECT {", ".join(AccountStatus.__struct_fields__)} FROM accounts
        WHERE delivered OR fetched_at IS NOT NULL OR error_at IS NOT NULL ORDER BY 1"""
    return await values(sql, AccountStatus, query)


async def owned(sql: Sql, config: Config) -> set[str]:
    """The mailboxes whose mail is the owner's. Any other is a stranger's.

    Any local program can use the proxy, and so could have its own mail learned.
    """
    known = await rows(sql, "SELECT mailbox FROM accounts WHERE known")
    declared = {*(mailbox for (mailbox,) in known), *_configured(config)} - {FILTER}
    return {FILTER, *declared, *await _owned_by_use(sql, declared)}


async def _owned_by_use(sql: Sql, declared: set[str]) -> set[str]:
    """Many people log in in POPFile's form and read no banner, so corrections speak for them.

    It follows from the labels alone, so that an undo takes it back.
    """
    used = await rows(sql, "SELECT mailbox FROM accounts WHERE delivered")
    unknown = {mailbox for (mailbox,) in used} - declared - {FILTER}
    if not unknown:
        return set()
    query = """SELECT account, count(DISTINCT date(labels.at, 'unixepoch', 'localtime'))
        FROM messages INDEXED BY corrected_messages CROSS JOIN labels ON message_id = id
        WHERE corrected AND source = 'correction' AND account != ?
        GROUP BY account ORDER BY min(position)"""
    return unknown & {
        mailbox
        for place, (mailbox, days) in enumerate(await rows(sql, query, [FILTER]))
        if days > 1 or not (place or declared)
    }


async def removed_strangers(sql: Sql, config: Config) -> list[str]:
    """Those that left mail behind."""
    query = """SELECT mailbox FROM accounts
        WHERE NOT delivered AND EXISTS (SELECT 1 FROM tallies WHERE account = mailbox)"""
    mine = await owned(sql, config)
    return [mailbox for (mailbox,) in await rows(sql, query) if mailbox not in mine]


def identity(database: Database, config: Config, mailbox: str) -> str:
    """What its messages' IDs are made from. It outlasts edits, so no mail is recorded twice."""
    name = next((name for name, it in config.accounts.items() if it.mailbox == mailbox), None)
    query = """SELECT ifnull(first_mailbox, mailbox) FROM accounts WHERE mailbox = ? OR name = ?
        ORDER BY name IS NULL, mailbox != ?"""
    try:
        return str((database.quick_rows(query, mailbox, name, mailbox) or [[mailbox]])[0][0])
    except StoreError:
        return mailbox


async def acknowledge(sql: Sql, mailbox: str) -> None:
    await rows(sql, "UPDATE accounts SET known = 1 WHERE mailbox = ?", [mailbox])


async def clear_error(sql: Sql, mailbox: str) -> None:
    query = "UPDATE accounts SET error_at = NULL, error = NULL WHERE mailbox = ?"
    await rows(sql, query, [mailbox])


async def remove(sql: Sql, mailbox: str) -> None:
    """Takes it off the list until it is used again. Its mail stays in the history."""
    await rows(
        sql,
        f"""UPDATE accounts SET name = NULL, fingerprint = '', delivered = 0, {_NO_STATE}
        WHERE mailbox = ?""",
        [mailbox],
    )


async def is_in_step(sql: Sql, config: Config) -> bool:
    return await _recorded(sql) == _configured(config)


async def follow(sql: Sql, config: Config, renamed: tuple[str, str] = ("", "")) -> None:
    """Takes up the accounts that were added, edited or removed, in the UI or in the file.

    `renamed` is an old name and a new one, for an edit that changed the mailbox as well.
    """
    recorded, configured = await _recorded(sql), _configured(config)
    if recorded == configured:
        return
    for mailbox in recorded.keys() - configured.keys():
        name = recorded[mailbox][0]
        edited = config.accounts.get(renamed[1] if name == renamed[0] else name)
        if edited and edited.mailbox not in recorded:
            await _move(sql, mailbox, edited.mailbox)
        else:
            await remove(sql, mailbox)
    for mailbox, (name, fingerprint) in configured.items():
        # What happened under other settings says nothing about these.
        query = f"UPDATE accounts SET {_NO_STATE} WHERE mailbox = ? AND fingerprint != ?"
        await rows(sql, query, [mailbox, fingerprint])
        await rows(
            sql,
            """INSERT INTO accounts (mailbox, known, name, fingerprint) VALUES (?, 1, ?, ?)
            ON CONFLICT DO UPDATE
            SET known = 1, name = excluded.name, fingerprint = excluded.fingerprint""",
            [mailbox, name, fingerprint],
        )


async def _move(sql: Sql, old: str, new: str) -> None:
    for statement in (
        "DELETE FROM accounts WHERE mailbox = :new",
        """UPDATE accounts SET mailbox = :new, first_mailbox = ifnull(first_mailbox, :old)
        WHERE mailbox = :old""",
        # A fetch that is under way still records its mail under the old name.
        "INSERT INTO accounts (mailbox, known) VALUES (:old, 1)",
        "UPDATE messages SET account = :new WHERE account = :old",
    ):
        await rows(sql, statement, {"old": old, "new": new})


async def _recorded(sql: Sql) -> dict[str, tuple[str, str]]:
    query = "SELECT mailbox, name, fingerprint FROM accounts WHERE name IS NOT NULL"
    return {mailbox: (name, fingerprint) for mailbox, name, fingerprint in await rows(sql, query)}


def _configured(config: Config) -> dict[str, tuple[str, str]]:
    """Each mailbox's first name, and a fingerprint of all that a login to it depends on."""
    logins = defaultdict(list)
    for name, account in config.accounts.items():
        login = msgspec.structs.asdict(replace(account, sort=True, folders={}))
        logins[account.mailbox].append((name, {key: it for key, it in login.items() if it}))
    return {
        mailbox: (found[0][0], hashlib.sha256(msgspec.json.encode(found)).hexdigest()[:16])
        for mailbox, found in logins.items()
    }
