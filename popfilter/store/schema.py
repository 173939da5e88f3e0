"""Brings a database to this release's schema."""

import sqlite3
from contextlib import closing
from pathlib import Path

from popfilter.store.sql import Sql, StoreError, value

APPLICATION_ID = 0x504F5046  # "POPF", in the file's header
OLDEST_SQLITE = (3, 37)

# The schema is a list of steps. A released step never changes: add another after it.
MIGRATIONS = [
    step.read_text("utf-8") for step in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
]


class StrangeDatabaseError(StoreError):
    """Unlike a full disk or a lock, this will not pass."""


def require_sqlite() -> None:
    try:
        with closing(sqlite3.connect(":memory:")) as probe:
            probe.executescript("CREATE VIRTUAL TABLE t USING fts5 (x); SELECT json_array()")
        usable = sqlite3.sqlite_version_info >= OLDEST_SQLITE
    except sqlite3.Error:
        usable = False
    if not usable:
        raise StrangeDatabaseError(
            f"popfilter needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, with FTS5 and "
            f"JSON, and this Python has {sqlite3.sqlite_version}; install a newer Python."
        )


async def version(sql: Sql, path: Path) -> int:
    """How many migrations it has had. Another program's or a newer release's is refused."""
    found: int = await value(sql, "PRAGMA user_version")
    if found > len(MIGRATIONS):
        raise StrangeDatabaseError(f"{path} was written by a newer popfilter; upgrade to open it.")
    ours = await value(sql, "PRAGMA application_id") == APPLICATION_ID
    if await value(sql, "SELECT count(*) FROM sqlite_schema") and not ours:
        raise StrangeDatabaseError(f"{path} is another program's database; check the path.")
    return found


def is_current(found: int) -> bool:
    return found == len(MIGRATIONS)


async def migrate(sql: Sql, found: int, wanted: int | None = None) -> None:
    for number, step in enumerate(MIGRATIONS[found:wanted], found + 1):
        await sql.executescript(
            f"BEGIN IMMEDIATE; {step}\n; PRAGMA user_version = {number}; COMMIT"
        )
