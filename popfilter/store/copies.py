"""Whole copies of the database: snapshots and backups."""

import asyncio
import sqlite3
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from popfilter.files import replacing
from popfilter.store import imap_folders, integrity, schema, state
from popfilter.store.sql import Sql, StoreError, is_damage, opened, rows, sqlite_error, value

SNAPSHOT = "snapshot.db"


async def write(database: Path, target: Path, config: str | None = None) -> None:
    """A copy with no deleted text in it. With `config` it is a backup."""
    with replacing(target) as draft:
        async with opened(database) as source:
            try:
                await rows(source, "VACUUM INTO ?", [str(draft)])
            except sqlite3.OperationalError as error:
                if is_damage(error):
                    raise
                raise StoreError(f"Cannot write {target} ({error}); check its disk.") from None
        async with opened(draft) as copy:
            if config is not None:
                await rows(copy, "CREATE TABLE backup AS SELECT ? AS config", [config])
            await integrity.verify(copy)
            await integrity.verify_search(copy)


async def is_backup(path: Path) -> bool:
    try:
        async with opened(path, read_only=True) as sql:
            return await value(sql, "SELECT config FROM backup") is not None
    except sqlite3.Error:
        return False


async def unpack(backup: Path, draft: Path) -> str:
    """Check a backup and turn it into a current database at `draft`. Returns its configuration."""
    try:
        async with opened(backup, read_only=True) as source, opened(draft) as copy:
            found = await schema.version(source, backup)
            await integrity.verify(source)
            await source.backup(copy)
            config: str = await value(copy, "SELECT config FROM backup")
            await rows(copy, "DROP TABLE backup")
            await schema.migrate(copy, found)
            await imap_folders.distrust(copy)
            await state.raise_revision(copy)
            await state.update(copy, scrub_due=True)
    except sqlite3.Error as error:
        reason = "it is damaged" if is_damage(error) else error
        raise StoreError(
            f"{backup} is not a whole popfilter backup ({reason}), so nothing was changed."
        ) from None
    return config


async def copy_into(
    copy: Path, live: Sql, first: Callable[[], Coroutine[Any, Any, None]] | None = None
) -> None:
    """Replace the content of a database in one transaction, so that others may have it open.

    `first` runs inside that transaction, when others can still read the old content but can no
    longer add to it.
    """
    loop = asyncio.get_running_loop()

    def after_page(status: int, *_: int) -> None:
        nonlocal first
        if status == sqlite3.SQLITE_BUSY:  # the backup call would wait for ever
            raise sqlite_error(status, "database is locked")
        if first:
            work, first = first(), None
            asyncio.run_coroutine_threadsafe(work, loop).result()

    async with opened(copy, read_only=True) as source:
        await source.backup(live, pages=8, progress=after_page)
