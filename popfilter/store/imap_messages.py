"""Where each message of an IMAP mailbox lies, and what is still to be done with it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from popfilter.store.sql import Parameters, Sql, rows, value, with_table


class Task(StrEnum):
    JUDGE = "judge"  # new in the inbox
    LEARN = "learn"  # as evidence for its folder's bucket
    RELEARN = "relearn"  # the same, in place of what was learned before the clean-up moved it
    CORRECT = "correct"  # the user moved it to where it is
    AWAIT_READING = "await-reading"
    NOTE_READING = "note-reading"  # it was read, and counts unless it soon moves


class TrackedMessage(Struct, array_like=True, eq=False):
    id: int | None
    folder_id: int
    uid: int | None  # None once it has left that folder for a place that is not known
    identity: bytes | None  # None for the oldest mail of a huge folder, which is only counted
    arrived: int = 0
    size: int = 0
    since: float = 0.0  # when it last came, went or was read
    task: Task | None = None
    is_copy: bool = False  # it appeared while the same message lay in another folder
    moved_by_user: bool = False
    message_id: int | None = None  # in the history
    label_position: int = 0  # of the label that its place answers to
    unlabelled_folder_id: int | None = None  # where undoing its last label takes it
    target_id: int | None = None  # the folder that it is to be moved to
    requested: bool = False  # the user asked for that move, so it is made even if it was read
    in_flight: bool = False  # the server may have got that command
    cleaned_up: bool = False  # by the last clean-up of the inbox
    latest_label: int = 0  # not stored: the position of its label now

    def aim(self, folder_id: int, *, requested: bool) -> None:
        self.target_id = None if folder_id == self.folder_id else folder_id
        self.requested = requested


_STORED = TrackedMessage.__struct_fields__[:-1]
_LATEST = "(SELECT ifnull(max(position), 0) FROM labels WHERE labels.message_id = m.message_id)"
_SELECT = f"""SELECT {", ".join(_STORED)}, iif(message_id IS NULL, 0, {_LATEST})
    FROM imap_messages AS m"""
_IN_MAILBOX = "folder_id IN (SELECT id FROM imap_folders WHERE mailbox = ?)"
_WATCHED = """uid IS NOT NULL AND folder_id IN (
    SELECT id FROM imap_folders WHERE mailbox = ? AND bucket_id IS NOT NULL)"""


def _tracked(found: list[object]) -> list[TrackedMessage]:
    return msgspec.convert(found, list[TrackedMessage], strict=False)


async def _where(sql: Sql, condition: str, parameters: Parameters) -> list[TrackedMessage]:
    return _tracked(await rows(sql, f"{_SELECT} WHERE {condition}", parameters))


async def save(sql: Sql, messages: Iterable[TrackedMessage]) -> None:
    """One with no `id` is added, and must be read again before it is next saved."""
    statement = f"INSERT OR REPLACE INTO imap_messages ({', '.join(_STORED)}) {{table}}"
    await with_table(sql, statement, [astuple(message)[:-1] for message in messages])


async def delete(sql: Sql, messages: Iterable[TrackedMessage]) -> None:
    table = [(message.id,) for message in messages]
    await with_table(sql, "DELETE FROM imap_messages WHERE id IN ({table})", table)


async def forget_gone(sql: Sql, before: float) -> None:
    await rows(sql, "DELETE FROM imap_messages WHERE uid IS NULL AND since < ?", [before])


async def count_in(sql: Sql, folder_ids: Sequence[int]) -> int:
    marks = ",".join("?" * len(folder_ids))
    query = f"SELECT count(uid) FROM imap_messages WHERE folder_id IN ({marks})"
    return int(await value(sql, query, folder_ids))


async def uids(sql: Sql, folder_id: int, lowest: int = 1) -> set[int]:
    query = "SELECT uid FROM imap_messages WHERE folder_id = ? AND uid >= ?"
    return {row[0] for row in await rows(sql, query, [folder_id, lowest])}


async def at(sql: Sql, folder_id: int, found: Iterable[int]) -> list[TrackedMessage]:
    query = f"{_SELECT} WHERE folder_id = {folder_id:d} AND uid IN ({{table}})"
    return _tracked(await with_table(sql, query, [(uid,) for uid in found]))


async def by_id(sql: Sql, ids: Iterable[int]) -> list[TrackedMessage]:
    query = f"{_SELECT} WHERE id IN ({{table}})"
    return _tracked(await with_table(sql, query, [(number,) for number in ids]))


async def by_identity(
    sql: Sql, folder_ids: Iterable[int], identities: Iterable[bytes]
) -> list[TrackedMessage]:
    query, ours = f"{_SELECT} WHERE identity IN ({{table}})", set(folder_ids)
    found = _tracked(await with_table(sql, query, [(identity,) for identity in identities]))
    return [message for message in found if message.folder_id in ours]


async def with_task(sql: Sql, mailbox: str, *tasks: Task) -> list[TrackedMessage]:
    """In order of arrival."""
    marks = ",".join("?" * len(tasks))
    condition = f"{_IN_MAILBOX} AND task IN ({marks}) ORDER BY arrived, uid"
    return await _where(sql, condition, [mailbox, *tasks])


async def unread(sql: Sql, folder_id: int) -> set[int]:
    query = "SELECT uid FROM imap_messages WHERE folder_id = ? AND task = ? AND uid IS NOT NULL"
    return {row[0] for row in await rows(sql, query, [folder_id, Task.AWAIT_READING])}


async def note_read(sql: Sql, folder_id: int, read: Iterable[int], now: float) -> None:
    statement = f"""UPDATE imap_messages SET task = '{Task.NOTE_READING}', since = {now:f}
        WHERE folder_id = {folder_id:d} AND task = '{Task.AWAIT_READING}' AND uid IN ({{table}})"""
    await with_table(sql, statement, [(uid,) for uid in read])


async def stop_awaiting(sql: Sql, mailbox: str, before: float) -> None:
    query = f"UPDATE imap_messages SET task = NULL WHERE {_IN_MAILBOX} AND task = ? AND since < ?"
    await rows(sql, query, [mailbox, Task.AWAIT_READING, before])


async def to_move(sql: Sql, mailbox: str) -> list[TrackedMessage]:
    return await _where(sql, f"{_WATCHED} AND target_id IS NOT NULL", [mailbox])


async def relabelled(sql: Sql, mailbox: str) -> list[TrackedMessage]:
    """Those that have been given a label, or lost one, since they were put where they are."""
    condition = f"{_WATCHED} AND message_id IS NOT NULL AND label_position != {_LATEST}"
    return await _where(sql, condition, [mailbox])


async def label_buckets(sql: Sql, positions: Sequence[int]) -> dict[int, int]:
    query = "SELECT position, bucket_id FROM labels WHERE position IN ({table})"
    return dict(await with_table(sql, query, [(position,) for position in positions]))


async def settle_labels(sql: Sql, positions: range) -> None:
    """These labels came from where mail lies, so they move nothing, not even another copy."""
    await rows(
        sql,
        f"""UPDATE imap_messages AS m SET label_position = {_LATEST} WHERE message_id IN (
            SELECT message_id FROM labels WHERE position >= ? AND position < ?)""",
        [positions.start, positions.stop],
    )


async def settle_all_labels(sql: Sql) -> None:
    """A label that damage has taken was not undone by the user, so its loss must move nothing."""
    query = f"UPDATE imap_messages AS m SET label_position = {_LATEST} WHERE message_id IS NOT NULL"
    await rows(sql, query)


async def history_rows(sql: Sql, ids: Iterable[int]) -> dict[int, tuple[str, int | None, int]]:
    """The account, the present bucket and the label's position of those that the history has."""
    query = f"""SELECT message_id, account, ifnull(label_id, verdict_id), {_LATEST}
        FROM (SELECT id AS message_id, * FROM messages WHERE id IN ({{table}})) AS m"""
    return {row[0]: row[1:] for row in await with_table(sql, query, [(it,) for it in ids])}


