"""Brings a database to this release's schema."""

from pathlib import Path

from popfilter.store.sql import Sql, StoreError, value

APPLICATION_ID = 0x504F5046  # "POPF", in the file's header

# The schema is a list of steps. A released step never changes: add another after it.
MIGRATIONS = [
    step.read_text("utf-8") for step in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
]


class StrangeDatabaseError(StoreError):
    """Unlike a full disk or a lock, this will not pass."""


async def version(sql: Sql, path: Path) -> int:
    """How many migrations it has had. Another program's or a newer release's is refused."""
    found: int = await value(sql, "PRAGMA user_version")
    if found > len(MIGRATIONS):
        raise StrangeDatabaseError(f"{path} was written by a newer popfilter; upgrade to open it.")
    ours = await value(sql, "PRAGMA application_id") == APPLICATION_ID
    if not ours and await value(sql, "SELECT count(*) FROM sqlite_schema"):
        raise StrangeDatabaseError(f"{path} is another program's database; check the path.")
    return found


def is_current(found: int) -> bool:
    return found == len(MIGRATIONS)


async def migrate(sql: Sql, found: int) -> None:
    for number, step in enumerate(MIGRATIONS[found:], found + 1):
        await sql.executescript(
            f"BEGIN IMMEDIATE; {step}\n; PRAGMA user_version = {number}; COMMIT"
        )
