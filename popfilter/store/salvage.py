"""Makes a whole database of what can still be read from a damaged one.

Only a table that is damaged is filled up from the snapshot, so the rest stay as they were last.
"""

import sqlite3
from collections.abc import AsyncIterator
from typing import Any

from popfilter.store import imported, integrity, labels, schema, state
from popfilter.store.examples import CHECKSUM
from popfilter.store.integrity import Table
from popfilter.store.sql import Sql, error_code, is_unreadable, rows, with_table

_CHUNK = 256
_LAST_ROWID = 2**32
_DERIVED = ("tallies",)  # its triggers count the messages again
# A few wrong letters in these do less harm than losing the row.
_MENDABLE = ("labels", "examples", "texts")

_SET_RIGHT = f"""
    DELETE FROM texts WHERE seq NOT IN (SELECT seq FROM messages WHERE subject IS NOT NULL);
    UPDATE messages SET sender = NULL, subject = NULL
        WHERE subject IS NOT NULL AND seq NOT IN (SELECT seq FROM texts);
    INSERT OR IGNORE INTO examples (position, sender, subject, header, text, markup)
        SELECT position, sender, subject, header, text, markup
        FROM labels JOIN messages ON id = message_id JOIN texts USING (seq)
        WHERE labels.key IS NOT NULL;
    UPDATE labels SET key = NULL, trains = 0 WHERE position NOT IN (SELECT position FROM examples);
    DELETE FROM labels WHERE key IS NULL AND message_id IS NULL;
    DELETE FROM examples WHERE position NOT IN (SELECT position FROM labels WHERE key IS NOT NULL);
    UPDATE labels SET source = 'folder' WHERE source NOT IN ('correction', 'confirmation');
    UPDATE examples SET checksum = {CHECKSUM} WHERE checksum IS NOT {CHECKSUM}"""
_LOST_BUCKETS = """INSERT OR IGNORE INTO buckets (id, name, junk, colour)
    SELECT DISTINCT bucket_id, 'recovered-' || bucket_id, 0, '#64748b' FROM labels"""


async def salvage(damaged: Sql, version: int, snapshot: Sql | None, fresh: Sql) -> list[str]:
    """`fresh` is empty, and `snapshot` is of this version too. Returns the damaged tables."""
    await schema.migrate(fresh, 0, version)
    await rows(fresh, "BEGIN")
    broken = []
    for table in await integrity.tables(fresh):
        if table.name not in _DERIVED and not await _copy_table(table, damaged, snapshot, fresh):
            broken.append(table.name)
    await _keep_sequences(damaged, fresh)
    await fresh.commit()
    await schema.migrate(fresh, version)
    if "buckets" in broken:
        await rows(fresh, _LOST_BUCKETS)
    while orphans := await rows(fresh, "PRAGMA foreign_key_check"):
        for name, rowid, parent, _ in orphans:
            await _delete_orphan(fresh, name, rowid, parent)
    await fresh.executescript(f"BEGIN; {_SET_RIGHT}")
    await labels.settle_all(fresh)
    await imported.replace(fresh, {})
    await state.update(fresh, indexed_seq=0, scrub_due=True)
    await fresh.commit()
    return broken


async def _copy_table(table: Table, damaged: Sql, snapshot: Sql | None, fresh: Sql) -> bool:
    """The first source to give a row wins. Returns whether the table was whole."""
    columns = ", ".join(["rowid"] * table.has_rowid + table.columns)
    insert = f"INSERT OR IGNORE INTO {table.name} ({columns}) {{table}}"
    defaults = await rows(fresh, f"DELETE FROM {table.name} RETURNING {columns}")

    async def copy(source: Sql, wanted: str) -> None:
        async for found in _readable(source, table, f"{wanted}, {columns}"):
            await with_table(fresh, insert, [row[1:] for row in found if row[0]])

    await copy(damaged, table.sound)
    if await _is_whole(damaged, table):
        return True
    if snapshot:
        await copy(snapshot, table.sound)
    if table.name in _MENDABLE:
        damaged.text_factory = lambda text: text.decode(errors="replace")
        await copy(damaged, table.typed)
        damaged.text_factory = str
    await with_table(fresh, insert, defaults)
    return False


async def _is_whole(sql: Sql, table: Table) -> bool:
    try:
        await integrity.verify_table(sql, table)
    except sqlite3.Error as error:
        if not is_unreadable(error):
            raise
        return False
    return True


async def _readable(sql: Sql, table: Table, columns: str) -> AsyncIterator[list[Any]]:
    """Each row is a truth value, then its rowid if it has one, and then its values.

    At damage it goes a row at a time, and past a long stretch of it in growing strides.
    """
    if not table.has_rowid:  # it cannot be entered again behind the damage
        yield await _try(sql, f"SELECT {columns} FROM {table.name}") or []
        return
    query = f"SELECT {columns} FROM {table.name} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    done = good = 0
    size = _CHUNK
    while done < _LAST_ROWID and (found := await _try(sql, query, done, size)) != []:
        rowids = [row[1] for row in found or ()]
        if found and all(row[0] for row in found) and sorted({done, *rowids})[1:] == rowids:
            yield found
            done = good = rowids[-1]
            size = min(2 * size, _CHUNK)
        elif size > 1:
            size = 1
        else:
            done += max((done - good) // 200, 1)


async def _try(sql: Sql, query: str, *parameters: int) -> list[Any] | None:
    try:
        return await rows(sql, query, parameters)
    except sqlite3.Error as error:
        if not is_unreadable(error):
            raise
        # SQLITE_ERROR: the table itself is unknown, since its schema is damaged.
        return [] if error_code(error) == sqlite3.SQLITE_ERROR else None


async def _keep_sequences(damaged: Sql, fresh: Sql) -> None:
    """An old page's undo or link must not hit a new row that has the same number."""
    query = "SELECT seq, name FROM sqlite_sequence WHERE typeof(seq) = 'integer' AND seq < ?"
    for last in await _try(damaged, query, _LAST_ROWID) or []:
        await rows(fresh, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", last)


async def _delete_orphan(sql: Sql, table: str, rowid: int | None, parent: str) -> None:
    if rowid is not None:
        await rows(sql, f"DELETE FROM {table} WHERE rowid = ?", [rowid])
        return
    query = 'SELECT "from" FROM pragma_foreign_key_list(?) WHERE "table" = ?'
    for (column,) in await rows(sql, query, [table, parent]):
        await rows(sql, f"DELETE FROM {table} WHERE {column} NOT IN (SELECT rowid FROM {parent})")