async def labelled_by_user(sql: Sql, keys: Iterable[bytes]) -> set[bytes]:
    query = "SELECT key FROM labels WHERE source != 'folder' AND key IN ({table})"
    return {row[0] for row in await with_table(sql, query, [(key,) for key in keys])}


async def user_moves(sql: Sql, mailbox: str, after: float) -> int:
    """For a message that has gone, `since` is when it went, which was no move."""
    query = f"""SELECT count(uid) FROM imap_messages
        WHERE {_IN_MAILBOX} AND moved_by_user AND since > ?"""
    return int(await value(sql, query, [mailbox, after]))


async def newest(sql: Sql, folder_ids: Iterable[int], limit: int) -> list[TrackedMessage]:
    """Newest first."""
    among = ",".join(f"{folder_id:d}" for folder_id in folder_ids)
    condition = f"folder_id IN ({among}) AND uid IS NOT NULL AND identity IS NOT NULL"
    return await _where(sql, f"{condition} ORDER BY arrived DESC, uid DESC LIMIT ?", [limit])


async def cleaned_up(sql: Sql, mailbox: str) -> list[TrackedMessage]:
    return await _where(sql, f"{_WATCHED} AND cleaned_up", [mailbox])


async def forget_clean_up(sql: Sql, mailbox: str) -> None:
    query = f"UPDATE imap_messages SET cleaned_up = 0 WHERE {_IN_MAILBOX} AND cleaned_up"
    await rows(sql, query, [mailbox])
