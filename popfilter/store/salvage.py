"""Makes a whole database of what can still be read from a damaged one.

Only a table that is damaged is filled up from the snapshot, so the rest stay as they were last.
"""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

from popfilter.store import imported, integrity, labels, schema, state
from popfilter.store.examples import CHECKSUM
from popfilter.store.integrity import Table
from popfilter.store.sql import Sql, is_unreadable, rows, with_table

_CHUNK = 256
_LAST_ROWID = 2**24  # a higher one is taken for damage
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

    async def copy(batches: AsyncIterator[list[Any]]) -> None:
        async for found in batches:
            await with_table(fresh, insert, found)

    select = f"SELECT {columns} FROM {table.name} WHERE"
    with _passing_over_damage():
        await integrity.verify_table(damaged, table)
        await copy(_scanned(damaged, f"{select} 1"))
        return True
    await copy(_readable(damaged, table, f"{select} {table.sound}"))
    if snapshot:
        await copy(_scanned(snapshot, f"{select} 1"))
    if table.name in _MENDABLE:
        damaged.text_factory = lambda text: text.decode(errors="replace")
        await copy(_readable(damaged, table, f"{select} {table.typed}"))
        damaged.text_factory = str
    await with_table(fresh, insert, defaults)
    return False


@contextmanager
def _passing_over_damage() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if not is_unreadable(error):
            raise


async def _scanned(sql: Sql, query: str, size: int = _CHUNK) -> AsyncIterator[list[Any]]:
    async with sql.execute(query) as cursor:
        while found := await cursor.fetchmany(size):
            yield list(found)


async def _readable(sql: Sql, table: Table, query: str) -> AsyncIterator[list[Any]]:
    """A scan ends at the first damage, so rows are also looked up by their numbers."""
    highest = [f"max(rowid) FROM {table.name}", "max(seq) FROM sqlite_sequence"]
    found = [row for it in highest if table.has_rowid for row in await _try(sql, f"SELECT {it}")]
    last = max((n for (n,) in found if isinstance(n, int) and n < _LAST_ROWID), default=-1)
    for start in range(0, last + 1, _CHUNK):
        numbers = range(start, start + _CHUNK)
        with _passing_over_damage():
            yield await rows(sql, f"{query} AND rowid IN {tuple(numbers)}")
            continue
        yield [row for n in numbers for row in await _try(sql, f"{query} AND rowid = {n}")]
    with _passing_over_damage():
        async for batch in _scanned(sql, query + f" AND rowid > {last}" * table.has_rowid, 16):
            yield batch


async def _try(sql: Sql, query: str, *parameters: int) -> list[Any]:
    with _passing_over_damage():
        return await rows(sql, query, parameters)
    return []


async def _keep_sequences(damaged: Sql, fresh: Sql) -> None:
    """An old page's undo or link must not hit a new row that has the same number."""
    query = "SELECT seq, name FROM sqlite_sequence WHERE typeof(seq) = 'integer' AND seq < ?"
    for last in await _try(damaged, query, _LAST_ROWID):
        await rows(fresh, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", last)


async def _delete_orphan(sql: Sql, table: str, rowid: int | None, parent: str) -> None:
    if rowid is not None:
        await rows(sql, f"DELETE FROM {table} WHERE rowid = ?", [rowid])
        return
    query = 'SELECT "from" FROM pragma_foreign_key_list(?) WHERE "table" = ?'
    for (column,) in await rows(sql, query, [table, parent]):
        await rows(sql, f"DELETE FROM {table} WHERE {column} NOT IN (SELECT rowid FROM {parent})")
