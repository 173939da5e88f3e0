"""Finds damage. SQLite's own check sees a broken page, but not a wrong byte inside a value."""

import sqlite3
from typing import NamedTuple

from popfilter.store.examples import CHECKSUM
from popfilter.store.sql import Sql, damage, error_code, rows, value

_NUMBER = "'integer', 'real'"
_STORED_AS = {"INTEGER": _NUMBER, "REAL": _NUMBER, "TEXT": "'text'", "BLOB": "'blob'"}


class Table(NamedTuple):
    name: str
    columns: list[str]
    has_rowid: bool
    typed: str  # SQL that is true of a row whose values have their columns' types
    sound: str  # the same, and its checksum is right


async def tables(sql: Sql, kind: str = "table") -> list[Table]:
    """Of the kind "table", "virtual", or "shadow" for those in which a virtual one is stored."""
    query = """SELECT name, wr FROM pragma_table_list
        WHERE schema = 'main' AND type = ? AND name NOT LIKE 'sqlite%' ORDER BY name"""
    found = []
    for name, without_rowid in await rows(sql, query, [kind]):
        types = dict(await rows(sql, "SELECT name, type FROM pragma_table_info(?)", [name]))
        tests = [
            f"typeof({column}) IN ('null', {_STORED_AS[declared]})"
            for column, declared in types.items()
            if declared in _STORED_AS
        ]
        typed = " AND ".join(tests) or "1"
        sound = f"{typed} AND checksum IS {CHECKSUM}" if "checksum" in types else typed
        found.append(Table(name, [*types], not without_rowid, typed, sound))
    return found


async def verify(sql: Sql) -> None:
    """Read every value, and raise as SQLite does if one is damaged. It writes nothing."""
    # A table at a time, since from SQLite 3.44 a check of the whole writes to the search index.
    await _verify_pages(sql, "sqlite_schema")
    for table in await tables(sql):
        await verify_table(sql, table)
    for table in await tables(sql, "shadow"):
        await _verify_pages(sql, table.name)
    if await rows(sql, "SELECT 1 FROM pragma_foreign_key_check LIMIT 1"):
        raise damage("a row refers to one that is missing")


async def verify_table(sql: Sql, table: Table) -> None:
    await _verify_pages(sql, table.name)
    # Fetching a text proves that it is UTF-8.
    async with sql.execute(f"SELECT {table.sound}, * FROM {table.name}") as cursor:
        while batch := await cursor.fetchmany(128):
            if not all(row[0] for row in batch):
                raise damage(f"a value in {table.name} has changed")


async def _verify_pages(sql: Sql, table: str) -> None:
    if await value(sql, f"PRAGMA integrity_check({table})") != "ok":
        raise damage(f"a page of {table} is broken")


async def verify_search(sql: Sql) -> None:
    """This needs the write lock, though it changes nothing."""
    try:
        await rows(sql, "INSERT INTO search (search) VALUES ('integrity-check')")
    except sqlite3.Error as error:
        if error_code(error) == sqlite3.SQLITE_ERROR:
            raise damage("the search index cannot be read") from None
        raise
